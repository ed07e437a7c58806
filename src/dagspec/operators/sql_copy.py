"""Copies the result of a query from one database to another."""

import json
from collections.abc import Sequence
from typing import Any

from airflow.providers.common.sql.operators.sql import BaseSQLOperator

from dagspec.operators.loading import load_rows

_POSTGRES_JSON_TYPES = (114, 3802)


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
        source = self.get_hook(self.source_conn_id)
        rows = source.get_records(self.sql)
        if rows is None:
            raise ValueError("`sql` must be a query: it returned no result")
        if source.conn_type == "postgres":
            is_json = [column[1] in _POSTGRES_JSON_TYPES for column in source.last_description]
            rows = (_with_json_as_text(row, is_json) for row in rows)
        count = load_rows(self.get_db_hook(), self.destination_table, self.columns, rows, self.preoperator)
        self.log.info("Copied %d rows to %s", count, self.destination_table)
        return count


def _with_json_as_text(row: Sequence[object], is_json: Sequence[bool]) -> list[object]:
    """The driver parses JSON as it reads, and cannot write back what it parsed."""
    return [
        json.dumps(value, ensure_ascii=False) if parsed and value is not None else value
        for value, parsed in zip(row, is_json, strict=True)
    ]
