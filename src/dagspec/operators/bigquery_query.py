"""Runs a BigQuery query, optionally into a table."""

from typing import Any

from airflow.providers.google.cloud.hooks.bigquery import BigQueryHook
from airflow.providers.google.cloud.operators.bigquery import BigQueryInsertJobOperator

# BigQuery refuses these on a script or on DML, which have no destination.
_ONLY_WITH_DESTINATION = ("createDisposition", "writeDisposition")


class BigQueryQueryOperator(BigQueryInsertJobOperator):
    """Adds what a mapping cannot: splitting `dataset.table`, once rendered, into the parts that the API takes."""

    template_fields = (*BigQueryInsertJobOperator.template_fields, "destination_dataset_table")
    template_ext = ()

    def __init__(self, *, destination_dataset_table: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.destination_dataset_table = destination_dataset_table

    def execute(self, context: Any) -> Any:
        query = dict(self.configuration["query"])
        if self.destination_dataset_table is None:
            query = {key: value for key, value in query.items() if key not in _ONLY_WITH_DESTINATION}
        else:
            hook = BigQueryHook(gcp_conn_id=self.gcp_conn_id, use_legacy_sql=False)
            query["destinationTable"] = table_reference(hook, self.destination_dataset_table)
        self.configuration: dict[str, Any] = {**self.configuration, "query": query}
        return super().execute(context)


def table_reference(hook: BigQueryHook, table: str) -> dict[str, str]:
    """The API's form of `[project.]dataset.table`; the project defaults to the connection's."""
    parts = hook.split_tablename(table, default_project_id=hook.project_id)
    return dict(zip(("projectId", "datasetId", "tableId"), parts, strict=True))
