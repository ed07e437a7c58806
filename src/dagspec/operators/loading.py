"""Rows from a cursor, and into a table, all or nothing."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

from airflow.providers.common.sql.hooks.sql import DbApiHook

from dagspec.operators.identifiers import quote_name, quote_table

_BATCH = 1000


def values_of(row: Any) -> Any:
    """A connection's extras can make each row a mapping."""
    return list(row.values()) if isinstance(row, dict) else row


@contextmanager
def transaction(hook: DbApiHook) -> Iterator[Any]:
    """Yields a cursor, whose work is committed only if the block ends well."""
    with closing(hook.get_conn()) as connection, closing(connection.cursor()) as cursor:
        if hook.supports_autocommit:
            hook.set_autocommit(connection, False)
        yield cursor
        connection.commit()


def load_rows(
    hook: DbApiHook,
    table: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    preoperator: Sequence[str],
) -> int:
    """Runs `preoperator`, inserts the rows and returns their number.

    The hook's own `insert_rows` commits as it goes, so a failure would leave half a load for the retry to repeat.
    """
    target = quote_table(table, hook.conn_type)
    if columns:
        target += f" ({', '.join(quote_name(column, hook.conn_type) for column in columns)})"
    if hook.placeholder == "%s":
        target = target.replace("%", "%%")

    count = 0
    remaining = iter(rows)
    with transaction(hook) as cursor:
        for statement in preoperator:
            cursor.execute(statement)
        while batch := [tuple(row) for row in islice(remaining, _BATCH)]:
            placeholders = ", ".join([hook.placeholder] * len(batch[0]))
            cursor.executemany(f"INSERT INTO {target} VALUES ({placeholders})", batch)
            count += len(batch)
    return count
