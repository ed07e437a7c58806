"""teams.yaml. An entry is validated only when it is needed, so a broken one stops no other team."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from dagspec.project.alias import plain_name
from dagspec.project.definitions import DAG_KEYS, TASK_KEYS, TEAM, TEAMS_FILE
from dagspec.project.schemas import check_pattern
from dagspec.source import scalars
from dagspec.source.diagnostics import Problem, Report, quoted, suggest
from dagspec.source.keys import expect_mapping, respelled
from dagspec.source.nodes import Mapping, Sequence, as_list, merged
from dagspec.source.reader import read_yaml
from dagspec.source.typed import convert

_ADDED_TO_DEFAULTS = ("conns", "allow", "deny", "variables", "read_roles", "share", "external_dags")
# Whole values that a later layer replaces, even when both layers write a mapping.
_REPLACED = ("alert",)


@dataclass(eq=False)
class Team:
    name: str
    prefix: str
    node: Mapping  # the entry, over `defaults` and under its environment
    data: dict[str, Any]  # the same, as values

    @property
    def role(self) -> str:
        return str(self.data.get("role", self.name))

    @property
    def alerts(self) -> list[dict[str, Any]]:
        return list(self.data.get("alert", ()))

    def lists(self, key: str, alias: str) -> bool:
        return key in self.data and plain_name(alias) in map(plain_name, self.data[key])

    def may_read(self, variable: str) -> bool:
        return variable.startswith(self.prefix) or variable in self.data.get("variables", ())

    def shares(self, dag_id: str, team: str, action: str) -> bool:
        return any(
            action in rule.get("to", ["wait"])
            and any(fnmatchcase(team, pattern) for pattern in rule["with"])
            and any(fnmatchcase(dag_id, with_prefix(self.prefix, pattern)) for pattern in rule["dags"])
            for rule in self.data.get("share", ())
        )


def with_prefix(prefix: str, name: str) -> str:
    return name if name.startswith(prefix) else prefix + name


class Teams:
    def __init__(self, path: Path) -> None:
        self.problems = Report()  # those that stop every team
        self.unnamed = Report()  # those of entries that are nobody's
        self._loaded: dict[str, tuple[Team | None, Report]] = {}
        document = read_yaml(path, path.name, self.problems, platform=True)
        node = expect_mapping(document, path.name, self.problems) if document else None
        self.node = respelled(node, TEAMS_FILE["properties"], self.problems) if node else None
        self._entries: dict[str, list[Mapping]] = {}
        self.environments: list[str] = []
        self.environment = os.environ.get("DAGSPEC_ENV", "")
        if self.node:
            self._read_top_level(self.node)

    def _read_top_level(self, node: Mapping) -> None:
        top = node.without(*(name for name in node.values if name.startswith("x-")))
        if "teams" in top.values:
            top.values["teams"] = Sequence(node.source, node.line, node.column, [])
        self.environments = convert(top, TEAMS_FILE, self.problems, "teams.yaml").get("environments") or []
        if self.environment and self.environment not in self.environments:
            message = f"DAGSPEC_ENV is {quoted(self.environment)}, which is not among the environments"
            hint = suggest(self.environment, self.environments) or 'list them under "environments"'
            self.problems.error(node.values.get("environments", node), "unknown-environment", message, hint)
        self.environment = self.environment or next(iter(self.environments), "")

        for entry in as_list(node.values.get("teams")):
            if isinstance(entry, Mapping):
                entry = respelled(entry, TEAM["properties"], Report()) if "name" not in entry.values else entry
            if isinstance(entry, Mapping) and (name := entry.text("name")):
                self._entries.setdefault(name, []).append(entry)
            else:
                self.unnamed.error(entry, "missing-key", 'a team needs "name"', 'begin each team with "- name: ..."')

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    @cached_property
    def prefixes(self) -> dict[str, str]:
        """Of every team, broken or not."""
        default = self.node.child("defaults").text("prefix") if self.node else None
        return {
            name: respelled(entries[0], TEAM["properties"], Report()).text("prefix") or default or f"{name}_"
            for name, entries in self._entries.items()
        }

    def owner_of(self, name: str) -> str | None:
        """The team whose prefix begins the name of a DAG, variable, pool or asset."""
        return next((team for team, prefix in self.prefixes.items() if name.startswith(prefix)), None)

    def get(self, name: str, report: Report) -> Team | None:
        """None if there is no such team, or if its policy is broken; then `report` gets its problems."""
        if self.problems.errors or name not in self._entries:
            report.extend(self.problems.diagnostics)
            return None
        if name not in self._loaded:
            own = Report()
            read = self._read(name, own)
            self._loaded[name] = (None if own.errors else read), own
        team, own = self._loaded[name]
        if not team:
            report.extend(own.diagnostics)
        return team

    def all(self, report: Report) -> list[Team]:
        report.extend([*self.problems.diagnostics, *self.unnamed.diagnostics])
        return [team for name in self.names if (team := self.get(name, report))]

    def _read(self, name: str, report: Report) -> Team:
        assert self.node
        entry, *repeats = self._entries[name]
        for repeat in repeats:
            message = f"the team {quoted(name)} is listed twice, on lines {entry.line + 1} and {repeat.line + 1}"
            report.error(repeat.values["name"], "duplicate-team", message)
        self._check_prefix(name, entry, report)

        node = Mapping.empty(entry)
        for written in (self.node.child("defaults"), entry):
            layer = respelled(written, TEAM["properties"], report)
            if "default_args" in layer.values and isinstance(layer.values["default_args"], Mapping):
                layer = replace(
                    layer,
                    values={**layer.values, "default_args": respelled(layer.child("default_args"), TASK_KEYS, report)},
                )
            node = _over(_over(node, layer), layer.child("env").child(self.environment))
        team = Team(name, self.prefixes[name], node, convert(node, TEAM, report, "a team"))
        for key in node.child("env").keys.values():
            if key.text not in self.environments:
                hint = suggest(key.text, self.environments) or 'list it under "environments", at the top'
                report.error(key, "unknown-environment", f"no environment is named {quoted(key.text)}", hint)
        for pool in entry.child("pools").keys.values():
            if (owner := self.owner_of(pool.text)) not in (None, name):
                message = f"the team {owner} could use this pool too, since it begins with that team's prefix"
                report.error(pool, "prefix-overlap", message, "rename the pool")
        if team.role.lower() in ("public", "viewer"):
            message = (
                f"{quoted(team.role)} is one of Airflow's own roles, and all who have it could run this team's DAGs"
            )
            report.error(
                node.values.get("role", node.values["name"]), "invalid-value", message, 'give the team its own "role"'
            )
        if not report.errors:
            _read_limits(team, report)
        return team

    def _check_prefix(self, name: str, entry: Mapping, report: Report) -> None:
        # Some databases compare ids without regard to case. The later entry takes the blame.
        own = self.prefixes[name].lower()
        for other, prefix in self.prefixes.items():
            if other == name:
                return
            if own.startswith(prefix.lower()) or prefix.lower().startswith(own):
                message = f"the prefix {quoted(self.prefixes[name])} overlaps {quoted(prefix)}, of the team {other}"
                hint = "one team could take the other's DAG ids; choose a prefix that neither begins the other"
                report.error(entry.values.get("prefix", entry.values["name"]), "prefix-overlap", message, hint)


def _over(base: Mapping, layer: Mapping) -> Mapping:
    result = merged(base.without(*(name for name in _REPLACED if name in layer.values)), layer)
    for name in layer.values.keys() & _ADDED_TO_DEFAULTS:
        own = layer.values[name]
        # The first connection rule that fits wins: the upper layer's, and within it those narrowed to some aliases.
        items = sorted(as_list(own), key=lambda item: not (isinstance(item, Mapping) and "aliases" in item.values))
        result.values[name] = Sequence(own.source, own.line, own.column, items + as_list(base.values.get(name)))
    return result


def _read_limits(team: Team, report: Report) -> None:
    """Turns each bound into the type of the key that it bounds."""
    for name, rules in team.data.get("limits", {}).items():
        schema = {**DAG_KEYS, **TASK_KEYS}[name]
        is_duration = name.startswith("schedule") or schema.get("format") == "duration"
        try:
            check_pattern(rules.get("pattern", ""))
            for bound in rules.keys() & {"min", "max"}:
                if is_duration:
                    rules[bound] = scalars.duration(str(rules[bound]))
                elif schema.get("type") != "integer" or (number := scalars.number(str(rules[bound]))) is None:
                    raise Problem("invalid-value", f"{quoted(name)} cannot have the {bound} {quoted(rules[bound])}")
                else:
                    rules[bound] = number
        except Problem as problem:
            problem.report(report, team.node.child("limits").child(name))
