"""Choosing a task's alias, and calling one that is a recipe."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from dagspec.compiler.context import Context
from dagspec.compiler.hints import report_stray_key
from dagspec.compiler.references import Bound, Scope
from dagspec.project.alias import Alias
from dagspec.project.definitions import BODY_KEYS, GROUP_SHAPE, TASK_SHAPE
from dagspec.source.diagnostics import Report, nearest, quoted
from dagspec.source.keys import respelled
from dagspec.source.nodes import Mapping, Node, Scalar, Sequence, is_null, moved
from dagspec.source.typed import check_other_keywords, convert

CALL_KEYS = {name: schema for name, schema in GROUP_SHAPE.items() if name not in BODY_KEYS or name == "default_args"}


def choose_alias(written: Scalar, context: Context) -> Alias | None:
    name, registry, report, team = written.text, context.project.registry, context.report, context.team
    if not registry.path_of(name):
        if name in registry:
            report.error(written, "unknown-alias", f"there is no such version as {quoted(name)}")
        elif report.errors > 100:
            report.error(written, "unknown-alias", f"no alias is named {quoted(name)}")
        else:
            known = registry.standing_for(name)
            near = nearest(f"{name}Operator", registry.names) if not nearest(name, registry.names) else None
            hint = f"write {quoted(known.name)}" if known else report.suggest(near or name, registry.names)
            what = "is a Python class, not an alias" if "." in name else "is not an alias"
            report.error(written, "unknown-alias", f"{quoted(name)} {what}", hint)
        return None
    alias = registry.get(name, report)
    if not alias:
        return None
    if team.lists("deny", alias.name):
        report.error(written, "alias-denied", f"the team {team.name} may not use {alias.name}", _ASK)
    elif alias.data.get("runs_code") and not team.lists("allow", alias.name):
        message = f"{alias.name} runs code on a worker, and the team {team.name} is not allowed it"
        report.error(written, "alias-denied", message, 'the platform team can add it to "allow" in teams.yaml')
    if "deprecated" in alias.data:
        report.warning(written, "deprecated", f"{alias.name} is deprecated", alias.data["deprecated"])
    return alias


_ASK = "ask the platform team, who set this in teams.yaml"


def with_current_names(body: Mapping, alias: Alias, report: Report) -> Mapping:
    """The body with renamed parameters under their new names."""
    renamed = alias.data.get("renamed", {})
    if not renamed.keys() & body.values.keys():
        return body
    result = Mapping.empty(body)
    for key, value in body.pairs():
        name = renamed.get(key.text, key.text)
        if name != key.text and name in body.values:
            report.error(key, "duplicate-key", f"{quoted(key.text)} is the old name of {quoted(name)}", "remove it")
            continue
        if name != key.text:
            report.warning(key, "deprecated", f"{quoted(key.text)} has a new name", f"write {quoted(name)}")
        result.put(key.saying(name), value)
    return result


def report_missing(alias: Alias, names: Collection[str], hints: str, at: Node, report: Report) -> None:
    """`hints` are those given for stray keys: a parameter that one of them names is misspelled, not missing."""
    for name in alias.schema.get("required", ()):
        is_supplied = name in names or name in alias.connections or name in TASK_SHAPE
        if not is_supplied and f"mean {quoted(name)}" not in hints:
            hint = alias.parameters.get(name, {}).get("description", "")
            report.error(at, "missing-parameter", f"{alias.name} needs {quoted(name)}", hint)


def call_recipe(alias: Alias, body: Mapping, scope: Scope, context: Context) -> Bound | None:
    """The recipe's tasks, in a scope that has its arguments. None if the arguments are wrong."""
    report, at = context.report, body.values["operator"]
    errors = report.errors
    known = {**alias.parameters, **CALL_KEYS}
    body = with_current_names(respelled(body.without("operator"), known, report), alias, report)
    arguments = moved(alias.defaults, at)
    assert isinstance(arguments, Mapping)
    hints = ""
    for key, value in body.without(*CALL_KEYS).pairs():
        if key.text in alias.parameters or (alias.is_open and key.text not in alias.defaults.values):
            arguments.put(key, value)
        else:
            hints += report_stray_key(key, alias.name, known, report, "unknown-parameter")

    values: dict[str, object] = {}
    for key, value in list(arguments.pairs()):
        schema = alias.parameters.get(key.text, {})
        found = context.references.target(value, scope)
        if not found and report.errors == errors:
            del arguments.values[key.text]  # passed on from an outer recipe, which was not given it
        elif schema.get("format") == "task":
            values[key.text] = {}  # checked where the recipe puts it
        elif resolved := found and context.references.resolved(value, scope, lambda output, node: "output"):
            values[key.text] = convert(resolved, schema, report, quoted(key.text))
            if isinstance(values[key.text], list) and isinstance(resolved, Scalar) and not is_null(resolved):
                arguments.values[key.text] = Sequence(value.source, value.line, value.column, [value])
    report_missing(alias, arguments.values, hints, at, report)
    if report.errors == errors:
        check_other_keywords(values, at, alias.schema, report, alias.name)
    if report.errors != errors:
        return None
    inner = replace(
        scope, names={**scope.names, "args": Bound(arguments, scope)}, optional_args=frozenset(alias.parameters)
    )
    # The recipe's own lines are reported at the call, which is the line that the analyst wrote.
    return Bound(moved(alias.node.without(*(name for name in alias.node.values if name not in BODY_KEYS)), at), inner)
