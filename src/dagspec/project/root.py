"""Finding the folder that holds teams.yaml."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

TEAMS_FILE = "teams.yaml"


class NoProject(Exception):
    pass


def find_root(start: Path, given: str | os.PathLike[str] | None = None) -> Path:
    """The root that is given, or else named by DAGSPEC_ROOT, or else at or above `start`."""
    if given := given or os.environ.get("DAGSPEC_ROOT"):
        root = Path(os.path.abspath(given))
        if not (root / TEAMS_FILE).is_file():
            raise NoProject(f"there is no {TEAMS_FILE} in {root}")
        return root
    start = Path(os.path.abspath(start))
    # Airflow's dags folder may be a link into the project.
    found = _roots_above(start) or _roots_above(start.resolve())
    for folder in found:
        # Analysts write under dags/, so a teams.yaml there must never become the policy.
        if not any(folder.is_relative_to(outer / "dags") for outer in found):
            return folder
    raise NoProject(f"there is no {TEAMS_FILE} in {start} or above it")


def with_steady_policy(root: Path, work: Callable[[], Result]) -> Result:
    """Works again if teams.yaml changed meanwhile: it may have been half written, or be another checkout's."""
    for _ in range(3):
        policy = (root / TEAMS_FILE).read_bytes()
        result = work()
        if (root / TEAMS_FILE).read_bytes() == policy:
            return result
    raise NoProject(f"{TEAMS_FILE} keeps changing")


def _roots_above(start: Path) -> list[Path]:
    return [folder for folder in (start, *start.parents) if (folder / TEAMS_FILE).is_file()]
