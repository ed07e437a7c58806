"""The few names that differ between Airflow 2 and 3."""

from __future__ import annotations

from typing import Any

from airflow import __version__

AIRFLOW = tuple(int(part) for part in __version__.split(".")[:2])

if AIRFLOW >= (3, 0):
    from airflow.sdk import DAG, TaskGroup, get_parsing_context
    from airflow.sdk.definitions._internal.expandinput import DictOfListsExpandInput
    from airflow.sdk.definitions._internal.mixins import ResolveMixin
    from airflow.sdk.definitions.taskgroup import MappedTaskGroup
else:
    from airflow.models.dag import DAG
    from airflow.models.expandinput import DictOfListsExpandInput
    from airflow.utils.dag_parsing_context import get_parsing_context
    from airflow.utils.mixins import ResolveMixin
    from airflow.utils.task_group import MappedTaskGroup, TaskGroup

__all__ = [
    "AIRFLOW",
    "DAG",
    "DictOfListsExpandInput",
    "MappedTaskGroup",
    "ResolveMixin",
    "TaskGroup",
    "get_parsing_context",
    "serialize",
]


def serialize(dag: DAG) -> dict[str, Any]:
    """What the DAG processor stores."""
    from airflow.serialization import serialized_objects

    serializer = getattr(serialized_objects, "DagSerialization", None) or serialized_objects.SerializedDAG
    serialized: dict[str, Any] = serializer.to_dict(dag)
    return serialized
