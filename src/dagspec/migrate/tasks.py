"""One old task as an entry of `tasks`."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

from dagspec.compiler.files import names_a_file
from dagspec.migrate import assets
from dagspec.migrate.copies import Copies
from dagspec.migrate.notes import Lost, shown
from dagspec.migrate.old_dags import OldDag
from dagspec.migrate.old_values import VARIABLE, as_mapping, plain, relative_time
from dagspec.migrate.parameters import as_alias_has, common_name, is_dropped, old_defaults, operator_of, own_parameters
from dagspec.migrate.schedule import DATE_KEYS
from dagspec.migrate.templates import escaped
from dagspec.project.alias import Alias
from dagspec.project.definitions import DAG_KEYS, POLICY_TASK_KEYS, TASK_KEYS
from dagspec.source import limits
from dagspec.source.typed import RENAMED_TRIGGER_RULES

_OUTPUT = re.compile(r"(?P<task>[\w.-]+)\.output|XcomArg\((?P<argument>[\w.-]+)\)")
_PASSED_ON = re.compile(r"""\+(?P<task>\w+)(?P<key>\[['"][^'"{}]+['"]\])?""")
_CALLABLE_KEYS = ("python_callable", "python_callable_name", "python_callable_file")


class Reference(str):
    """A `${{ }}` of ours, where the old text's are escaped."""


@dataclass
class Tasks:
    dag: OldDag
    ids: dict[str, str]  # the new full id for each old name
    alias_for: Callable[[str], Alias | None]
    copies: Copies

    def __post_init__(self) -> None:
        self.notes = self.dag.notes
        self.used_defaults: set[str] = set()

    def common(self, default_args: dict[str, Any], where: str) -> dict[str, Any]:
        """Of some default_args, those that every task takes. The others go to the tasks that take them."""
        found = {}
        for name, value in default_args.items():
            if common_name(name) in TASK_KEYS and value is not None:
                with self.notes.carrying(f"{where}.{name}", value):
                    found[common_name(name)] = self._value(common_name(name), value, None)
        return found

    def report_unused(self, default_args: dict[str, Any], where: str) -> None:
        for name, value in default_args.items():
            if name in self.used_defaults or common_name(name) in TASK_KEYS or value is None:
                continue
            if name.endswith("conn_id"):
                self.notes.dropped(f"{where}.{name} ({shown(value)}): no task takes it")
            elif common_name(name) in DAG_KEYS and name not in DATE_KEYS:
                self.notes.dropped(f"{where}.{name} ({shown(value)}): it had no effect in default_args")
            else:
                self.leave_out(f"{where}.{name}", name, value, "none of this DAG's aliases takes it")

    def leave_out(self, what: str, name: str, value: Any, otherwise: str) -> None:
        if reason := is_dropped(name):
            self.notes.dropped(f"{what} ({shown(value)}): {reason}")
        else:
            reason = "only teams.yaml may set it" if name in POLICY_TASK_KEYS else otherwise
            self.notes.todo(f"{what} ({shown(value)}) was not carried over: {reason}")

    def entry(self, name: str, task: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
        task_id, class_path = self.ids[name], operator_of(task)
        alias = self.alias_for(class_path) if class_path else None
        if not alias:
            self.notes.todo(f"{task_id} ({shown(task)}) was not carried over: no alias stands for it")
            return {"operator": shown(task.get("operator") or task.get("decorator"))}
        if str(task.get("task_id", name)) != name:
            self.notes.dropped(f"{task_id}.task_id ({shown(task['task_id'])}): dag-factory used the key as the id too")

        own, loop = own_parameters(task), dict[str, Any]()
        if task.get("expand"):
            with self.notes.carrying(f"{task_id}.expand", task["expand"]):
                loop, references = self._loop(task_id, as_mapping(task["expand"], "it"), alias)
                own |= references
        if "decorator" in task:
            own = self._as_python_operator(task_id, own)
        if "python_callable_file" in own and "python_callable_name" in own:
            file, function = str(own.pop("python_callable_file")), str(own.pop("python_callable_name"))
            with self.notes.carrying(f"{task_id}.python_callable_file", file):
                own["python_callable"] = own.get("python_callable") or self.copies.function(file, function)
        elif re.fullmatch(r"\w+(\.\w+)+", dotted := str(own.get("python_callable"))):
            *module, function = dotted.split(".")
            with suppress(Lost):  # then it is an installed package's
                own["python_callable"] = self.copies.function("/".join(module) + ".py", function)

        given = self._inherited(task_id, defaults, alias) | self._own(task_id, own, defaults, alias)
        given |= old_defaults(alias, given)
        if "mode" in alias.defaults.values and "mode" not in given:
            self.notes.changed(f"{task_id} waits in the alias's mode, {alias.defaults.text('mode')}")
        return {"operator": alias.name, **loop, **given}

    def _inherited(self, task_id: str, defaults: dict[str, Any], alias: Alias) -> dict[str, Any]:
        found = {}
        for key, written in defaults.items():
            for name, _, value in as_alias_has(key, written, alias):
                if name in alias.parameters and name not in TASK_KEYS and key not in DATE_KEYS and value is not None:
                    self.used_defaults.add(key)
                    with self.notes.carrying(f"{task_id}.{key}", value):
                        found[name] = self._value(name, value, alias)
        return found

    def _own(self, task_id: str, own: dict[str, Any], defaults: dict[str, Any], alias: Alias) -> dict[str, Any]:
        found = {}
        for name, old, value in (part for key, written in own.items() for part in as_alias_has(key, written, alias)):
            if not name and old.endswith("conn_id") and len(alias.connections) == 1:
                name = alias.connections[0]
            if value is None and old not in map(common_name, defaults):
                continue  # the same as leaving it out
            if not name:
                self.leave_out(f"{task_id}.{old}", old, value, f"{alias.name} has no such parameter")
                continue
            with self.notes.carrying(f"{task_id}.{old}", value):
                found[name] = self._value(name, value, alias)
        return found

    def _value(self, name: str, value: Any, alias: Alias | None) -> Any:
        if name in ("outlets", "inlets") and not isinstance(value, Reference):
            value = assets.uris(value or [], self.dag)
        elif name == "execution_delta" and isinstance(value, str):
            value = relative_time(value)
        elif name == "trigger_rule":
            value = RENAMED_TRIGGER_RULES.get(str(value), value)
        return self.texts(name, plain(value), alias.file_extension(name) if alias else None)

    def texts(self, name: str, value: Any, extension: str | None = None) -> Any:
        if isinstance(value, dict):
            return {key: self.texts(name, inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.texts(name, item, extension) for item in value]
        if not isinstance(value, str) or isinstance(value, Reference):
            return value
        if name == "doc_md":
            return escaped(value)
        if value == value.strip() and names_a_file(value, extension):
            return self.copies.template(value)
        for variable in VARIABLE.findall(value):
            said = f"dag-factory replaced {variable} in {name} if the server had it set"
            if name == "bash_command":
                self.notes.changed(f"{said}; now the shell does")
            else:
                self.notes.todo(f"{said}; give its value with --env, or use ${{{{ vars.x }}}}")
        return self.copies.text(value)

    def _loop(self, task_id: str, expand: dict[str, Any], alias: Alias) -> tuple[dict[str, Any], dict[str, Any]]:
        """`for_each`, and the parameters that take the item."""
        if all(isinstance(values, list) for values in expand.values()):
            if math.prod(map(len, expand.values())) > limits.TASKS:
                raise Lost(f"a DAG can have {limits.TASKS:,} tasks")
            items = [dict(zip(expand, values, strict=True)) for values in product(*plain(list(expand.values())))]
            self.notes.changed(f"the mapped task {task_id} is now {len(items)} tasks, numbered from {task_id}_0")
            numbered = [
                {
                    "id": number,
                    "of": {key: self.texts(key, value, alias.file_extension(key)) for key, value in item.items()},
                }
                for number, item in enumerate(items)
            ]
            return {"for_each": numbered}, {key: Reference(f"${{{{ item.of.{key} }}}}") for key in expand}
        if len(expand) == 1:
            [(key, source)] = expand.items()
            if match := _PASSED_ON.fullmatch(str(source)) or _OUTPUT.fullmatch(str(source)):
                return {"for_each": self._output(match)}, {key: Reference("${{ item }}")}
        raise Lost("for_each takes fixed lists, or the output of one task")

    def _as_python_operator(self, task_id: str, own: dict[str, Any]) -> dict[str, Any]:
        """Any key that is not the decorator's is an argument of the function."""
        if own.pop("multiple_outputs", None):
            self.notes.changed(f"{task_id} keeps its result as one XCom, not one for each key")
        kept, arguments = {}, {}
        for name, value in own.items():
            if name in _CALLABLE_KEYS or common_name(name) in TASK_KEYS | POLICY_TASK_KEYS or is_dropped(name):
                kept[name] = value
            else:
                match = _PASSED_ON.fullmatch(value) if isinstance(value, str) else None
                arguments[name] = self._output(match) if match else value
        return kept | ({"op_kwargs": arguments} if arguments else {})

    def _output(self, match: re.Match[str]) -> Reference:
        name, key = match["task"] or match["argument"], match.groupdict().get("key") or ""
        return Reference(f"${{{{ tasks.{self.ids.get(name, name)}.output{key} }}}}")
