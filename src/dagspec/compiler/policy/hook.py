"""The platform team's Python function, which may change or refuse a DAG."""

from __future__ import annotations

from copy import deepcopy
from importlib import import_module
from typing import Any

from dagspec.compiler.context import Context
from dagspec.compiler.model import Dag, Origin, Task, Values
from dagspec.source.nodes import Node


class Refused(Exception):
    """Raised by a hook to refuse a DAG. The error points at `task`, if given."""

    def __init__(self, reason: str, task: Task | None = None) -> None:
        super().__init__(reason)
        self.task = task


def run_hook(dag: Dag, context: Context) -> None:
    path, at = context.team.data["hook"], context.team.node.values["hook"]
    before = {id(values): _detach(values) for values in (dag.settings, *(task.params for task in dag.tasks.values()))}
    module, _, function = path.rpartition(".")
    context.project.make_importable()
    try:
        getattr(import_module(module), function)(dag)
    except Refused as refused:
        context.report.error(
            refused.task.node if refused.task else dag.node, "refused", str(refused), f"refused by {path}"
        )
    except (Exception, SystemExit) as error:
        context.report.error(at, "hook-failed", f"the hook failed on {dag.id}: {type(error).__name__}: {error}")

    for values in (dag.settings, *(task.params for task in dag.tasks.values())):
        _note_changes(values, before.get(id(values), {}), at)
    for task in dag.tasks.values():
        if unknown := [name for name in task.upstream if name not in dag.tasks]:
            context.report.error(at, "hook-failed", f"the hook left {task.id} waiting for {unknown[0]}, which is gone")


def _detach(values: Values) -> dict[str, Any]:
    """Gives `values` copies, since defaults are shared among DAGs. Returns the originals."""
    originals = dict(values)
    values.update(deepcopy(originals))
    return originals


def _note_changes(values: Values, before: dict[str, Any], hook: Node) -> None:
    for name, value in values.items():
        if name not in before or before[name] != value:
            values.origins[name] = Origin("hook", hook)
