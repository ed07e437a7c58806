"""Moves rows between two tables of one database."""

from collections.abc import Sequence
from typing import Any

from airflow.providers.common.sql.operators.sql import BaseSQLOperator

from dagspec.operators.identifiers import quote_name, quote_table
from dagspec.operators.loading import transaction, values_of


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
        if self.where is not None and not self.where.strip():
            raise ValueError("`where` was rendered as empty text; leave it out to take every row")

        names = self.columns or hook.run(f"SELECT * FROM {source} WHERE 1 = 0", handler=_column_names)
        columns = ", ".join(quote_name(name, hook.conn_type) for name in names)
        where = f" WHERE {self.where}" if self.where else ""
        with transaction(hook) as cursor:
            if self.replace:
                self._delete(cursor, target + where, source + where)
            self._run(cursor, f"INSERT INTO {target} ({columns}) SELECT {columns} FROM {source}{where}")

    def _delete(self, cursor: Any, old_rows: str, new_rows: str) -> None:
        """Only counting shows that the source is a view of the target, or the target by another name."""

        def count() -> int:
            self._run(cursor, f"SELECT COUNT(*) FROM {new_rows}")
            return int(values_of(cursor.fetchall()[0])[0])

        before = count()
        self._run(cursor, f"DELETE FROM {old_rows}")
        if cursor.rowcount and count() < before:
            raise ValueError(f"{self.source} takes rows from {self.target}: `replace` would delete the rows to copy")

    def _run(self, cursor: Any, statement: str) -> None:
        self.log.info("Running: %s", statement)
        cursor.execute(statement)


def _column_names(cursor: Any) -> list[str]:
    return [column[0] for column in cursor.description]
