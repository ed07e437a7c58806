"""Quotes the names of tables and columns, so that no name can be read as SQL."""

import re

_QUOTES = {"mssql": ("[", "]"), **dict.fromkeys(("mysql", "databricks", "hiveserver2", "gcpbigquery"), ("`", "`"))}
# These store an unquoted name in capitals, so a quoted `sales` would miss the table created as sales.
_FOLDS_TO_UPPER = {"oracle", "snowflake"}
_PART = r'"(?:[^"]|"")+"|[^".][^.]*'


def quote_name(name: str, conn_type: str) -> str:
    """One name, exactly as written, for the database behind a connection of this type."""
    # Some databases end a name at a NUL, or let a backslash escape the closing quote.
    if not name or "\0" in name or "\\" in name:
        raise ValueError(f"{name!r} cannot be the name of a table or column")
    if conn_type in _FOLDS_TO_UPPER and re.fullmatch(r"[a-z_][a-z0-9_$]*", name):
        name = name.upper()
    opening, closing = _QUOTES.get(conn_type, ('"', '"'))
    return opening + name.replace(closing, closing * 2) + closing


def quote_table(table: str, conn_type: str) -> str:
    """A dotted name such as `dwh.sales`. A part that holds a dot is written in double quotes."""
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}", table):
        raise ValueError(f"{table!r} is not a table's name: write table, schema.table or database.schema.table")
    parts = (part[1:-1].replace('""', '"') if part[0] == '"' else part for part in re.findall(_PART, table))
    return ".".join(quote_name(part, conn_type) for part in parts)
