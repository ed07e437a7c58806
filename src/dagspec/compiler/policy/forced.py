"""Sizes, and the values that policy puts over whatever a file says."""

from __future__ import annotations

from dagspec.compiler.context import Context
from dagspec.compiler.document import set_setting
from dagspec.compiler.model import Dag, Task, Values
from dagspec.compiler.platform_values import platform_value
from dagspec.project.alias import plain_name
from dagspec.project.definitions import DAG_KEYS, POLICY_TASK_KEYS, TASK_KEYS
from dagspec.source.diagnostics import Report, quoted
from dagspec.source.keys import respelled
from dagspec.source.nodes import Mapping, Node

_KEYS = {**DAG_KEYS, **TASK_KEYS, **POLICY_TASK_KEYS}


def apply_size(task: Task, context: Context) -> None:
    if "size" in task.alias.parameters:
        return
    size = context.team.data.get("force", {}).get("size") or task.params.get("size")
    if size is None:
        return
    sizes = context.team.node.child("sizes")
    name = next((name for name in sizes.values if name.lower() == size.lower()), None)
    if name is None:
        hint = (
            context.report.suggest(size, sizes.values) or 'the platform team defines them under "sizes" in teams.yaml'
        )
        message = f"the team {context.team.name} has no size {quoted(size)}"
        context.report.error(task.params.written("size") or task.node, "invalid-value", message, hint)
        return
    for key, node in respelled(sizes.child(name), _KEYS, Report()).pairs():
        before = Values(task.params)
        task.params.set(key.text, platform_value(key.text, node, task.alias, context), "size", node)
        _warn_if_changed(before, task.params, key.text, context)


def force_settings(dag: Dag, context: Context) -> None:
    for key, node in _forced(context).pairs():
        if key.text in DAG_KEYS:
            before = Values(dag.settings)
            set_setting(dag.settings, key.text, node, "forced", context)
            _warn_if_changed(before, dag.settings, key.text, context)


def force_parameters(task: Task, context: Context) -> None:
    alias = task.alias
    if not context.team.data.keys() & {"force", "force_by_alias"} and "from_policy" not in alias.data:
        return
    forced: dict[str, Node] = {name: node for name, node in _forced(context).values.items() if name not in DAG_KEYS}
    by_alias = context.team.node.child("force_by_alias")
    for name in by_alias.values:
        if plain_name(name) == plain_name(alias.name):
            forced |= by_alias.child(name).values
    before = Values(task.params) if forced else task.params
    for name, node in forced.items():
        task.params.set(name, platform_value(name, node, alias, context), "forced", node)
        _warn_if_changed(before, task.params, name, context)
    for name in alias.data.get("from_policy", ()):
        if name not in task.params:
            hint = f"ask the platform team to set it in teams.yaml, under force_by_alias: {{{alias.name}: ...}}"
            message = f"the team {context.team.name} has no {quoted(name)} for {alias.name}"
            context.report.error(task.node, "missing-policy", message, hint)


def _forced(context: Context) -> Mapping:
    return respelled(context.team.node.child("force"), _KEYS, Report())


def _warn_if_changed(before: Values, after: Values, name: str, context: Context) -> None:
    if (written := before.written(name)) and before[name] != after[name]:
        message = f"the team's policy sets {quoted(name)} to {quoted(after[name])}"
        context.report.warning(written, "value-replaced", message, "remove this line")
