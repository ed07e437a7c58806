"""The one task of the DAG that stands in for a file that does not load."""

from __future__ import annotations

from typing import Any

from airflow.providers.common.compat.sdk import BaseOperator


class BrokenFile(BaseOperator):
    ui_color = "#f8d7da"

    def __init__(self, *, error: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.error = error

    def execute(self, context: Any) -> None:
        raise RuntimeError(self.error)
