"""Several crons as one schedule, for Airflow 2. Airflow 3 has its own."""

from __future__ import annotations

from typing import Any

from airflow.timetables.base import DagRunInfo, DataInterval, Timetable
from airflow.timetables.trigger import CronTriggerTimetable
from pendulum import DateTime, now


class SeveralCrons(Timetable):
    def __init__(self, *crons: str, timezone: str) -> None:
        self.crons, self.timezone = crons, timezone
        self.description = self.summary

    @property
    def summary(self) -> str:
        return ", ".join(self.crons)

    def serialize(self) -> dict[str, Any]:
        return {"crons": list(self.crons), "timezone": self.timezone}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> SeveralCrons:
        return cls(*data["crons"], timezone=data["timezone"])

    def infer_manual_data_interval(self, *, run_after: DateTime) -> DataInterval:
        return DataInterval.exact(run_after)

    def next_dagrun_info(self, *, last_automated_data_interval: Any, restriction: Any) -> DagRunInfo | None:
        each = (
            CronTriggerTimetable(cron, timezone=self.timezone).next_dagrun_info(
                last_automated_data_interval=last_automated_data_interval, restriction=restriction
            )
            for cron in self.crons
        )
        runs = sorted((run for run in each if run), key=lambda run: run.run_after)
        # Without catch-up, only the latest of the missed runs is made.
        missed = [] if restriction.catchup else [run for run in runs if run.run_after <= now()]
        return missed[-1] if missed else next(iter(runs), None)
