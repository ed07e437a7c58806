"""What Airflow's best-known parameters hold, for an alias whose schema leaves it unsaid."""

from __future__ import annotations

import re

from dagspec.project.definitions import TASK_KEYS
from dagspec.source.keys import Schema
from dagspec.source.typed import types_of

# The operators take no text for these; dag-factory reads execution_delta's, but only its first unit.
_FORMATS = {"execution_delta": "duration", "delta": "duration", "target_time": "time", "poke_interval": "seconds"}
_FORMATS |= {name: schema["format"] for name, schema in TASK_KEYS.items() if "format" in schema}
_MAPPINGS_OF_TEXT = ("env", "env_vars", "headers")
_SQL = re.compile(r"sql|query|statement")


def completed(target: str | None, schema: Schema) -> Schema:
    """The schema of the parameter that the operator calls `target`."""
    if target in _FORMATS or (target == "timeout" and not schema):
        return {"format": _FORMATS.get(target or "", "seconds"), **schema}
    is_loose = types_of(schema) in ([], ["object"]) and schema.get("additionalProperties", True) is True
    if target in _MAPPINGS_OF_TEXT and is_loose and not schema.keys() & {"properties", "anyOf", "oneOf"}:
        return {**schema, "additionalProperties": {"type": "string"}}
    return schema


def holds_sql(name: str) -> bool:
    return bool(_SQL.search(name))


def holds_shell(name: str) -> bool:
    return "command" in name or "script" in name.replace("description", "")


def usual_extension(name: str) -> str | None:
    return ".sql" if holds_sql(name) else ".sh" if name == "bash_command" else None
