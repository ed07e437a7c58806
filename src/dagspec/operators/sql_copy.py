"""Copies the result of a query from one database to another."""

from collections.abc import Sequence
from contextlib import closing
from importlib import import_module
from typing import Any

from airflow.providers.common.sql.operators.sql import BaseSQLOperator

from dagspec.operators.loading import load_rows, values_of

# PostgreSQL's ids of json, jsonb and interval, and of their arrays.
_ALTERED_BY_PARSING = (114, 3802, 1186, 199, 3807, 1187)


class SqlCopyOperator(BaseSQLOperator):
    """Unlike Airflow's GenericTransfer, leaves the destination as it was if any step fails."""

    conn_id_field = "destination_conn_id"
    template_fields = ("sql", "destination_table", "preoperator")

    def __init__(
        self,
        *,
        sql: str,
        destination_table: str,
        source_conn_id: str,
        destination_conn_id: str,
        columns: Sequence[str] = (),
        preoperator: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.sql = sql
        self.destination_table = destination_table
        self.source_conn_id = source_conn_id
        self.destination_conn_id = destination_conn_id
        self.columns = columns
        self.preoperator = preoperator

    def execute(self, context: Any) -> int:
        # The read ends before the write begins: on one database, each could wait for the other's lock.
        rows = self._read()
        count = load_rows(self.get_db_hook(), self.destination_table, self.columns, rows, self.preoperator)
        self.log.info("Copied %d rows to %s", count, self.destination_table)
        return count

    def _read(self) -> Sequence[Sequence[object]]:
        source = self.get_hook(self.source_conn_id)
        with closing(source.get_conn()) as connection:
            if source.conn_type == "postgres":
                _read_as_text(connection)
            with closing(connection.cursor()) as cursor:
                cursor.execute(self.sql)
                if cursor.description is None:
                    raise ValueError("`sql` must be a query: it returned no result")
                return [values_of(row) for row in cursor.fetchall()]


def _read_as_text(connection: Any) -> None:
    """Parsed, a JSON number would lose digits and a month would become 30 days. The hook uses either psycopg."""
    if hasattr(connection, "adapters"):
        for type_id in _ALTERED_BY_PARSING:
            connection.adapters.register_loader(type_id, import_module("psycopg.types.string").TextLoader)
    else:
        driver = import_module("psycopg2.extensions")
        driver.register_type(driver.new_type(_ALTERED_BY_PARSING, "AS_TEXT", lambda text, _: text), connection)
