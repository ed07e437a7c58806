"""The Celery executor with PostgreSQL, Redis and two workers."""

from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import psutil
import pytest

from scripts.processes import running
from tests.support.live import Live, write_project
from tests.support.servers import http_server, postgres, redis

TEAMS = """\
teams:
  - name: finances
    alert: {kind: webhook, conn_id: alerts}
    allow: [BashOperator]
    sizes: {large: {queue: heavy}}
"""
SIZES = """
tasks:
  small: {operator: BashOperator, bash_command: echo $WORKER}
  large: {operator: BashOperator, bash_command: echo $WORKER, size: large}
"""
# The first try hangs, to be there when its worker is killed.
HANGS = """
tasks:
  hangs:
    operator: BashOperator
    size: large
    retries: %d
    retry_delay: 1s
    bash_command: mkdir "$TRIES/$AIRFLOW_CTX_DAG_ID" && sleep 600; echo $WORKER
"""


@contextmanager
def worker(airflow, name, queue):
    options = ["--queues", queue, "--concurrency", "2", "--skip-serve-logs", "--without-mingle", "--without-gossip"]
    command = [airflow.venv / "bin/airflow", "celery", "worker", "--pid", airflow.home / f"{name}.pid", *options]
    environ = {**airflow.environ, "WORKER": name}
    with running(command, airflow.log_file(name), env=environ, cwd=airflow.home) as process:
        yield process


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("celery")
    files = {
        "teams.yaml": TEAMS,
        "dags/finances/sizes.yaml": SIZES,
        "dags/finances/retried.yaml": HANGS % 1,
        "dags/finances/reported.yaml": HANGS % 0,
    }
    root = write_project(folder / "project", files)
    with postgres() as database, redis() as broker, http_server() as alerts, ExitStack() as stack:
        env = {
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CELERY__BROKER_URL": broker,
            "AIRFLOW__CELERY__OPERATION_TIMEOUT": "60",
            # Five minutes by default.
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "20",
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
            "TRIES": str(folder),
        }
        connections = {"alerts": alerts.connection}
        airflow = Live(root, folder / "home", database=database.create("airflow"), connections=connections, env=env)
        stack.enter_context(airflow.start())
        stack.enter_context(worker(airflow, "light", "default"))
        heavy = stack.enter_context(worker(airflow, "heavy", "heavy"))
        yield SimpleNamespace(airflow=airflow, heavy=heavy, alerts=alerts, tries=folder)


def test_a_large_task_reaches_the_heavy_worker(site):
    run = site.airflow.wait_for_run("finances_sizes", site.airflow.trigger("finances_sizes"))
    assert run.state == "success", run.log
    assert (run.xcom("small"), run.xcom("large")) == ("light", "heavy")


def test_a_killed_workers_tasks_are_retried_or_reported(site):
    airflow = site.airflow
    runs = {name: airflow.trigger(name) for name in ("finances_retried", "finances_reported")}
    airflow.wait(lambda: all((site.tries / name).exists() for name in runs), "both tasks to start")

    heavy = psutil.Process(site.heavy.pid)
    for process in [heavy, *heavy.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()

    with worker(airflow, "replacement", "heavy"):
        retried, reported = (airflow.wait_for_run(name, run_id) for name, run_id in runs.items())
    assert (retried.state, retried.xcom("hangs")) == ("success", "replacement")
    assert reported.state == "failed"
    messages = airflow.wait(lambda: [request.text for request in site.alerts.requests], "the alert")
    assert all("finances_reported" in message and "hangs" in message for message in messages), messages
