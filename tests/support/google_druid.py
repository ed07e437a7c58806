"""A stand-in for BigQuery, Cloud Storage and Druid, which the real clients call over loopback.

It runs no SQL. It checks each job against Google's published description of the API, keeps tables and objects in
memory, and ingests from those objects as Druid's task API describes.
"""

import csv
import gzip
import json
import re
from contextlib import contextmanager
from importlib.resources import files
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.servers import http_server

PROJECT = "example-project"
API = json.loads((files("googleapiclient") / "discovery_cache/documents/bigquery.v2.json").read_text())["schemas"]
KINDS = {"object": dict, "array": list, "boolean": bool, "string": str, "integer": int, "number": int | float}


class Refused(Exception):
    def __init__(self, status, message):
        self.reply = (status, {"error": {"code": status, "message": message, "errors": [{"message": message}]}})


def conform(value, schema, path):
    schema = API.get(schema.get("$ref"), schema)
    if value is None:
        return
    # Google's JSON takes an integer as a number or as text.
    kind = int | str if "int" in schema.get("format", "") else KINDS.get(schema["type"], object)
    if not isinstance(value, kind) or value not in schema.get("enum", [value]):
        raise Refused(400, f"invalid value at {path}: {value!r}")
    if isinstance(value, list):
        for item in value:
            conform(item, schema["items"], path)
    if isinstance(value, dict):
        for key, item in value.items():
            known = schema.get("properties", {}).get(key) or schema.get("additionalProperties")
            if not known:
                raise Refused(400, f"unknown name {path}.{key}")
            conform(item, known, f"{path}.{key}")


class Services:
    def __init__(self):
        self.tables = {}  # "dataset.table": ({column: type}, rows)
        self.objects = {}  # "bucket/name": bytes
        self.jobs = {}
        self.ingestions = []  # (spec, rows)
        self.strays = []

    def respond(self, request):
        url = urlsplit(request.path)
        routes = {
            r"POST /bigquery/v2/projects/[^/]+/jobs": lambda: self.insert_job(request.json),
            r"GET /bigquery/v2/projects/[^/]+/jobs/([^/]+)": lambda job: self.jobs[job],
            r"GET /bigquery/v2/projects/[^/]+/queries/([^/]+)": self.query_results,
            r"GET /bigquery/v2/projects/[^/]+/datasets/([^/]+)/tables/([^/]+)": self.table,
            r"GET /storage/v1/b/([^/]+)": lambda bucket: {"name": bucket},
            r"GET /storage/v1/b/([^/]+)/o": lambda bucket: self.list(bucket, parse_qs(url.query)["prefix"][0]),
            r"GET /storage/v1/b/([^/]+)/o/(.+)": lambda bucket, name: {"size": len(self.objects[f"{bucket}/{name}"])},
            r"DELETE /storage/v1/b/([^/]+)/o/(.+)": self.delete,
            r"POST /druid/indexer/v1/task": lambda: self.ingest(request.json),
            r"GET /druid/indexer/v1/task/(\d+)/status": self.ingestion_status,
        }
        for pattern, handle in routes.items():
            if match := re.fullmatch(pattern, f"{request.method} {url.path}"):
                try:
                    return handle(*map(unquote, match.groups()))
                except KeyError as missing:
                    return Refused(404, f"Not found: {missing}").reply
                except Refused as refusal:
                    return refusal.reply
        self.strays.append(request)
        return 400, "no such call"

    def insert_job(self, job):
        conform(job, API["Job"], "job")
        configuration = job["configuration"]
        if query := configuration.get("query"):
            if "destinationTable" not in query and {"writeDisposition", "createDisposition"} & set(query):
                raise Refused(400, "a disposition needs a destination table")
        elif extract := configuration.get("extract"):
            _, rows = self.tables[_name(extract["sourceTable"])]
            for number, row in enumerate(rows):
                uri = extract["destinationUris"][0].replace("*", f"{number:012}")
                self.objects[uri.removeprefix("gs://")] = gzip.compress(json.dumps(row).encode())
        else:
            load = configuration["load"]
            lines = [self.objects[uri.removeprefix("gs://")].decode().splitlines() for uri in load["sourceUris"]]
            self.tables[_name(load["destinationTable"])] = ({}, [row for each in lines for row in csv.DictReader(each)])
        status = {"state": "DONE"}
        if query and "no_such_table" in query["query"]:
            status["errorResult"] = {"reason": "notFound", "message": "Not found: Table no_such_table"}
        self.jobs[job["jobReference"]["jobId"]] = {**job, "status": status}
        return {**job, "status": {"state": "RUNNING"}}

    def query_results(self, job):
        return {"jobReference": self.jobs[job]["jobReference"], "jobComplete": True, "totalRows": "0"}

    def table(self, dataset, table):
        columns, _ = self.tables[f"{dataset}.{table}"]
        return {
            "tableReference": {"projectId": PROJECT, "datasetId": dataset, "tableId": table},
            "location": "EU",
            "schema": {"fields": [{"name": name, "type": kind} for name, kind in columns.items()]},
        }

    def list(self, bucket, prefix):
        return {"items": [{"name": key.partition("/")[2]} for key in self._below(f"{bucket}/{prefix}")]}

    def delete(self, bucket, name):
        del self.objects[f"{bucket}/{name}"]
        return 204, b""

    def ingest(self, task):
        (prefix,) = task["spec"]["ioConfig"]["inputSource"]["prefixes"]
        rows = [json.loads(gzip.decompress(self.objects[key])) for key in self._below(prefix.removeprefix("gs://"))]
        self.ingestions.append((task["spec"], rows))
        return {"task": str(len(self.ingestions) - 1)}

    def ingestion_status(self, task):
        spec, _ = self.ingestions[int(task)]
        status = "FAILED" if spec["dataSchema"]["dataSource"] == "unwritable" else "SUCCESS"
        return {"task": task, "status": {"id": task, "status": status, "statusCode": status}}

    def _below(self, prefix):
        return [key for key in self.objects if key.startswith(prefix)]


def _name(reference):
    return f"{reference['datasetId']}.{reference['tableId']}"


@contextmanager
def google_and_druid():
    """Yields the services, with `env`, `google` and `druid` for Airflow's environment and connections."""
    services = Services()
    with http_server(services.respond) as server:
        address = f"127.0.0.1:{server.port}"
        services.env = {
            "BIGQUERY_EMULATOR_HOST": server.url,
            "STORAGE_EMULATOR_HOST": server.url,
            # Should a client look for default credentials after all, it finds none and asks only this server.
            "GOOGLE_APPLICATION_CREDENTIALS": "/nonexistent",
            "GCE_METADATA_HOST": address,
            "GCE_METADATA_IP": address,
            "https_proxy": server.url,
        }
        services.google = {"conn_type": "google_cloud_platform", "extra": {"is_anonymous": True, "project": PROJECT}}
        extra = {"endpoint": "druid/indexer/v1/task", "staging_bucket": "staging"}
        services.druid = {**server.connection, "conn_type": "druid", "schema": "http", "extra": extra}
        yield services
