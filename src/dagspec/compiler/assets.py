"""The names of assets."""

from __future__ import annotations

import re

from dagspec.compiler.context import Context
from dagspec.compiler.model import Dag
from dagspec.source.diagnostics import Problem, quoted

# Providers refuse any other form for these schemes, when the DAG loads.
_FORMS = {
    **dict.fromkeys(("postgres", "postgresql", "mssql", "redshift"), "host:port/database/schema/table"),
    **dict.fromkeys(("mysql", "mariadb"), "host:port/database/table"),
    "trino": "host:port/catalog/schema/table",
    "bigquery": "project/dataset/table",
}


def check_assets(dag: Dag, context: Context) -> None:
    named = [(uri, dag.settings.origins["schedule"].node, False) for uri in dag.schedule.assets]
    for task in dag.tasks.values():
        for name in ("outlets", "inlets"):
            named += [(uri, task.params.origins[name].node, name == "outlets") for uri in task.params.get(name) or ()]
    for uri, node, is_written in named:
        try:
            _check_form(uri)
            if is_written and (owner := context.project.teams.owner_of(uri)) not in (None, dag.team.name):
                raise Problem("foreign-asset", f"the asset {quoted(uri)} has the prefix of the team {owner}")
        except Problem as problem:
            problem.report(context.report, node)


def _check_form(uri: str) -> None:
    match = re.fullmatch(
        r"(?:([a-z][a-z0-9+.-]*)://(?=[\w/])([\w.-]*(?::\d{1,4})?)(?=/|$))?[\w./=*+-]*", uri, re.ASCII | re.I
    )
    scheme = ((match and match[1]) or "").lower()
    if not match or uri in ("self", "context") or scheme == "airflow" or (scheme not in ("", "file") and not match[2]):
        hint = "write a name like orders or a URI like s3://bucket/orders, in Latin letters with no spaces"
        raise Problem("invalid-value", f"{quoted(uri)} cannot be the name of an asset", hint)
    if scheme in _FORMS and len([part for part in uri.split("/") if part]) != _FORMS[scheme].count("/") + 2:
        raise Problem("invalid-value", f"{quoted(uri)} is not a whole address", f"write {scheme}://{_FORMS[scheme]}")
