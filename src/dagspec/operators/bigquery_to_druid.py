"""Publishes a BigQuery table as a Druid datasource."""

import json
import uuid
from typing import Any

from airflow.providers.apache.druid.hooks.druid import DruidHook
from airflow.providers.common.compat.sdk import BaseOperator
from airflow.providers.google.cloud.hooks.bigquery import BigQueryHook
from airflow.providers.google.cloud.hooks.gcs import GCSHook

from dagspec.operators.bigquery_query import table_reference

_DRUID_TYPES = {"INTEGER": "long", "FLOAT": "double", "NUMERIC": "double", "BIGNUMERIC": "double", "RECORD": "json"}
_TIME_TYPES = ("DATE", "DATETIME", "TIMESTAMP")


class BigQueryToDruidOperator(BaseOperator):
    """Exports the table to Cloud Storage, has Druid ingest the files, and deletes them."""

    template_fields = ("table", "druid_destination_table")

    def __init__(
        self,
        *,
        table: str,
        druid_destination_table: str,
        gcp_conn_id: str,
        druid_ingest_conn_id: str,
        date_column: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.table = table
        self.druid_destination_table = druid_destination_table
        self.gcp_conn_id = gcp_conn_id
        self.druid_ingest_conn_id = druid_ingest_conn_id
        self.date_column = date_column

    def execute(self, context: Any) -> None:
        druid = DruidHook(druid_ingest_conn_id=self.druid_ingest_conn_id)
        bucket = druid.conn.extra_dejson.get("staging_bucket")
        if not bucket:
            raise ValueError(f'connection {self.druid_ingest_conn_id} needs a "staging_bucket" among its extras')
        # A folder for each attempt, so that Druid never reads files that an earlier one left.
        folder = f"dagspec/{self.dag_id}/{uuid.uuid4().hex}/"

        bigquery = BigQueryHook(gcp_conn_id=self.gcp_conn_id, use_legacy_sql=False)
        source = table_reference(bigquery, self.table)
        table = bigquery.get_client(project_id=bigquery.project_id).get_table(".".join(source.values()))
        spec = self._ingestion_spec(table.schema, f"gs://{bucket}/{folder}")
        extract = {
            "sourceTable": source,
            "destinationUris": [f"gs://{bucket}/{folder}part-*.json.gz"],
            "destinationFormat": "NEWLINE_DELIMITED_JSON",
            "compression": "GZIP",
        }
        try:
            bigquery.insert_job(
                configuration={"extract": extract}, project_id=bigquery.project_id, location=table.location
            )
            druid.submit_indexing_job(json.dumps(spec))
        finally:
            storage = GCSHook(gcp_conn_id=self.gcp_conn_id)
            for name in storage.list(bucket, prefix=folder):
                storage.delete(bucket, name)

    def _ingestion_spec(self, fields: list[Any], folder: str) -> dict[str, Any]:
        granularity: dict[str, Any] = {"segmentGranularity": "day", "queryGranularity": "none", "rollup": False}
        if self.date_column is None:
            # Druid needs a time. With every row on one day, replacing that day replaces the datasource.
            timestamp = {"column": "__no_time", "missingValue": "1970-01-01T00:00:00Z"}
            granularity["intervals"] = ["1970-01-01/1970-01-02"]
        else:
            times = [field.name for field in fields if field.field_type in _TIME_TYPES and field.mode != "REPEATED"]
            if self.date_column not in times:
                choices = ", ".join(times) or "none"
                raise ValueError(f"{self.table} has no date or time column {self.date_column!r}; it has: {choices}")
            timestamp = {"column": self.date_column, "format": "auto"}
        dimensions = [_dimension(field) for field in fields if field.name != self.date_column]
        return {
            "type": "index_parallel",
            "spec": {
                "dataSchema": {
                    "dataSource": self.druid_destination_table,
                    "timestampSpec": timestamp,
                    "dimensionsSpec": {"dimensions": dimensions},
                    "granularitySpec": granularity,
                },
                "ioConfig": {
                    "type": "index_parallel",
                    "inputSource": {"type": "google", "prefixes": [folder]},
                    "inputFormat": {"type": "json"},
                    "appendToExisting": False,
                    "dropExisting": self.date_column is None,
                },
                # By default Druid drops the rows that it cannot parse, and reports success.
                "tuningConfig": {"type": "index_parallel", "maxParseExceptions": 0},
            },
        }


def _dimension(field: Any) -> dict[str, str]:
    kind = "auto" if field.mode == "REPEATED" else _DRUID_TYPES.get(field.field_type, "string")
    return {"type": kind, "name": field.name}
