"""Airflow stores only timetables that a plugin has registered."""

from airflow import __version__
from airflow.plugins_manager import AirflowPlugin


def _timetables() -> list[type]:
    if not __version__.startswith("2."):
        return []
    from dagspec.runtime.timetable import SeveralCrons

    return [SeveralCrons]


class DagspecPlugin(AirflowPlugin):
    name = "dagspec"
    timetables = _timetables()
