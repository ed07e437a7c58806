"""Writes rows to a table, all or nothing."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice

from airflow.providers.common.sql.hooks.sql import DbApiHook

from dagspec.operators.identifiers import quote_name, quote_table

_BATCH = 1000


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
    with closing(hook.get_conn()) as connection, closing(connection.cursor()) as cursor:
        if hook.supports_autocommit:
            hook.set_autocommit(connection, False)
        for statement in preoperator:
            cursor.execute(statement)
        while batch := [tuple(row) for row in islice(remaining, _BATCH)]:
            placeholders = ", ".join([hook.placeholder] * len(batch[0]))
            cursor.executemany(f"INSERT INTO {target} VALUES ({placeholders})", batch)
            count += len(batch)
        connection.commit()
    return count
