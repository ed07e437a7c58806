"""Changes one of the team's configs to what the run's conf says."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from airflow.providers.common.compat.sdk import AirflowFailException, BaseOperator

from dagspec.operators.team_configs import TeamConfigs, refusal, require_plain
from dagspec.project.writing import write_atomically
from dagspec.runtime.origin import origin_of
from dagspec.source.diagnostics import Problem, Report, quoted, suggest
from dagspec.source.nodes import Mapping, Node, Source
from dagspec.source.reader import parse
from dagspec.source.typed import convert


class WriteConfigOperator(BaseOperator):
    """Returns whether the file changed."""

    def __init__(
        self, *, config: str, keys: Sequence[str] = (), replace_with: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.config = config
        self.config_keys = keys
        self.replace_with = replace_with

    def execute(self, context: Any) -> bool:
        conf = dict(context["dag_run"].conf or {})
        if not conf:
            self.log.info("The run has no conf, so there is nothing to write")
            return False
        configs = TeamConfigs(origin_of(self.dag))
        with configs.changing(context):
            path = configs.inside(configs.file_of(self.config))
            old = path.read_bytes().decode(errors="replace") if path.exists() else ""
            if self.replace_with:
                changes = self._chosen(conf, [self.replace_with])
                new = _written(changes[self.replace_with], path) if changes else old
            else:
                new = self._merged(configs, conf, path) or old
            if new == old:
                self.log.info("%s needs no change", configs.label(path))
                return False
            configs.check({path: new})
            write_atomically(path, new)
        self.log.info("Changed the config:\n%s", configs.diff(path, old, new))
        return True

    def _chosen(self, conf: dict[str, Any], allowed: Sequence[str]) -> dict[str, Any]:
        for key in conf:
            if key not in allowed and key not in self.dag.params:
                raise AirflowFailException(f"this task cannot set {quoted(key)} of the conf; {suggest(key, allowed)}")
        chosen = {key: value for key, value in conf.items() if key in allowed}
        require_plain(chosen, "the run's conf")
        return chosen

    def _merged(self, configs: TeamConfigs, conf: dict[str, Any], path: Path) -> str | None:
        """The config with the conf's keys in place of its own. None if it says that already."""
        node, current = self._current(configs, path)
        changes = self._chosen(conf, self.config_keys or [*current] or [*conf])
        changes = {key: value for key, value in changes.items() if key not in current or not _same(current[key], value)}
        if not changes:
            return None
        return _written({**current, **changes}, path, _spliced(node, changes) if node else None)

    def _current(self, configs: TeamConfigs, path: Path) -> tuple[Mapping | None, dict[str, Any]]:
        """The team's file, or else the platform's default."""
        report = Report()
        try:
            node = configs.project.configs(configs.team).get(self.config, None, report)
        except Problem as problem:
            if problem.code == "missing-file":
                return None, {}
            raise AirflowFailException(problem.message) from None
        current = _value(node, report)
        if report.errors:
            raise refusal(f"{configs.label(path)} cannot be read", report.diagnostics)
        if not isinstance(node, Mapping):
            raise AirflowFailException(f'{configs.label(path)} has no keys to set; replace it, with "replace_with"')
        return node, current


def _written(value: Any, path: Path, spliced: str | None = None) -> str:
    """The most readable text that dagspec reads back as `value`."""
    if path.suffix.lower() != ".json":
        for text in filter(None, [spliced, _as_yaml(value)]):
            report = Report()
            if _same(_value(parse(Source(path.name, text), report), report), value) and not report.errors:
                return text
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _spliced(node: Mapping, changes: dict[str, Any]) -> str:
    """The file's text with only the changed keys written anew, so that the rest keeps its comments."""
    lines = node.source.text.rstrip("\n").split("\n")
    starts = sorted((key.line, key.text) for key in node.keys.values())

    def parts() -> Iterator[str]:
        yield from lines[: starts[0][0]] if starts else ()
        for (start, key), (end, _) in zip(starts, [*starts[1:], (len(lines), "")], strict=False):
            if key in changes:
                yield _as_yaml({key: changes[key]}).removesuffix("\n")
                # Comments at the margin after the value are about the next key.
                start = max((n for n in range(start, end) if re.match(r"[^#]", lines[n])), default=start) + 1
            yield from lines[start:end]
        yield from (_as_yaml({key: changes[key]}).removesuffix("\n") for key in changes if key not in node.keys)

    return "\n".join(parts()) + "\n"


def _as_yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=120)


def _value(node: Node | None, report: Report) -> Any:
    return convert(node, {}, report, "the config") if node else None


def _same(one: Any, other: Any) -> bool:
    # To Python, true equals 1.
    return json.dumps(one) == json.dumps(other)
