"""The project and team that a built DAG came from, for operators that work on them."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from dagspec.project.project import Project


class Origin(NamedTuple):
    root: Path
    elsewhere: dict[str, Path]
    team: str

    def project(self) -> Project:
        """A fresh reading."""
        return Project(self.root, self.elsewhere)


# By DAG id, not on the DAG, which Airflow copies and serializes.
ORIGINS: dict[str, Origin] = {}


def origin_of(dag: Any) -> Origin:
    if dag.dag_id not in ORIGINS:
        raise RuntimeError(f"this task works only in a DAG that dagspec loaded, and {dag.dag_id} is not one")
    return ORIGINS[dag.dag_id]
