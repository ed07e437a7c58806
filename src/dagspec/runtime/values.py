"""Parameter values that are worked out inside Airflow. Airflow calls `resolve` when it renders a task."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Native:
    """A Jinja expression's value as it is, where a template would give its text."""

    expression: str

    def resolve(self, context: Any, **_: Any) -> Any:
        evaluate = context["dag"].get_template_env().compile_expression(self.expression, undefined_to_none=False)
        return evaluate(ti=context["ti"])


@dataclass(frozen=True)
class Json:
    """Rendered first and encoded after, so that what a template yields cannot break the JSON."""

    value: Any

    def resolve(self, context: Any, **_: Any) -> str:
        environment = context["dag"].get_template_env()
        return json.dumps(context["task"].render_template(self.value, context, environment), default=str)


def pod(manifest: dict[str, Any]) -> Any:
    """The Kubernetes executor takes the client's model, not a mapping."""
    from airflow.providers.cncf.kubernetes.pod_generator import PodGenerator

    return PodGenerator.deserialize_model_dict(manifest)
