"""The S3, Cloud Storage, BigQuery and Druid aliases: real clients, and stand-ins on loopback."""

import gzip
from types import SimpleNamespace

import boto3
import pytest
from moto.server import ThreadedMotoServer

from scripts.processes import free_port
from tests.support.catalogue import OLDEST_AND_NEWEST, catalogue_project, states
from tests.support.google_druid import PROJECT, google_and_druid
from tests.support.runs import Trigger, run_dags
from tests.support.servers import postgres

GOOGLE = """
tasks:
  revenue:
    operator: BigQueryOperator
    sql: revenue.sql
    destination_dataset_table: finance.revenue
  publish:
    operator: BigQueryTableToOLAPOperator
    table: finance.revenue
    druid_destination_table: revenue
    dependencies: [revenue]

  partition:
    operator: BigQueryOperator
    sql: select 2
    destination_dataset_table: other.finance.daily$20260201
    write_disposition: WRITE_APPEND
    time_partitioning: {type: DAY, field: day}
    cluster_fields: region
    schema_update_options: ALLOW_FIELD_ADDITION
    maximum_bytes_billed: 1000000
    priority: BATCH
    labels: {team: t}
    location: EU
  dml: {operator: BigQueryOperator, sql: delete from finance.old where true}
  bad_query: {operator: BigQueryOperator, sql: select * from no_such_table}

  by_day:
    {operator: BigQueryTableToOLAPOperator, table: finance.revenue, druid_destination_table: daily, date_column: day}
  bad_column:
    {operator: BigQueryTableToOLAPOperator, table: finance.revenue, druid_destination_table: x, date_column: region}
  bad_ingestion: {operator: BigQueryTableToOLAPOperator, table: finance.revenue, druid_destination_table: unwritable}

  arrived: {operator: GCSObjectExistenceSensor, bucket: drop, object: "sales/{{ ds }}.csv"}
  absent: {operator: GCSObjectExistenceSensor, bucket: drop, object: no, mode: poke, timeout: 0, soft_fail: true}
  load:
    operator: GCSToBigQueryOperator
    bucket: drop
    source_objects: sales/{{ ds }}.csv
    destination_project_dataset_table: staging.sales
    skip_leading_rows: 1
"""

AMAZON = """
tasks:
  arrived: {operator: S3KeySensor, bucket_key: "s3://drop/sales/{{ ds }}.csv"}
  pattern: {operator: S3KeySensor, bucket_name: drop, bucket_key: sales/*.csv, wildcard_match: true}
  absent: {operator: S3KeySensor, bucket_name: drop, bucket_key: no, mode: poke, timeout: 0, soft_fail: true}
  load:
    operator: S3ToSqlOperator
    s3_bucket: drop
    s3_key: sales/{{ ds }}.csv
    table: sales
    preoperator: delete from sales
  packed:
    operator: S3ToSqlOperator
    s3_bucket: drop
    s3_key: bare.csv.gz
    table: packed
    header: false
    delimiter: ";"
    column_list: [amount, region]
  ragged: {operator: S3ToSqlOperator, s3_bucket: drop, s3_key: ragged.csv, table: kept, preoperator: delete from kept}
  empty: {operator: S3ToSqlOperator, s3_bucket: drop, s3_key: empty.csv, table: kept, preoperator: delete from kept}
  hostile: {operator: S3ToSqlOperator, s3_bucket: drop, s3_key: hostile.csv, table: kept}
  unknown_sensor: {operator: S3KeySensor, aws_conn_id: undefined, bucket_key: s3://drop/empty.csv}
  unknown_load: {operator: S3ToSqlOperator, aws_conn_id: undefined, s3_bucket: drop, s3_key: one.csv, table: kept}
"""

S3_OBJECTS = {
    "sales/2026-02-01.csv": '\ufeffamount,region\r\n1.5,"Zürich, ""old""\ntown"\r\n,south\r\n'.encode(),
    "bare.csv.gz": gzip.compress(b"3;east\n"),
    "ragged.csv": b"region,amount\nnorth,1\nsouth\n",
    "empty.csv": b"",
    "one.csv": b"region\nwest\n",
    "hostile.csv": b"region) values ('in'); --\nx\n",
}
REVENUE = [{"day": "2026-02-01", "region": "north", "orders": "3", "total": "1.5"}, {"day": "2026-02-02"}]
CONNS = {"gcp_conn_id": "gcp", "aws_conn_id": "aws undefined", "conn_id": "dwh"}


@pytest.fixture(scope="module")
def s3_url():
    port = free_port()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{port}"
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
    client = boto3.client("s3", endpoint_url=url, region_name="us-east-1", **keys)
    client.create_bucket(Bucket="drop")
    for key, body in S3_OBJECTS.items():
        client.put_object(Bucket="drop", Key=key, Body=body)
    yield url
    server.stop()


@pytest.fixture(scope="module", params=OLDEST_AND_NEWEST)
def done(request, tmp_path_factory, s3_url):
    files = {"google.yaml": GOOGLE, "amazon.yaml": AMAZON, "revenue.sql": "select '{{ ds }}' as day"}
    root = catalogue_project(tmp_path_factory.mktemp("cloud"), CONNS, files)
    with google_and_druid() as services, postgres() as database:
        columns = {"day": "DATE", "region": "STRING", "orders": "INTEGER", "total": "NUMERIC"}
        services.tables["finance.revenue"] = (columns, REVENUE)
        services.objects["drop/sales/2026-02-01.csv"] = b"region,amount\nnorth,1\n"
        for table in ("sales", "packed", "kept"):
            database.query(f"create table {table} (region text, amount float)")
        database.query("insert into sales values ('old'); insert into kept values ('old')")

        aws = {"conn_type": "aws", "login": "dummy", "password": "dummy", "extra": {"endpoint_url": s3_url}}
        connections = {"gcp": services.google, "druid_ingest": services.druid, "aws": aws, "dwh": database.uri()}
        # These stand for the worker's own identity, which no task may fall back on.
        worker = {"AWS_ACCESS_KEY_ID": "worker", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_ENDPOINT_URL": s3_url}
        env = {**services.env, **worker, "AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
        triggers = [Trigger(dag, logical_date="2026-02-01T03:00:00+00:00") for dag in ("t_google", "t_amazon")]
        runs = run_dags(root, triggers, airflow=request.param, connections=connections, env=env)
        assert services.strays == []
        yield SimpleNamespace(google=runs["t_google"], amazon=runs["t_amazon"], services=services, query=database.query)


def job_of(done, task):
    return done.services.jobs[done.google.xcom(task)]


def ingestion_of(done, datasource):
    (found,) = [each for each in done.services.ingestions if each[0]["dataSchema"]["dataSource"] == datasource]
    return found


def test_a_query_replaces_its_destination_by_default(done):
    assert job_of(done, "revenue")["configuration"]["query"] == {
        "query": "select '2026-02-01' as day",
        "useLegacySql": False,
        "destinationTable": {"projectId": PROJECT, "datasetId": "finance", "tableId": "revenue"},
        "createDisposition": "CREATE_IF_NEEDED",
        "writeDisposition": "WRITE_TRUNCATE",
    }


def test_every_option_of_a_query_reaches_the_api(done):
    job = job_of(done, "partition")
    assert job["jobReference"]["location"] == "EU"
    assert job["configuration"]["labels"]["team"] == "t"
    assert job["configuration"]["query"] == {
        "query": "select 2",
        "useLegacySql": False,
        "destinationTable": {"projectId": "other", "datasetId": "finance", "tableId": "daily$20260201"},
        "createDisposition": "CREATE_IF_NEEDED",
        "writeDisposition": "WRITE_APPEND",
        "timePartitioning": {"type": "DAY", "field": "day"},
        "clustering": {"fields": ["region"]},
        "schemaUpdateOptions": ["ALLOW_FIELD_ADDITION"],
        "maximumBytesBilled": 1000000,
        "priority": "BATCH",
    }


def test_dml_runs_and_a_failed_job_fails_its_task(done):
    assert states(done.google, "dml", "bad_query") == ["success", "failed"]
    assert "Not found: Table no_such_table" in done.google.log


def test_druid_ingests_the_exported_rows_with_typed_columns(done):
    spec, rows = ingestion_of(done, "daily")
    assert done.google.tasks["by_day"] == "success"
    assert rows == REVENUE
    assert spec["dataSchema"]["timestampSpec"]["column"] == "day"
    dimensions = {each["name"]: each["type"] for each in spec["dataSchema"]["dimensionsSpec"]["dimensions"]}
    assert dimensions == {"region": "string", "orders": "long", "total": "double"}


def test_a_table_with_no_date_column_is_published_whole(done):
    spec, rows = ingestion_of(done, "revenue")
    assert done.google.tasks["publish"] == "success"
    assert rows == REVENUE
    assert spec["ioConfig"]["dropExisting"]
    assert len(spec["dataSchema"]["dimensionsSpec"]["dimensions"]) == 4


def test_a_failed_publication_says_why_and_none_leaves_files(done):
    assert states(done.google, "bad_column", "bad_ingestion") == ["failed", "failed"]
    assert "has no date or time column 'region'; it has: day" in done.google.log
    assert "Druid indexing job failed" in done.google.log
    assert list(done.services.objects) == ["drop/sales/2026-02-01.csv"]


def test_cloud_storage_sensor_and_load(done):
    assert states(done.google, "arrived", "absent", "load") == ["success", "skipped", "success"]
    assert done.services.tables["staging.sales"][1] == [{"region": "north", "amount": "1"}]


def test_s3_sensor(done):
    assert states(done.amazon, "arrived", "pattern", "absent") == ["success", "success", "skipped"]


def test_a_csv_file_is_loaded_by_its_header(done):
    assert done.amazon.xcom("load") == 2
    assert done.query("select * from sales order by amount") == [('Zürich, "old"\ntown', 1.5), ("south", None)]


def test_a_packed_file_with_no_header(done):
    assert done.query("select * from packed") == [("east", 3)]


def test_a_bad_file_changes_nothing(done):
    assert states(done.amazon, "ragged", "empty", "hostile") == ["failed"] * 3
    assert "ragged.csv, line 3: expected 2 fields, got 1" in done.amazon.log
    assert "empty.csv is empty" in done.amazon.log
    assert """column "region) values ('in'); --" of relation "kept" does not exist""" in done.amazon.log
    assert done.query("select region from kept") == [("old",)]


def test_a_missing_connection_never_falls_back_on_the_workers_identity(done):
    assert states(done.amazon, "unknown_sensor", "unknown_load") == ["failed", "failed"]
    assert "`undefined` isn't defined" in done.amazon.log
