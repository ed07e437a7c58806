"""Run with any supported Airflow: writes, to the file named, what a scheduler would know of each DAG."""

import json
import sys
from datetime import UTC
from pathlib import Path

from airflow.models.dagbag import DagBag
from airflow.models.serialized_dag import SerializedDagModel
from airflow.serialization import serialized_objects
from airflow.timetables.base import TimeRestriction

Serialization = getattr(serialized_objects, "DagSerialization", None) or serialized_objects.SerializedDAG


def first_runs(dag):
    """When each run starts, and the ends of its data interval."""
    restriction = TimeRestriction(dag.start_date, dag.end_date, dag.catchup)
    runs, last = [], None
    while len(runs) < 4 and (
        run := dag.timetable.next_dagrun_info(last_automated_data_interval=last, restriction=restriction)
    ):
        last = run.data_interval
        runs.append([f"{time.astimezone(UTC):%m-%d %H:%M}" for time in (run.run_after, last.start, last.end)])
    return runs


def awaited_assets(dag):
    condition = getattr(dag.timetable, "asset_condition", None) or getattr(dag.timetable, "dataset_condition", None)
    if not condition:
        return []
    assets = condition.iter_assets() if hasattr(condition, "iter_assets") else condition.iter_datasets()
    return sorted(asset.uri for _, asset in assets)


def describe_task(task):
    mapped = getattr(task, "partial_kwargs", None)
    return {
        "upstream": sorted(task.upstream_task_ids),
        "group": task.task_group.group_id,
        "mapped": mapped is not None,
        "conn_id": mapped.get("conn_id") if mapped else getattr(task, "conn_id", None),
        "outlets": [asset.uri for asset in task.outlets],
        "retries": task.retries,
        "retry_delay": task.retry_delay.total_seconds(),
        "alerts": bool(task.on_failure_callback),
    }


def describe(dag):
    stored = Serialization.from_dict(json.loads(json.dumps(Serialization.to_dict(dag))))
    lazy = getattr(serialized_objects, "LazyDeserializedDAG", None)
    return {
        "hash": SerializedDagModel(lazy.from_dag(dag) if lazy else dag).dag_hash,
        "tasks": {task.task_id: describe_task(task) for task in dag.tasks},
        "grants": {
            role: {resource: sorted(actions) for resource, actions in grants.items()}
            for role, grants in dag.access_control.items()
        },
        "params": {name: [dag.params[name], dag.params.get_param(name).schema] for name in dag.params},
        "catchup": stored.catchup,
        "runs": first_runs(stored),
        "assets": awaited_assets(stored),
    }


if __name__ == "__main__":
    bag = DagBag()
    assert not bag.import_errors, bag.import_errors
    Path(sys.argv[1]).write_text(json.dumps({dag_id: describe(dag) for dag_id, dag in bag.dags.items()}))
