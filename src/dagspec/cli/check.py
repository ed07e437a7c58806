"""`dagspec check`"""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dagspec.cli.common import add_team_option, counted, dag_files_under, locate, open_project
from dagspec.cli.output.reporters import REPORTERS
from dagspec.compiler.across_dags import Outline, check_across
from dagspec.compiler.pipeline import Compiled, compile_file
from dagspec.compiler.project_rules import check_other_file, check_outside_teams, check_platform
from dagspec.project.layout import CONFIGS, DagFile, is_dag_file, walk
from dagspec.project.project import Project
from dagspec.project.root import TEAMS_FILE
from dagspec.source.diagnostics import Diagnostic, Report

_FILES_WORTH_A_PROCESS = 150
_Checked = tuple[list[Diagnostic], Outline | None]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files or folders (default: the whole project)")
    parser.add_argument("--format", choices=REPORTERS, default="text")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument("--deep", action="store_true", help="also build and serialize each DAG, with Airflow")
    add_team_option(parser)


def run(args: argparse.Namespace) -> int:
    project, report = open_project(args, args.paths), Report()
    files: dict[DagFile, None] = {}
    if project.teams.problems.errors:
        report.extend(project.teams.problems.diagnostics)
        project.registry.all(report)
    else:
        for path in [locate(project, written) for written in args.paths] or [project.home]:
            files |= dict.fromkeys(_check_around(project, path, report))

    outlines = []
    for diagnostics, outline in _check_all(project, list(files), deep=args.deep):
        report.extend(diagnostics)
        outlines += [outline] if outline else []
    check_across(project, outlines, report)

    diagnostics = report.diagnostics
    errors = sum(found.severity == "error" for found in diagnostics)
    print(REPORTERS[args.format](diagnostics, project.home), end="")
    if args.format != "json":
        found = f"{counted(errors, 'error')}, {counted(len(diagnostics) - errors, 'warning')}"
        print(f"{counted(len(files), 'DAG file')} checked: {found if diagnostics else 'no problems'}")
    return 1 if errors or (args.strict and diagnostics) else 0


def _check_around(project: Project, path: Path, report: Report) -> Iterator[DagFile]:
    """Checks what is at `path` besides DAG files, and yields the DAG files that it holds or may affect."""
    if folder := project.folder_at(path):
        project.teams.get(folder.team, report)
        if not path.is_dir() and not project.dag_file_at(path):
            # Any of the team's DAGs may read a .sql or config file.
            check_other_file(folder, path.relative_to(folder.path).as_posix(), report)
            yield from folder.files()
            return
        if path.is_relative_to(folder.path / CONFIGS):
            yield from folder.files()
    elif path in (project.root, project.root / TEAMS_FILE) or path.is_relative_to(project.registry.folder):
        check_platform(project, report)
        path = project.dags
    if path.is_relative_to(project.dags) and not folder:
        check_outside_teams(project, path, report)

    for folder in project.folders.values() if path.is_dir() else ():
        if folder.path.is_relative_to(path) or path.is_relative_to(folder.path):
            for relative, entry in walk(folder.path):
                if not is_dag_file(relative) and Path(entry.path).is_relative_to(path):
                    check_other_file(folder, relative, report)
    yield from dag_files_under(project, path)


def _check_all(project: Project, files: list[DagFile], *, deep: bool) -> list[_Checked]:
    processes = min(os.cpu_count() or 1, len(files) // _FILES_WORTH_A_PROCESS, 8)
    if processes < 2:
        return _check_each(project, files, deep)
    from concurrent.futures import ProcessPoolExecutor

    shares = [[file.path for file in files[start::processes]] for start in range(processes)]
    with ProcessPoolExecutor(processes) as pool:
        done = list(pool.map(partial(_check_share, project.root, project.elsewhere, deep), shares))
    return [done[index % processes][index // processes] for index in range(len(files))]


def _check_share(root: Path, elsewhere: dict[str, Path], deep: bool, paths: list[Path]) -> list[_Checked]:
    project = Project(root, elsewhere)
    return _check_each(project, [file for path in paths if (file := project.dag_file_at(path))], deep)


def _check_each(project: Project, files: list[DagFile], deep: bool) -> list[_Checked]:
    return [
        (_deep(project, compiled) if deep else compiled.diagnostics, Outline.of(compiled.dag) if compiled.dag else None)
        for compiled in map(partial(compile_file, project), files)
    ]


def _deep(project: Project, compiled: Compiled) -> list[Diagnostic]:
    # Airflow logs to stdout, where it would spoil the JSON.
    with contextlib.redirect_stdout(sys.stderr):
        from dagspec.runtime.build import Trials, build

        return build(project, compiled, Trials(always=True)).diagnostics
