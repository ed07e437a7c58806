"""Mistakes in a project that belong to no one DAG file."""

from __future__ import annotations

import os
from pathlib import Path

from dagspec.project.definitions import TASK_KEYS
from dagspec.project.generated import IGNORE_FILE
from dagspec.project.layout import TeamFolder, is_yaml, walk
from dagspec.project.project import Project
from dagspec.source.diagnostics import Report, nearest, quoted, suggest
from dagspec.source.nodes import Mapping, Node, Scalar, Source, as_list

_RUN_BY_AIRFLOW = (".py", ".pyc", ".zip")


def check_platform(project: Project, report: Report) -> None:
    """teams.yaml, every alias, and the names by which the first refers to the second."""
    aliases = project.registry.all(report)
    parameters = {name for alias in aliases for name in (*alias.settable, *alias.data.get("renamed", ()))}
    all_read = len(aliases) == len(project.registry.paths)
    for team in project.teams.all(report):
        rules = [rule for rule in as_list(team.node.values.get("conns")) if isinstance(rule, Mapping)]
        named: list[Node] = [
            *(name for key in ("allow", "deny") for name in as_list(team.node.values.get(key))),
            *(name for rule in rules for name in as_list(rule.values.get("aliases"))),
            *team.node.child("force_by_alias").keys.values(),
        ]
        for node in named:
            if isinstance(node, Scalar) and node.text not in project.registry:
                hint = suggest(node.text, project.registry.names)
                report.warning(node, "unknown-alias", f"no alias is named {quoted(node.text)}", hint)
        for key in team.node.child("default_args").keys.values():
            if all_read and key.text not in {*parameters, *TASK_KEYS} and not key.text.endswith("conn_id"):
                message = f"no alias has a parameter {quoted(key.text)}"
                report.error(key, "unknown-key", message, suggest(key.text, {*parameters, *TASK_KEYS}))


def check_other_file(folder: TeamFolder, relative: str, report: Report) -> None:
    """A file in a team's folder that is not a DAG file."""
    name, at = relative.rpartition("/")[2].lower(), Source(folder.label + relative).at()
    if name.endswith(_RUN_BY_AIRFLOW) or name == IGNORE_FILE:
        hint = (
            "Airflow would run or obey it outside the team's policy; remove it, or ask the platform team for an alias"
        )
        report.error(at, "forbidden-file", "this kind of file is not allowed in a team's folder", hint)
    elif name.endswith((".yaml.txt", ".yml.txt")):
        report.error(
            at, "not-a-dag", 'this file would never run, as its name ends in ".txt"', 'rename it to end in ".yaml"'
        )
    elif os.path.islink(folder.path / relative) and os.path.isdir(folder.path / relative):
        report.error(at, "forbidden-file", "a link to a folder is not followed", "copy the files instead")


def check_outside_teams(project: Project, path: Path, report: Report) -> None:
    """YAML under dags/, at or below `path`, that is in no team's folder and so would never run."""
    paths = [path / relative for relative, _ in walk(path)] if path.is_dir() else [path]
    for stray in paths:
        parts = stray.relative_to(project.dags).parts
        if is_yaml(stray.name) and parts[0] not in project.folders and not any(part.startswith(".") for part in parts):
            team = nearest(parts[0], project.folders) if len(parts) > 1 else None
            hint = f"did you mean dags/{team}/?" if team else "move it to dags/<team>/, or add the team to teams.yaml"
            report.error(Source("/".join(["dags", *parts])).at(), "no-team", "this file is in no team's folder", hint)
