"""Turns a query into a list that `for_each` can map over."""

from typing import Any

from airflow.providers.common.sql.operators.sql import BaseSQLOperator

from dagspec.operators.loading import values_of


class SqlListOperator(BaseSQLOperator):
    """Returns the query's first column."""

    template_fields = ("sql", "parameters")

    def __init__(self, *, sql: str, parameters: dict[str, Any] | list[Any] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sql = sql
        self.parameters = parameters

    def execute(self, context: Any) -> list[object]:
        rows = self.get_db_hook().get_records(self.sql, self.parameters)
        if rows is None:
            raise ValueError("`sql` must be a query: it returned no result")
        return [_plain(values_of(row)[0]) for row in rows]


def _plain(value: object) -> object:
    """Dates, decimals and the like become text, since each Airflow version stores them differently in XCom."""
    return value if isinstance(value, str | int | float | list | dict | None) else str(value)
