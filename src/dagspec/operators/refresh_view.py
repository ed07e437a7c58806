"""Refreshes a materialized view."""

from typing import Any

from airflow.providers.common.sql.operators.sql import BaseSQLOperator

from dagspec.operators.identifiers import quote_table

_STANDARD = ("postgres", "redshift", "trino", "databricks")


class RefreshMaterializedViewOperator(BaseSQLOperator):
    """Picks the statement by the connection's type."""

    template_fields = ("view",)

    def __init__(self, *, view: str, concurrently: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.view = view
        self.concurrently = concurrently

    def execute(self, context: Any) -> None:
        hook = self.get_db_hook()
        hook.run(refresh_statement(self.view, hook.conn_type, self.concurrently), autocommit=True)


def refresh_statement(view: str, conn_type: str, concurrently: bool) -> str:
    name = quote_table(view, conn_type)
    if conn_type not in (*_STANDARD, "oracle"):
        raise ValueError(f"cannot refresh a view on a {conn_type} connection, only on {', '.join(_STANDARD)} or oracle")
    if concurrently and conn_type != "postgres":
        raise ValueError(f"`concurrently` needs a postgres connection, and this one is {conn_type}")
    if conn_type == "oracle":
        literal = name.replace("'", "''")
        return f"BEGIN DBMS_MVIEW.REFRESH('{literal}'); END;"
    return f"REFRESH MATERIALIZED VIEW {'CONCURRENTLY ' if concurrently else ''}{name}"
