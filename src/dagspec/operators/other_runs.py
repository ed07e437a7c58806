"""Another DAG's runs, as a task can see them: in the database on Airflow 2, and through the API server on 3."""

import re
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from dagspec.runtime.compat import AIRFLOW

_DATED_ID = re.compile(r"[a-z_]+__(\d{4}-\d\d-\d\dT[\d:.]+[-+]\d\d:\d\d)(_\w+)?")


class OtherRun(NamedTuple):
    due: datetime
    run_id: str
    logical_date: datetime | None = None


def due(run: Any) -> datetime:
    """The time that a run stands for. One started by hand stands for the date that it was given, if any."""
    is_timed = run.run_type in ("scheduled", "backfill")
    moment: datetime = (is_timed and run.data_interval_end) or run.logical_date or run.run_after
    return moment


class OtherRuns:
    def __init__(self, dag_id: str, ti: Any) -> None:
        self.dag_id, self.ti = dag_id, ti

    def latest(self, up_to: datetime) -> OtherRun | None:
        """The run with the last logical date at or before an instant."""
        if AIRFLOW >= (3, 0):
            from airflow.sdk.execution_time import comms, task_runner

            # What ti.get_previous_dagrun sends, though that asks only about its own DAG.
            question = comms.GetPreviousDagRun(dag_id=self.dag_id, logical_date=up_to + timedelta(microseconds=1))
            run = task_runner.SUPERVISOR_COMMS.send(question).dag_run
        else:
            from airflow.models import DagRun

            newest = DagRun.execution_date.desc()
            run = next(iter(self._rows(DagRun, DagRun.execution_date <= up_to, first_by=newest)), None)
        return OtherRun(due(run), run.run_id, run.logical_date) if run else None

    def newest(self, now: datetime, any_task: str | None) -> OtherRun | None:
        runs = [run] if (run := self.latest(now)) else []
        if AIRFLOW >= (3, 0) and any_task:
            # A run started by an asset or from the command line has no logical date. Only its id tells its time.
            run_ids = self.ti.get_task_states(dag_id=self.dag_id, task_ids=[any_task])
            dated = filter(None, map(_DATED_ID.fullmatch, run_ids))
            runs += [OtherRun(datetime.fromisoformat(match[1]), match[0]) for match in dated]
        return max((run for run in runs if run.due <= now), key=lambda run: run.due, default=None)

    def state(self, run: OtherRun) -> str:
        if AIRFLOW >= (3, 0):
            return _text(self.ti.get_dagrun_state(self.dag_id, run.run_id))
        from airflow.models import DagRun

        return _text(self._rows(DagRun, DagRun.run_id == run.run_id)[0].state)

    def task_states(self, run: OtherRun, task_id: str) -> set[str]:
        """Several, if the task is repeated at run time."""
        if AIRFLOW >= (3, 0):
            found = self.ti.get_task_states(dag_id=self.dag_id, task_ids=[task_id], run_ids=[run.run_id])
            return {_text(state) for state in found.get(run.run_id, {}).values()}
        from airflow.models import TaskInstance

        rows = self._rows(TaskInstance, TaskInstance.run_id == run.run_id, TaskInstance.task_id == task_id)
        return {_text(row.state) for row in rows}

    def _rows(self, table: Any, *conditions: Any, first_by: Any = None) -> list[Any]:
        from airflow.utils.session import create_session

        with create_session() as session:
            query = session.query(table).filter(table.dag_id == self.dag_id, *conditions)
            return list(query if first_by is None else query.order_by(first_by).limit(1))


def _text(state: Any) -> str:
    return str(getattr(state, "value", state))
