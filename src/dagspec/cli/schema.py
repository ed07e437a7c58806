"""`dagspec schema`"""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path

from dagspec.cli.common import add_team_option, counted, open_project, print_diagnostics
from dagspec.cli.text import show
from dagspec.compiler.editor_schemas import alias_schema, dag_schema, teams_schema
from dagspec.project import edits
from dagspec.project.layout import CONFIGS
from dagspec.project.project import Project
from dagspec.project.root import TEAMS_FILE
from dagspec.source.diagnostics import Report

_FOLDER = ".schemas"
_SETTINGS = ".vscode/settings.json"


def configure(parser: argparse.ArgumentParser) -> None:
    text = f"write them here, and leave the editor's settings alone (default: {_FOLDER}/ in the root)"
    parser.add_argument("--output", type=Path, metavar="DIR", help=text)
    add_team_option(parser)


def run(args: argparse.Namespace) -> int:
    project, report = open_project(args), Report()
    if args.output:
        print(f"{counted(len(_write(project, args.output, report)), 'schema')} written to {args.output}")
    else:
        show([*set_up_editor(project, report), f"Schemas written to {_FOLDER}/, where {_SETTINGS} looks for them."])
    print_diagnostics(report.diagnostics)
    return 1 if report.errors else 0


def set_up_editor(project: Project, report: Report) -> list[str]:
    """Writes the schemas and tells VS Code of them. Returns what there is to say of its settings."""
    home = next(iter(project.elsewhere.values()), project.root)
    written = _write(project, home / _FOLDER, report)
    # They follow from the aliases, so a committed copy would only go stale.
    edits.create(home / _FOLDER / ".gitignore", "*\n")
    if report.errors and (home / _SETTINGS).exists():
        return []
    return _point_editor(home / _SETTINGS, {f"./{_FOLDER}/{name}": files for name, files in written.items()})


def _write(project: Project, folder: Path, report: Report) -> dict[str, list[str]]:
    """For each schema's file, the patterns of the files that it describes."""
    project.registry.all(report)
    folder.mkdir(parents=True, exist_ok=True)
    written = {}

    def write(name: str, schema: object, files: list[str]) -> None:
        (folder / name).write_text(json.dumps(schema, default=str) + "\n")
        written[name] = files

    if not project.elsewhere:
        write("teams.json", teams_schema(), [f"/{TEAMS_FILE}"])
        write("alias.json", alias_schema(), ["/aliases/*.{yaml,yml}", "!/dags/**"])
    for team in project.teams.all(report):
        if team.name in (project.elsewhere or project.folders):
            inside = f"/{project.folders[team.name].label}"
            files = [
                f"{inside}**/*.{{yaml,yml}}",
                f"!{inside}{CONFIGS}/**",
                *["!/.*/**", "!/.*"] * bool(project.elsewhere),
            ]
            write(f"dag.{team.name}.json", dag_schema(team, project.registry), files)
    return written


def _point_editor(path: Path, ours: dict[str, list[str]]) -> list[str]:
    if not os.path.lexists(path):
        edits.create(path, json.dumps({"yaml.schemas": ours}, indent=2) + "\n")
        return [f"create {_SETTINGS}"]
    try:
        settings = json.loads(text := edits.read(path))
        present = settings.get("yaml.schemas", {})
        wanted = {name: files for name, files in present.items() if not name.startswith(f"./{_FOLDER}/")} | ours
    except (ValueError, AttributeError, edits.CannotEdit):
        # VS Code allows comments here, and they would be lost.
        missing = {name: files for name, files in ours.items() if name.encode() not in path.read_bytes()}
        lines = [f"  {json.dumps(name)}: {json.dumps(files)}," for name, files in missing.items()]
        return [f'{_SETTINGS} is not plain JSON, so add these to its "yaml.schemas" yourself:', *lines] if lines else []
    if wanted == present:
        return []
    indent = 4 if '\n    "' in text and '\n  "' not in text else 2
    edits.rewrite(path, json.dumps({**settings, "yaml.schemas": wanted}, indent=indent, ensure_ascii=False) + "\n")
    return [f"update {_SETTINGS}"]
