"""`params`: values that a manual run can change."""

from __future__ import annotations

from typing import Any
from zoneinfo import ZoneInfo

from dagspec.compiler.model import Dag
from dagspec.project.definitions import RUN_PARAM
from dagspec.project.schemas import check_pattern
from dagspec.source import scalars
from dagspec.source.diagnostics import Problem, Report, quoted
from dagspec.source.keys import respelled
from dagspec.source.nodes import Mapping, Node
from dagspec.source.typed import convert, types_of


class TypedParam(dict[str, Any]):
    """The keywords of an Airflow Param, as opposed to a plain mapping that is a param's value."""


def read_run_params(dag: Dag, report: Report) -> None:
    params, origin = dag.settings.get("params"), dag.settings.origins.get("params")
    if not params or not origin or not isinstance(origin.node, Mapping):
        return
    for key, node in origin.node.pairs():
        if isinstance(node, Mapping) and {name.lower() for name in node.values} & {"default", "type", "enum"}:
            try:
                params[key.text] = _typed(key.text, respelled(node, RUN_PARAM["properties"], report), dag, report)
            except Problem as problem:
                problem.report(report, node)


def _typed(name: str, node: Mapping, dag: Dag, report: Report) -> TypedParam:
    errors = report.errors
    param = TypedParam(convert(node, RUN_PARAM, report, f"the param {quoted(name)}"))
    if report.errors != errors:
        return param
    check_pattern(param.get("pattern", ""))
    rules = {keyword: rule for keyword, rule in param.items() if keyword not in ("format", "default", "enum")}
    if "enum" in param:
        param["enum"] = rules["enum"] = convert(
            node.values["enum"], {"type": "array", "items": rules}, report, '"enum"'
        )
    if "default" in node.values and report.errors == errors:
        param["default"] = _default(node.values["default"], rules, param.get("format"), dag, report)
    elif dag.schedule.is_timed or dag.schedule.assets:
        raise Problem("missing-key", f'the param {quoted(name)} needs a "default", since the DAG has a schedule')
    return param


def _default(node: Node, rules: dict[str, Any], form: str | None, dag: Dag, report: Report) -> Any:
    value = convert(node, rules, report, "the default")
    if form in ("date", "date-time") and value is not None and "integer" not in types_of(rules):
        moment = scalars.date_time(str(value))
        moment = moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(dag.schedule.zone))
        return moment.date().isoformat() if form == "date" else moment.isoformat()
    return value
