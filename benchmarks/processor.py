"""One pass of a real `airflow dag-processor`, as it runs all day: started up, and with every DAG stored before."""

import json
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import Any

import psutil

from benchmarks.workload import Totals
from scripts.cluster import Cluster

SETTINGS = {
    "AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES": "2",
    # So that a file is parsed again only when it is touched.
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
    "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "3600",
    "AIRFLOW__SCHEDULER__PARSING_CLEANUP_INTERVAL": "3600",
}


def second_pass(cluster: Cluster, dags: int) -> tuple[float, float, float]:
    """CPU of the processor and its forks, wall time, and the megabytes of the largest of them."""
    peak = 0

    def wait(condition: Callable[[], Any], pause: float = 0.1) -> None:
        nonlocal peak
        deadline = time.monotonic() + 120 + dags
        while cluster.alive() and not condition():
            if errors := _query(cluster, "select stacktrace from import_error"):
                raise ChildProcessError(errors[0][0])
            if time.monotonic() > deadline:
                raise TimeoutError(f"the processor did not finish its pass:\n{cluster.log_tail('dag-processor')}")
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, *(each.memory_info().rss for each in [manager, *manager.children()]))
            time.sleep(pause)

    def is_done(since: str) -> bool:
        return _query(cluster, "select count(*) from dag where last_parsed_time > ?", since) == [(dags,)]

    with cluster.start(["dag-processor"]):
        manager = psutil.Process(cluster.processes["dag-processor"].pid)
        wait(lambda: is_done("") and not manager.children())
        touched, cpu = f"{datetime.now(UTC):%F %T.%f}", sum(manager.cpu_times()[:4])
        for path in (cluster.root / "dags").rglob("*"):
            path.touch()
        wait(manager.children, pause=0.01)
        start = time.perf_counter()
        wait(lambda: is_done(touched) and not manager.children())
        return sum(manager.cpu_times()[:4]) - cpu, time.perf_counter() - start, peak / 2**20


def stored(cluster: Cluster) -> Totals:
    dags = [json.loads(data)["dag"] for (data,) in _query(cluster, "select data from serialized_dag")]
    tasks = [task["__var"] for dag in dags for task in dag["tasks"]]
    return Totals(len(dags), len(tasks), sum(len(task.get("downstream_task_ids", ())) for task in tasks))


def _query(cluster: Cluster, sql: str, *values: str) -> list[Any]:
    with closing(sqlite3.connect(cluster.home / "airflow.db")) as connection:
        return connection.execute(sql, values).fetchall()
