"""Parameter values that are worked out inside Airflow. Airflow calls `resolve` when it renders a task."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from dagspec.runtime.compat import ResolveMixin


class _Resolved(ResolveMixin):
    def iter_references(self) -> tuple[()]:
        return ()


@dataclass(frozen=True)
class Native(_Resolved):
    """A Jinja expression's value as it is, where a template would give its text."""

    expression: str

    def resolve(self, context: Any, **_: Any) -> Any:
        evaluate = context["dag"].get_template_env().compile_expression(self.expression, undefined_to_none=False)
        return evaluate(ti=context["ti"])


@dataclass(frozen=True)
class Json(_Resolved):
    """Rendered first and encoded after, so that what a template yields cannot break the JSON."""

    value: Any

    def resolve(self, context: Any, **_: Any) -> str:
        environment = context["dag"].get_template_env()
        return json.dumps(context["task"].render_template(self.value, context, environment), default=str)
