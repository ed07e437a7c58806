"""The team's `limits` on what a file may set, and the pools that it may use."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import Any

from dagspec.compiler.context import Context
from dagspec.compiler.model import Dag, Values
from dagspec.project.definitions import DAG_KEYS, TASK_KEYS
from dagspec.source.diagnostics import quoted
from dagspec.source.nodes import Node
from dagspec.source.scalars import spell_duration

_WHO = "the platform team sets this limit in teams.yaml"


def check_bounds(dag: Dag, context: Context) -> None:
    limits = context.team.data.get("limits", {})
    for name, rules in limits.items():
        if name.startswith("schedule"):
            _check_schedule(dag, rules, context)
        elif name in DAG_KEYS:
            _check(dag.settings, name, rules, dag.node, context)
        elif name in TASK_KEYS:
            for task in dag.tasks.values():
                _check(task.params, name, rules, task.node, context)
    if "allowed" not in limits.get("pool", ()):
        for task in dag.tasks.values():
            _check(task.params, "pool", {"allowed": []}, task.node, context)


def _check_schedule(dag: Dag, rules: dict[str, Any], context: Context) -> None:
    written = dag.settings.written("schedule") or dag.settings.written("schedule_interval")
    if written and "min" in rules and dag.schedule.runs_more_often_than(rules["min"]):
        context.report.error(written, "over-limit", f"runs must be at least {_spell(rules['min'])} apart", _WHO)
    if rules.get("required") and not (dag.schedule.is_timed or dag.schedule.assets or written):
        context.report.error(dag.node, "over-limit", "this team's DAGs need a schedule", _WHO)


def _check(values: Values, name: str, rules: dict[str, Any], owner: Node, context: Context) -> None:
    value, written, report = values.get(name), values.written(name), context.report
    if value is None or value == [] or (name.endswith("timeout") and not value):
        # Switching off a timeout would be the easy way round its maximum.
        if rules.get("required") or (written and "max" in rules):
            report.error(written or owner, "over-limit", f"this team must set {quoted(name)}", _WHO)
        return
    if not written:
        return
    if "min" in rules and value < rules["min"]:
        report.error(written, "over-limit", f"{quoted(name)} must be at least {_spell(rules['min'])}", _WHO)
    if "max" in rules and value > rules["max"]:
        report.error(written, "over-limit", f"{quoted(name)} must be at most {_spell(rules['max'])}", _WHO)
    allowed = rules.get("allowed")
    for item in value if isinstance(value, list) else [value]:
        text = str(item).lower() if isinstance(item, bool) else str(item)
        if name == "pool" and allowed is not None:
            given = [context.team.data.get(layer, {}).get("pool") for layer in ("default_args", "force")]
            allowed = [*allowed, "default_pool", *context.team.data.get("pools", ()), *filter(None, given)]
            allowed += [text] if text.startswith(context.team.prefix) else []
        if allowed is not None and text not in allowed:
            message = f"the team {context.team.name} may not use the {name.removesuffix('s')} {quoted(text)}"
            report.error(written, "over-limit", message, report.suggest(text, allowed) or _WHO)
        elif "pattern" in rules and not re.fullmatch(rules["pattern"], text):
            report.error(written, "over-limit", f"{quoted(name)} must match {rules['pattern']}", _WHO)


def _spell(bound: timedelta | float) -> str:
    return spell_duration(bound) if isinstance(bound, timedelta) else str(bound)
