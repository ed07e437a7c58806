"""Short YAML DAGs, governed by an alias registry and team policy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dagspec.compiler.policy.hook import Refused
    from dagspec.runtime.importer import Importer
    from dagspec.runtime.loader import load
    from dagspec.runtime.monitor import monitor

__all__ = ["Importer", "Refused", "load", "monitor"]

_MODULES = {
    "Importer": "dagspec.runtime.importer",
    "Refused": "dagspec.compiler.policy.hook",
    "load": "dagspec.runtime.loader",
    "monitor": "dagspec.runtime.monitor",
}


def __getattr__(name: str) -> Any:
    # On first use, so that the command line never pays for importing Airflow.
    if name not in _MODULES:
        raise AttributeError(f"module 'dagspec' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
