"""Every connection field gets the team's connection."""

from __future__ import annotations

from typing import Any

from dagspec.compiler.context import Context
from dagspec.compiler.model import Layer, Task
from dagspec.compiler.platform_values import platform_value
from dagspec.project.alias import Alias, plain_name
from dagspec.project.teams import Team
from dagspec.source.diagnostics import Report, quoted
from dagspec.source.nodes import Node, as_list


def force_connections(task: Task, context: Context) -> None:
    params, alias = task.params, task.alias
    for field in dict.fromkeys([*alias.connections, *filter(alias.is_connection, params)]):
        origin = params.origins.get(field)
        if origin and origin.layer == "forced":
            continue
        written = params.written(field)
        chosen = params.get(field)
        if found := _rule(field, alias, context.team):
            rule, node = found
            if written and chosen in rule.get("allow", ()):
                continue
            params.set(field, _resolved(rule["conn_id"], field, node, alias, context), "forced", node)
        elif not written and origin:
            continue
        elif default := _default(field, alias, context.team):
            layer: Layer = "alias" if default is alias.defaults.values.get(field) else "team default"
            params.set(field, platform_value(field, default, alias, context), layer, default)
        else:
            _report_no_rule(field, written or task.node, context)
            continue
        if written and chosen != params[field]:
            _warn_replaced(chosen, params[field], written, context.report)

    for name, value in params.items():
        if isinstance(value, dict | list) and name != "params" and (written := params.written(name)):
            params[name] = _forced_inside(value, written, alias, context)


def _forced_inside(value: Any, at: Node, alias: Alias, context: Context) -> Any:
    if isinstance(value, list):
        return [_forced_inside(item, at, alias, context) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for field, inner in value.items():
        if not alias.is_connection(field):
            result[field] = _forced_inside(inner, at, alias, context)
        elif found := _rule(field, alias, context.team):
            rule, node = found
            is_allowed = inner in rule.get("allow", ())
            result[field] = inner if is_allowed else _resolved(rule["conn_id"], field, node, alias, context)
            if result[field] != inner:
                _warn_replaced(inner, result[field], at, context.report)
        else:
            _report_no_rule(field, at, context)
    return result


def _rule(field: str, alias: Alias, team: Team) -> tuple[dict[str, Any], Node] | None:
    names = {field, *(old for old, new in alias.data.get("renamed", {}).items() if new == field)}
    # A rule may also name the operator's own field, unless that is the `conn_id` that so many have.
    names |= {alias.target(field)} - {"conn_id"}
    for rule, node in zip(team.data.get("conns", ()), as_list(team.node.values.get("conns")), strict=True):
        applies = "aliases" not in rule or plain_name(alias.name) in map(plain_name, rule["aliases"])
        if applies and not names.isdisjoint(rule["replace_fields"]):
            return rule, node
    return None


def _resolved(conn_id: str, field: str, rule: Node, alias: Alias, context: Context) -> Any:
    if "${{" not in conn_id:
        return conn_id
    return platform_value(field, rule.source.at(rule.line, rule.column).saying(conn_id, '"'), alias, context)


def _default(field: str, alias: Alias, team: Team) -> Node | None:
    return team.node.child("default_args").values.get(field) or alias.defaults.values.get(field)


def _warn_replaced(written: Any, forced: Any, at: Node, report: Report) -> None:
    message = (
        f"the task will use the team's connection {quoted(forced)}, not {quoted(getattr(written, 'text', written))}"
    )
    report.warning(at, "connection-replaced", message, "remove it; the platform team can allow another in teams.yaml")


def _report_no_rule(field: str, at: Node, context: Context) -> None:
    hint = f'ask the platform team to add a rule under "conns" in teams.yaml, with replace_fields: [{field}]'
    context.report.error(
        at, "no-connection", f"the team {context.team.name} has no connection for {quoted(field)}", hint
    )
