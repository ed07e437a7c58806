"""Tells a team of its failures. Every DAG imports this, so it imports nothing until there is something to send."""

from __future__ import annotations

import logging
from typing import Any

log = logging.getLogger(__name__)


def task_failed(context: Any, channels: list[dict[str, Any]]) -> None:
    _post({"dag_id": context["dag"].dag_id, "task_id": context["ti"].task_id}, channels)


def run_failed(context: Any, channels: list[dict[str, Any]]) -> None:
    _post({"dag_id": context["dag"].dag_id}, channels)


def _post(payload: dict[str, Any], channels: list[dict[str, Any]]) -> None:
    from airflow.providers.http.hooks.http import HttpHook

    for channel in channels:
        try:
            if channel["kind"] == "webhook":
                HttpHook(http_conn_id=channel["conn_id"]).run(json=payload, extra_options={"timeout": 10})
        except Exception:
            log.exception("Cannot send an alert through %s", channel["conn_id"])
