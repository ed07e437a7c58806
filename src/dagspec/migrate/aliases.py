"""The alias for an operator's class, and a draft where the registry has none."""

from __future__ import annotations

import contextlib
import sys
import sysconfig
from datetime import timedelta
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any

from dagspec.migrate.old_dags import OldDag
from dagspec.migrate.parameters import common_name, is_dropped, operator_of, own_parameters
from dagspec.migrate.writer import as_yaml
from dagspec.project.alias import Alias
from dagspec.project.definitions import TASK_KEYS
from dagspec.project.registry import Registry

_TYPES: dict[type, dict[str, Any]] = {
    str: {"type": "string"},
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    list: {"type": "array"},
    dict: {"type": "object"},
    timedelta: {"format": "duration"},
}
_MOVED = {
    "airflow.sensors.external_task_sensor.ExternalTaskSensor": "airflow.sensors.external_task.ExternalTaskSensor",
    "airflow.operators.sensors.ExternalTaskSensor": "airflow.sensors.external_task.ExternalTaskSensor",
}


def alias_for(class_path: str, registry: Registry) -> Alias | None:
    alias = registry.standing_for(class_path)
    # Airflow's classes have moved about, but someone's own BashOperator is another class.
    is_same = alias and class_path in (alias.module, *alias.data.get("replaces", ()))
    return alias if is_same or class_path.startswith("airflow.") else None


def drafts(dags: list[OldDag], registry: Registry) -> dict[Path, str]:
    """An alias file for each class that has none."""
    used: dict[str, dict[str, Any]] = {}
    for task in (task for dag in dags for task in dag.tasks.values()):
        if class_path := operator_of(task):
            used.setdefault(class_path, {}).update(own_parameters(task))
    files: dict[Path, str] = {}
    drafted = set()
    for class_path, parameters in used.items():
        stem = class_path.rpartition(".")[2]
        if alias_for(class_path, registry) or (class_path.startswith("airflow.") and stem in drafted):
            continue
        names = (f"{stem}{number if number > 1 else ''}" for number in count(1))
        name = next(name for name in names if name not in registry and name not in drafted)
        drafted.add(name)
        text = _from_class(_MOVED.get(class_path, class_path), name) or _from_use(class_path, name, parameters)
        files[registry.folder / f"{name}.yaml"] = text
    return files


def _from_class(class_path: str, name: str) -> str | None:
    if not _is_installed(class_path):
        return None
    with contextlib.redirect_stdout(sys.stderr):  # Airflow logs there
        from dagspec.runtime.aliases.draft import draft_alias
        from dagspec.runtime.signature import UnusableClass, operator_class

        try:
            found = operator_class(class_path)
            current = f"{found.__module__}.{found.__name__}" if class_path.startswith("airflow.") else class_path
            return draft_alias(current, name) + (as_yaml({"replaces": [class_path]}) if current != class_path else "")
        except UnusableClass:
            return None


def _is_installed(class_path: str) -> bool:
    """Only a package that pip put here is imported: never a module that came with the files, or a program."""
    package, *rest = class_path.split(".")
    spec = None if "__main__" in (package, *rest) else find_spec(package)
    places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
    homes = [sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
    return bool(places) and (package == "airflow" or all(Path(place).parent in map(Path, homes) for place in places))


def _from_use(class_path: str, name: str, parameters: dict[str, Any]) -> str:
    properties = {
        common_name(key): _TYPES.get(timedelta if common_name(key) != key else type(value), {})
        for key, value in parameters.items()
        if common_name(key) not in TASK_KEYS and not is_dropped(key)
    }
    alias = {
        "name": name,
        "module": class_path,
        "runs_code": True,
        "schema": {"type": "object", "properties": properties},
    }
    return (
        "# A draft from the parameters that imported files used; the class itself was not read.\n"
        "# Make the class importable, remove runs_code if it runs no code of the analyst's choice,\n"
        "# then run `dagspec aliases verify`.\n"
    ) + as_yaml(alias)
