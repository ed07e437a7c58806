"""The keys that say when a DAG runs, written so that its runs and their dates stay as they were."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from dagspec.compiler.schedule_keys import zone_named
from dagspec.migrate import assets
from dagspec.migrate.notes import Lost
from dagspec.migrate.old_dags import OldDag
from dagspec.migrate.old_values import Typed, as_mapping, plain, relative_time
from dagspec.source.diagnostics import Problem
from dagspec.source.scalars import date_time

DATE_KEYS = ("start_date", "end_date", "timezone")
SCHEDULE_KEYS = ("schedule", "schedule_interval", "timetable", "catchup", *DATE_KEYS)
_UTC = ZoneInfo("UTC")


class WhichAirflow(Exception):
    """The file means one thing on Airflow 2 and another on 3."""


def timing(dag: OldDag, airflow: int | None) -> dict[str, Any]:
    settings, notes = dag.settings, dag.notes
    if "schedule_interval" in settings:
        if airflow == 3:
            notes.changed("schedule_interval is read as on Airflow 2: a run covers the interval that just ended")
        airflow = 2

    def is_airflow_2() -> bool:
        if not airflow:
            raise WhichAirflow(f"{dag.id} in {dag.file.path}")
        return airflow == 2

    written = settings.get("timetable") or settings.get("schedule") or settings.get("schedule_interval")
    if not written and "schedule_interval" not in settings and is_airflow_2():
        notes.changed("with no schedule, Airflow 2 ran this once a day; the file now says so")
        written = timedelta(days=1)
    keys: dict[str, Any] = {"schedule": None}
    with notes.carrying("the schedule", written):
        keys = _schedule(written, dag, is_airflow_2)

    start, end = _dates(dag, "start_date"), _dates(dag, "end_date")
    zone = keys.pop("timezone", None) or str(start[0].tzinfo if start else _UTC)
    for level in (settings, dag.default_args):
        if level.get("timezone") and str(level["timezone"]).lower() != zone.lower():
            notes.dropped(f"timezone: {level['timezone']} did not apply to the schedule, which stays in {zone}")
    keys |= {"timezone": zone, **({} if zone == "UTC" else {"ds_timezone": "UTC"})}
    # No task ran outside either level's dates.
    for name, moment in (("start_date", max(start, default=None)), ("end_date", min(end, default=None))):
        if moment:
            local = moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None)
            keys[name] = local.date() if local.time() == time() else local

    times = keys.get("schedule_interval") or keys.get("schedule")
    is_timed = "cron" in times if isinstance(times, dict) else bool(times)
    keys["catchup"] = bool(is_timed and start and (settings["catchup"] if "catchup" in settings else is_airflow_2()))
    if keys["catchup"] and "catchup" not in settings:
        notes.changed("Airflow 2 caught up on missed runs by default; the file now says so")
    return keys


def _schedule(written: Any, dag: OldDag, is_airflow_2: Callable[[], bool]) -> dict[str, Any]:
    match written:
        case None:
            return {"schedule": None}
        case str() if written.strip().lower() == "none":
            return {"schedule": None}
        case "@once":
            return {"schedule": written}
        case "@continuous":
            raise Lost("dagspec has no such schedule")
        case str() if "://" not in written and "&" not in written and "|" not in written:
            return {"schedule_interval" if is_airflow_2() else "schedule": written}
        case timedelta():
            return {"schedule_interval" if is_airflow_2() else "schedule": plain(written)}
        case {"callable": str(path), **rest}:
            return _timetable(Typed(path, [], as_mapping(rest.get("params"), '"params"')), dag)
        case {"datasets": _, "timetable": timetable}:
            return _with_assets(timetable, written, dag)
        case Typed() if written.name.endswith(("Timetable", "Schedule")):
            return _timetable(written, dag)
    return {"schedule": {"assets": assets.condition(written, dag)}}


def _timetable(timetable: Any, dag: OldDag) -> dict[str, Any]:
    is_airflows = isinstance(timetable, Typed) and timetable.path.startswith("airflow.")
    name = timetable.name if is_airflows else ""
    if name in ("AssetOrTimeSchedule", "DatasetOrTimeSchedule"):
        given = timetable.kwargs
        return _with_assets(given.get("timetable"), given.get("assets") or given.get("datasets"), dag)
    if name == "MultipleCronTriggerTimetable":
        given = {"cron": timetable.args, **timetable.kwargs}
    elif re.fullmatch(r"(Cron|Delta)(Trigger|DataInterval)Timetable", name):
        given = timetable.arguments("cron", "timezone") if "Cron" in name else timetable.arguments("delta")
    else:
        raise Lost("dagspec has no such timetable")
    times, zone = given.pop("cron", None) or given.pop("delta", None), given.pop("timezone", None)
    if others := [key for key, value in given.items() if value]:
        raise Lost(f"dagspec's schedules have no {others[0]}")
    key = "schedule_interval" if "DataInterval" in name else "schedule"
    return {key: plain(times), "timezone": zone and _zone(zone).key}


def _with_assets(timetable: Any, written: Any, dag: OldDag) -> dict[str, Any]:
    timed = _timetable(timetable, dag)
    if not isinstance(timed.get("schedule"), str | list):
        raise Lost("assets can be combined only with a cron that triggers runs")
    return timed | {"schedule": {"assets": assets.condition(written, dag), "cron": timed["schedule"]}}


def _dates(dag: OldDag, name: str) -> list[datetime]:
    """The DAG's own, then that of its default_args. dag-factory puts each in the zone named beside it, or in UTC."""
    found = []
    for level in (dag.settings, dag.default_args):
        if written := level.get(name):
            with dag.notes.carrying(name, written):
                zone = _zone(level.get("timezone") or "UTC")
                found.append(_wall_clock(name, written, zone, dag).replace(tzinfo=zone))
    return found


def _wall_clock(name: str, written: Any, zone: ZoneInfo, dag: OldDag) -> datetime:
    if isinstance(written, date) and 1 < written.year < 9999:
        return written if isinstance(written, datetime) else datetime.combine(written, time())
    try:
        return date_time(str(written))
    except Problem:
        moment = datetime.combine(datetime.now(zone).date(), time()) - relative_time(str(written))
        dag.notes.changed(f"{name}: {written} moved with each parse, and is now fixed at {moment}")
        return moment


def _zone(name: Any) -> ZoneInfo:
    try:
        return ZoneInfo(zone_named(str(name)))
    except Problem as problem:
        raise Lost(problem.message) from None
