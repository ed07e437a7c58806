"""The templates of the Blueprint project. This file is copied into its dags folder."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import pendulum
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import TaskGroup
from blueprint import BaseModel, Blueprint, BlueprintDagArgs


class DagConfig(BaseModel):
    schedule: str
    zone: str
    tag: str
    team: str


class TaskConfig(BaseModel):
    text: str = ""
    conn_id: str = ""
    retries: int = 2


class StageTask(TaskConfig):
    name: str
    kind: str


class StageConfig(BaseModel):
    tasks: list[StageTask]


def operator(kind: str, name: str, config: TaskConfig) -> Any:
    common = {"task_id": name, "retries": config.retries}
    if kind == "sql":
        return SQLExecuteQueryOperator(sql=config.text, conn_id=config.conn_id, autocommit=True, **common)
    return BashOperator(bash_command=config.text, **common) if kind == "bash" else EmptyOperator(**common)


class Settings(BlueprintDagArgs[DagConfig]):
    def render(self, config: DagConfig) -> dict[str, Any]:
        return {
            "schedule": config.schedule,
            "start_date": pendulum.datetime(2026, 1, 1, tz=config.zone),
            "catchup": False,
            "max_active_runs": 1,
            "tags": [config.tag],
            "template_searchpath": str(Path(__file__).parent / config.team),
            "default_args": {"retry_delay": timedelta(minutes=5)},
        }


class Sql(Blueprint[TaskConfig]):
    def render(self, config: TaskConfig) -> Any:
        return operator("sql", self.step_id, config)


class Bash(Blueprint[TaskConfig]):
    def render(self, config: TaskConfig) -> Any:
        return operator("bash", self.step_id, config)


class Empty(Blueprint[TaskConfig]):
    def render(self, config: TaskConfig) -> Any:
        return operator("empty", self.step_id, config)


class Stage(Blueprint[StageConfig]):
    def render(self, config: StageConfig) -> Any:
        with TaskGroup(self.step_id) as group:
            before = []
            for task in config.tasks:
                before = before >> operator(task.kind, task.name, task)
        return group
