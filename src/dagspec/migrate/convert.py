"""One old DAG as the data of a DAG file, with the files that it needs."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dagspec.migrate.copies import Copies
from dagspec.migrate.notes import Lost, shown
from dagspec.migrate.old_dags import OldDag
from dagspec.migrate.old_values import Typed, as_list, as_mapping, plain, read_text
from dagspec.migrate.parameters import IN_SECONDS, common_name, is_dropped
from dagspec.migrate.schedule import DATE_KEYS, SCHEDULE_KEYS
from dagspec.migrate.tasks import Tasks
from dagspec.migrate.templates import Templates, escaped
from dagspec.project.alias import Alias
from dagspec.project.definitions import DAG_KEYS
from dagspec.project.project import Project
from dagspec.project.teams import Team, with_prefix
from dagspec.source import limits

_GROUP_KEYS = ("parent_group_name", "dependencies", "default_args", "tooltip", "prefix_group_id")
_NOT_DAG_FACTORYS = ("fail_fast", "max_consecutive_failed_dag_runs", "ds_timezone", "config_versions")
_JINJA_KEYS = ("user_defined_macros", "render_template_as_native_obj")
_UNLESS_THE_TEAM_DIFFERS = {"timezone": "UTC", "catchup": False}


def convert(
    dag: OldDag, timing: dict[str, Any], project: Project, team: Team, alias_for: Callable[[str], Alias | None]
) -> tuple[dict[str, Any], dict[Path, str]]:
    templates = Templates(timing, dag.notes)
    copies = Copies(dag, project.root, project.folders[team.name], templates)
    places = _places(dag)
    ids = {name: ".".join([*groups, name]) for name, groups in places.items()}
    tasks = Tasks(dag, ids, alias_for, copies)

    document = _settings(dag, tasks) | _timing(dag, timing, team)
    default_args = {name: value for name, value in dag.default_args.items() if name not in DATE_KEYS}
    if common := tasks.common(default_args, "default_args"):
        document["default_args"] = common
    if others := [name for name in team.data.get("default_args", ()) if name not in common]:
        dag.notes.changed(f"the team's defaults now apply where a task sets none: {', '.join(others)}")
    document["tasks"] = _tree(dag, places, tasks, default_args)
    tasks.report_unused(default_args, "default_args")
    if "schedule_interval" not in dag.settings:
        for name in filter(IN_SECONDS.fullmatch, [*dag.settings, *default_args]):
            dag.notes.changed(f"{name} applies, as it did before dag-factory 1.0; later versions ignored it")
    for name in filter(dag.settings.get, _JINJA_KEYS):
        if templates.has_jinja:
            dag.notes.todo(f"{name} was not carried over: dagspec's templates have no such setting")
        else:
            dag.notes.dropped(f"{name}: this DAG has no templates")
    return document, copies.files


def _timing(dag: OldDag, timing: dict[str, Any], team: Team) -> dict[str, Any]:
    defaults = team.data.get("dag_defaults", {})
    keys = {
        name: value
        for name, value in timing.items()
        if name in defaults or _UNLESS_THE_TEAM_DIFFERS.get(name, ...) != value
    }
    if "ds_timezone" in defaults:
        keys["ds_timezone"] = "UTC"
    if (dag_id := with_prefix(team.prefix, dag.id)) != dag.id:
        dag.notes.changed(f"the DAG id {dag.id} is now {dag_id}, and its run history stays under the old id")
        if timing["catchup"] or timing.get("schedule") == "@once":
            keys["is_paused_upon_creation"] = True
            dag.notes.changed("it starts paused, as it would repeat every run since start_date: move that date first")
    return keys


def _settings(dag: OldDag, tasks: Tasks) -> dict[str, Any]:
    found = {}
    for old, value in dag.settings.items():
        name = common_name(old)
        if old in (*SCHEDULE_KEYS, *_JINJA_KEYS, "template_searchpath") or value is None:
            continue
        with dag.notes.carrying(old, value):
            if old == "doc_md_file_path":
                found["doc_md"] = escaped(read_text(dag.file.find(str(value))))
            elif name == "params":
                found[name] = tasks.texts(name, {key: _param(each) for key, each in as_mapping(value, "it").items()})
            elif name in ("doc_md", "description"):
                found.setdefault(name, escaped(str(value)))
            elif name in DAG_KEYS and name not in _NOT_DAG_FACTORYS:
                found[name] = tasks.texts(name, plain(value))
            else:
                dag.notes.dropped(f"{old} ({shown(value)}): {is_dropped(name) or 'dag-factory ignored it here'}")
    return found


def _param(value: Any) -> Any:
    if isinstance(value, Typed) and value.name == "Param":
        return plain(value.arguments("default", "description"))
    # dagspec would take a mapping's "type" or "default" for the description of a param.
    return {"default": plain(value)} if isinstance(value, dict) else plain(value)


def _places(dag: OldDag) -> dict[str, list[str]]:
    """For each group and task, the groups around it, outermost first."""

    def around(group: Any, depth: int = 0) -> list[str]:
        if not group:
            return []
        if str(group) not in dag.groups or depth > limits.GROUP_DEPTH:
            raise Lost(f"the group {shown(group)} is not in task_groups, or is inside itself")
        return [*around(dag.groups[str(group)].get("parent_group_name"), depth + 1), str(group)]

    if both := dag.groups.keys() & dag.tasks.keys():
        raise Lost(f"a task and a group are both named {min(both)}")
    return {name: around(group.get("parent_group_name")) for name, group in dag.groups.items()} | {
        name: around(task.get("task_group_name") if dag.groups else None) for name, task in dag.tasks.items()
    }


def _tree(dag: OldDag, places: dict[str, list[str]], tasks: Tasks, default_args: dict[str, Any]) -> dict[str, Any]:
    defaults = {name: as_mapping(group.get("default_args"), '"default_args"') for name, group in dag.groups.items()}

    def dependencies(name: str, entry: dict[str, Any]) -> dict[str, Any]:
        others = list(map(str, as_list(entry.get("dependencies"))))
        names = [other if places.get(other) == places[name] else tasks.ids.get(other, other) for other in others]
        return {"dependencies": names} if names else {}

    def group_entry(name: str) -> dict[str, Any]:
        group, where = dag.groups[name], tasks.ids[name]
        for key in (key for key in group if key not in _GROUP_KEYS):
            tasks.leave_out(f"{where}.{key}", key, group[key], "a group has no such key")
        own = {
            "tooltip": tasks.texts("tooltip", str(group.get("tooltip") or "")),
            "default_args": tasks.common(defaults[name], f"{where}.default_args"),
        }
        return {key: value for key, value in own.items() if value} | dependencies(name, group) | {"tasks": {}}

    top: dict[str, Any] = {}
    for name, task in dag.tasks.items():
        level, inherited, old_id = top, default_args, ""
        for group in places[name]:
            if group not in level:
                level[group] = group_entry(group)
            level, inherited = level[group]["tasks"], inherited | defaults[group]
            old_id = f"{old_id}{group}." if dag.groups[group].get("prefix_group_id", True) else ""
        if old_id + name != tasks.ids[name]:
            dag.notes.changed(f"the task id {old_id}{name} is now {tasks.ids[name]}")
        level[name] = tasks.entry(name, task, inherited) | dependencies(name, task)
    filled = {group for name in dag.tasks for group in places[name]}
    for name in dag.groups:
        if name in filled:
            tasks.report_unused(defaults[name], f"{tasks.ids[name]}.default_args")
        else:
            dag.notes.dropped(f"the group {tasks.ids[name]} has no tasks")
    return top
