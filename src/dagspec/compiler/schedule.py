"""When a DAG runs."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import count, groupby, islice, pairwise
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

# Without a start, Airflow's versions disagree on the first run, and the DAG would have no zone.
DEFAULT_START = datetime(2000, 1, 1)


class Run(NamedTuple):
    at: datetime
    logical_date: datetime


@dataclass(frozen=True)
class Schedule:
    zone: str = "UTC"
    start: datetime = DEFAULT_START  # these two are wall-clock times in `zone`
    end: datetime | None = None
    crons: tuple[str, ...] = ()
    period: timedelta | None = None
    once: bool = False
    covers_interval: bool = False
    catchup: bool = False
    assets: tuple[str, ...] = ()
    needs_all_assets: bool = True

    @property
    def is_timed(self) -> bool:
        return bool(self.crons or self.period or self.once)

    def aware(self, moment: datetime) -> datetime:
        """A time that was written with no offset is in the DAG's zone."""
        return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(self.zone))

    def runs(self, after: datetime) -> Iterator[Run]:
        """The timed runs after an instant, in the DAG's zone."""
        zone = ZoneInfo(self.zone)
        start, after = self.start.replace(tzinfo=zone), after.astimezone(zone)
        if self.once:
            yield from [Run(start, start)] if start > after else []
            return
        first = max(after, start - timedelta(microseconds=1))
        previous = self._tick_before(first) if self.covers_interval else first
        for tick in self._ticks(first):
            run, previous = Run(tick, previous if self.covers_interval else tick), tick
            if self.end and run.logical_date > self.end.replace(tzinfo=zone):
                return
            if run.logical_date >= start:
                yield run

    def _ticks(self, after: datetime) -> Iterator[datetime]:
        if self.period:
            first = self._tick_before(after).astimezone(UTC)
            return ((first + self.period * number).astimezone(after.tzinfo) for number in count(1))
        from croniter import croniter

        each = (croniter(cron, after).all_next(datetime) for cron in self.crons)
        return (tick for tick, _ in groupby(heapq.merge(*each)))

    def _tick_before(self, moment: datetime) -> datetime:
        if self.period:
            start = self.start.replace(tzinfo=moment.tzinfo).astimezone(UTC)
            if not self.catchup:
                # Airflow then counts intervals from 1970, and plain runs from when the DAG is switched on.
                start = datetime.fromtimestamp(0, UTC) if self.covers_interval else moment.astimezone(UTC)
            return (start + (moment - start) // self.period * self.period).astimezone(moment.tzinfo)
        from croniter import croniter

        tick: datetime = croniter(self.crons[0], moment + timedelta(microseconds=1)).get_prev(datetime)
        return tick

    def runs_more_often_than(self, gap: timedelta) -> bool:
        if not self.crons:
            return bool(self.period and self.period < gap)
        # The times of day settle most cases at once; only a maybe needs the calendar.
        times = sorted({minute for cron in self.crons for minute in _minutes_of_day(cron)})
        if all(timedelta(minutes=b - a) >= gap for a, b in pairwise([*times, times[0] + 24 * 60])):
            return False
        ticks = islice(self._ticks(datetime(2024, 1, 1)), 30 * len(times))
        return any(b - a < gap for a, b in pairwise(ticks))


@lru_cache(maxsize=4096)
def cron_fields(cron: str) -> Any:
    from croniter import croniter

    return croniter.expand(cron)[0]


def _minutes_of_day(cron: str) -> list[int]:
    fields = cron_fields(cron)
    minutes, hours = (range(size) if "*" in field else field for field, size in zip(fields, (60, 24), strict=False))
    return [hour * 60 + minute for hour in hours for minute in minutes]
