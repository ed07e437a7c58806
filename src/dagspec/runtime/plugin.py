"""Airflow loads this as it starts, before it forks for a parse or a task."""

from airflow import __version__
from airflow.plugins_manager import AirflowPlugin

# Imported here once, and not again in every fork.
import dagspec.compiler.emit
import dagspec.compiler.pipeline
import dagspec.compiler.templates.syntax  # noqa: F401


def _timetables() -> list[type]:
    """Airflow stores only timetables that a plugin has registered."""
    if not __version__.startswith("2."):
        return []
    from dagspec.runtime.timetable import SeveralCrons

    return [SeveralCrons]


class DagspecPlugin(AirflowPlugin):
    name = "dagspec"
    timetables = _timetables()
