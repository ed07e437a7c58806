"""One alias, as the compiler uses it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dagspec.project.definitions import TASK_KEYS, TASK_SHAPE
from dagspec.source.keys import Schema
from dagspec.source.nodes import Mapping

_CONNECTION: Schema = {"type": "string", "minLength": 1, "description": "A connection. The team's policy sets it."}
_DAG_PARAMETERS = {"trigger_dag_id": "trigger", "external_dag_id": "wait"}


def plain_name(name: str) -> str:
    return name.replace("_", "").lower()


@dataclass(eq=False)
class Alias:
    node: Mapping  # the file, with what it extends and its matching variants merged in
    data: dict[str, Any]  # the same, as values
    schema: Schema

    @property
    def name(self) -> str:
        return str(self.data["name"])

    @property
    def module(self) -> str:
        return str(self.data.get("module", ""))

    @property
    def is_recipe(self) -> bool:
        return "module" not in self.data

    @property
    def is_open(self) -> bool:
        return self.schema.get("additionalProperties", False) is not False

    @cached_property
    def defaults(self) -> Mapping:
        """`default_params`, over any `default` in a recipe's schema."""
        defaults = Mapping.empty(self.node)
        for key, described in self.node.child("schema").child("properties").pairs():
            if self.is_recipe and isinstance(described, Mapping) and "default" in described.values:
                defaults.put(key, described.values["default"])
        for key, value in self.node.child("default_params").pairs():
            defaults.put(key, value)
        return defaults

    @cached_property
    def connections(self) -> list[str]:
        named = [*self.schema.get("properties", ()), *self.defaults.values, *self.data.get("map", ())]
        found = [name for name in named if name.endswith("conn_id") or (self.target(name) or "").endswith("conn_id")]
        return list(dict.fromkeys([*self.data.get("connections", ()), *found]))

    @cached_property
    def parameters(self) -> dict[str, Schema]:
        """What an analyst may write for this alias in particular."""
        own = {**dict.fromkeys(self.connections, _CONNECTION), **self.schema.get("properties", {})}
        # dag-factory would read this one's text itself, and only its first unit.
        own |= {name: {**own[name], "format": "duration"} for name in own if self.target(name) == "execution_delta"}
        return {name: schema for name, schema in own.items() if name not in self.data.get("from_policy", ())}

    @cached_property
    def settable(self) -> dict[str, Schema]:
        return {**TASK_KEYS, **self.parameters}

    @cached_property
    def task_keys(self) -> dict[str, Schema]:
        return {**self.settable, **TASK_SHAPE}

    @cached_property
    def dag_parameters(self) -> dict[str, str]:
        """Parameters that name a DAG, each with what the task does to it."""
        names = [*_DAG_PARAMETERS, *self.data.get("map", ())]
        return {name: _DAG_PARAMETERS[target] for name in names if (target := self.target(name)) in _DAG_PARAMETERS}

    @cached_property
    def branch_parameters(self) -> list[str]:
        """Parameters that name tasks."""
        return [
            name
            for name, schema in self.parameters.items()
            if "task-id" in (schema.get("format"), schema.get("items", {}).get("format"))
        ]

    def target(self, name: str) -> str | None:
        """The operator's name for a parameter; dots nest. None if it is dropped."""
        target: str | None = self.data.get("map", {}).get(name, name)
        return target

    def renders(self, name: str) -> bool | None:
        """Whether Airflow renders Jinja in a parameter. None if the alias does not say."""
        if name in TASK_KEYS and name not in self.parameters:
            return False
        return name in self.data["templated"] if "templated" in self.data else None

    def file_extension(self, name: str) -> str | None:
        extension: str | None = self.data["files"].get(name) if "files" in self.data else ".sql"
        return extension if name in self.parameters or name not in TASK_KEYS else None
