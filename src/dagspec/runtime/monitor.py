"""The platform's DAG that announces files that do not load. A parse must not: it runs every few seconds, anywhere."""

from __future__ import annotations

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from airflow.providers.standard.operators.python import PythonOperator
from airflow.timetables.trigger import CronTriggerTimetable

from dagspec.project.root import find_root
from dagspec.runtime.compat import DAG

DAG_ID = "dagspec-monitor"


def monitor(namespace: dict[str, Any], root: str | os.PathLike[str] | None = None) -> None:
    """Puts the DAG into `namespace`. It reads no policy until it runs, so it loads however broken that is."""
    here = Path(namespace.get("__file__", "monitor.py")).parent

    def announce_errors() -> None:
        from dagspec.runtime.alerts.announce import announce

        announce(find_root(here, root))

    dag = namespace[f"dag:{DAG_ID}"] = DAG(
        DAG_ID,
        description="Tells each team of its DAG files that do not load. Fails while an alert cannot be sent.",
        schedule=CronTriggerTimetable("*/10 * * * *", timezone="UTC"),
        start_date=datetime(2000, 1, 1, tzinfo=UTC),
        catchup=False,
        max_active_runs=1,
        is_paused_upon_creation=False,
        tags=["dagspec"],
    )
    PythonOperator(
        task_id="announce_errors",
        python_callable=announce_errors,
        retries=0,
        execution_timeout=timedelta(minutes=30),
        dag=dag,
    )
