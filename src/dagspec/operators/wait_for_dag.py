"""Waits for the run of another DAG that goes with this one."""

from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import pendulum
from airflow.providers.common.compat.sdk import AirflowFailException, AirflowSkipException, BaseSensorOperator
from airflow.timetables.base import TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable
from airflow.timetables.trigger import CronTriggerTimetable

from dagspec.compiler.model import Dag
from dagspec.compiler.pipeline import compile_file
from dagspec.compiler.schedule import Schedule
from dagspec.operators.other_runs import OtherRun, OtherRuns, due
from dagspec.runtime.origin import origin_of

_RECENT = timedelta(hours=24)
_CLOCK_CHANGE = timedelta(hours=3)  # longer than any


class WaitForDagSensor(BaseSensorOperator):
    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str | None = None,
        within: timedelta | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.external_dag_id = external_dag_id
        self.external_task_id = external_task_id
        self.within = within

    def poke(self, context: Any) -> bool:
        runs = OtherRuns(self.external_dag_id, context["ti"])
        run = self._run_to_wait_for(runs, due(context["dag_run"]).astimezone(UTC))
        if not run:
            self.log.info("There is no such run yet")
            return False
        what, state = f"the run {run.run_id} of {self.external_dag_id}", runs.state(run)
        if self.external_task_id:
            what = f"the task {self.external_task_id} in {what}"
            state = _state_of_task(runs.task_states(run, self.external_task_id), state)
        self.log.info("The state of %s: %s", what, state)
        if state in ("failed", "missing"):
            raise AirflowFailException(f"{what} {'failed' if state == 'failed' else 'does not exist'}")
        if state == "skipped":
            raise AirflowSkipException(f"{what} was skipped")
        return state == "success"

    def _run_to_wait_for(self, runs: OtherRuns, moment: datetime) -> OtherRun | None:
        other = self._other()
        if self.within or not (other and other.schedule.is_timed):
            since = moment - (self.within or _RECENT)
            self.log.info("Waiting for the newest run of %s, from after %s", runs.dag_id, since)
            run = runs.newest(datetime.now(UTC), next(iter(other.tasks), None) if other else self.external_task_id)
            return run if run and run.due > since else None

        if period := other.schedule.period:
            # Airflow counts a period from whenever the DAG first ran, so only the runs themselves tell their times.
            self.log.info("Waiting for the run of %s that is due in the %s up to %s", runs.dag_id, period, moment)
            up_to = moment - period if other.schedule.covers_interval else moment
            # A run that is made late is due late, and then the next stands in for it.
            found = (runs.latest(up_to + late) for late in (timedelta(), period))
            return next((run for run in found if run and run.due > moment - period), None)

        date = last_logical_date(other.schedule, moment)
        if not date:
            raise ValueError(f"no run of {runs.dag_id} is due by {moment}: it starts on {other.schedule.start}")
        self.log.info("Waiting for the run of %s with the logical date %s", runs.dag_id, date)
        run = runs.latest(date)
        return run if run and run.logical_date == date else None

    def _other(self) -> Dag | None:
        """None if it is outside this project, which will do only where `within` stands in for its schedule."""
        project = origin_of(self.dag).project()
        file = project.dag_file_of(self.external_dag_id)
        dag = compile_file(project, file).dag if file else None
        if not dag and not self.within:
            problem = "its file has an error" if file else 'its file is not in this project; set "within"'
            raise ValueError(f"the schedule of {self.external_dag_id} is unknown, since {problem}")
        return dag


def last_logical_date(schedule: Schedule, moment: datetime) -> datetime | None:
    """Of the last run that is due at or before `moment`. Airflow's timetables work it out, as they do for the runs."""
    zone = ZoneInfo(schedule.zone)
    start, end = (_utc(date.replace(tzinfo=zone)) if date else None for date in (schedule.start, schedule.end))
    assert start
    if schedule.once:
        return start if start <= moment else None
    kind = CronDataIntervalTimetable if schedule.covers_interval else CronTriggerTimetable
    dates = []
    for cron in schedule.crons:
        # Around a clock change, stepping back can land on other times than stepping forward, as the scheduler does.
        earlier = _utc(min(moment, end or moment) - _CLOCK_CHANGE)
        first = CronDataIntervalTimetable(cron, schedule.zone).infer_manual_data_interval(run_after=earlier).start
        timetable, limits = kind(cron, timezone=schedule.zone), TimeRestriction(max(first, start), end, catchup=True)
        last = None
        while run := timetable.next_dagrun_info(last_automated_data_interval=last, restriction=limits):
            if run.run_after > moment or run.data_interval == last:
                break
            last = run.data_interval
        dates += [last.start] if last else []
    return max(dates, default=None)


def _utc(moment: datetime) -> pendulum.DateTime:
    return pendulum.instance(moment.astimezone(UTC))


def _state_of_task(states: set[str], of_run: str) -> str:
    states = states - {"removed"}
    # A run that times out or is marked failed leaves its unfinished tasks as skipped.
    if states & {"failed", "upstream_failed"} or (of_run == "failed" and states != {"success"}):
        return "failed"
    if not states:
        return "missing" if of_run == "success" else "unfinished"
    if states <= {"success", "skipped"}:
        return "success" if "success" in states else "skipped"
    return "unfinished"
