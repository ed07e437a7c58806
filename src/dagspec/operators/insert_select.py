"""Moves rows between two tables of one database."""

from collections.abc import Sequence
from typing import Any

from airflow.providers.common.sql.operators.sql import BaseSQLOperator

from dagspec.operators.identifiers import quote_name, quote_table


class InsertSelectOperator(BaseSQLOperator):
    """Runs INSERT ... SELECT, matching columns by name, in one transaction."""

    template_fields = ("source", "target", "where")

    def __init__(
        self,
        *,
        source: str,
        target: str,
        columns: Sequence[str] = (),
        where: str | None = None,
        replace: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.source = source
        self.target = target
        self.columns = columns
        self.where = where
        self.replace = replace

    def execute(self, context: Any) -> None:
        hook = self.get_db_hook()
        source, target = quote_table(self.source, hook.conn_type), quote_table(self.target, hook.conn_type)
        if self.replace and source == target:
            raise ValueError(f"source and target are both {self.target}: `replace` would delete the rows to copy")
        if self.where is not None and not self.where.strip():
            raise ValueError("`where` was rendered as empty text; leave it out to take every row")

        names = self.columns or hook.run(f"SELECT * FROM {source} WHERE 1 = 0", handler=_column_names)
        columns = ", ".join(quote_name(name, hook.conn_type) for name in names)
        where = f" WHERE {self.where}" if self.where else ""
        delete = [f"DELETE FROM {target}{where}"] if self.replace else []
        hook.run([*delete, f"INSERT INTO {target} ({columns}) SELECT {columns} FROM {source}{where}"], autocommit=False)


def _column_names(cursor: Any) -> list[str]:
    return [column[0] for column in cursor.description]
