"""Loads a CSV file from S3 into a table."""

import csv
import gzip
from collections.abc import Iterable, Iterator, Sequence
from io import TextIOWrapper
from tempfile import TemporaryFile
from typing import Any

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.common.sql.operators.sql import BaseSQLOperator

from dagspec.operators.loading import load_rows

_LONGEST_FIELD = 2**30


class S3CsvToSqlOperator(BaseSQLOperator):
    """Airflow's S3ToSqlOperator needs a Python function to parse the file, which YAML cannot supply."""

    conn_id_field = "sql_conn_id"
    template_fields = ("s3_bucket", "s3_key", "table", "preoperator")

    def __init__(
        self,
        *,
        s3_bucket: str,
        s3_key: str,
        table: str,
        aws_conn_id: str,
        sql_conn_id: str,
        column_list: Sequence[str] = (),
        header: bool = True,
        delimiter: str = ",",
        preoperator: Sequence[str] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.s3_bucket = s3_bucket
        self.s3_key = s3_key
        self.table = table
        self.aws_conn_id = aws_conn_id
        self.sql_conn_id = sql_conn_id
        self.column_list = column_list
        self.header = header
        self.delimiter = delimiter
        self.preoperator = preoperator

    def execute(self, context: Any) -> int:
        # Given a connection that does not exist, the hook would use the worker's own credentials.
        S3Hook.get_connection(self.aws_conn_id)
        with TemporaryFile() as download:
            S3Hook(aws_conn_id=self.aws_conn_id).get_conn().download_fileobj(self.s3_bucket, self.s3_key, download)
            download.seek(0)
            content = gzip.GzipFile(fileobj=download, mode="rb") if self.s3_key.endswith(".gz") else download
            records = self._records(TextIOWrapper(content, encoding="utf-8-sig", newline=""))
            names = next(records, None) if self.header else []
            if names is None:
                raise ValueError(f"{self.s3_key} is empty: it has no header line")
            rows = ([field or None for field in record] for record in records)
            count = load_rows(self.get_db_hook(), self.table, self.column_list or names, rows, self.preoperator)
        self.log.info("Loaded %d rows into %s", count, self.table)
        return count

    def _records(self, lines: Iterable[str]) -> Iterator[list[str]]:
        csv.field_size_limit(_LONGEST_FIELD)
        reader = csv.reader(lines, delimiter=self.delimiter, strict=True)
        width = len(self.column_list)
        for record in filter(None, reader):
            width = width or len(record)
            if len(record) != width:
                raise ValueError(f"{self.s3_key}, line {reader.line_num}: expected {width} fields, got {len(record)}")
            yield record
