"""Decides which failures get a message.

The first few tasks to fail in a run send their own. The run's end sends one more to each channel that has not heard of
every failure. Whenever that is in doubt, it sends.
"""

from __future__ import annotations

import logging
from typing import Any
from urllib.parse import quote, urlencode

from airflow.configuration import conf

from dagspec.runtime.alerts.delivery import deliver, digest
from dagspec.runtime.alerts.message import Alert, describe, fit
from dagspec.runtime.alerts.services import Channel
from dagspec.runtime.alerts.turns import TURNS, Turn, Turns
from dagspec.runtime.compat import AIRFLOW

log = logging.getLogger(__name__)

Instance = tuple[str, int]  # a task's id and map index

_NO_ERROR = "The task was stopped from outside: killed (as for memory), lost with its worker, or marked failed."
_NOT_KNOWN = "See the log. If it ends with no error, the task was killed (as for memory) or marked failed."
_REASONS = {
    "timed_out": "The run took longer than its dagrun_timeout. Its unfinished tasks were skipped.",
    "all_tasks_deadlocked": "No remaining task can ever start.",
}


def report_task(context: Any, channels: list[Channel]) -> None:
    ti, dag = context["ti"], context["dag"]
    raised = context.get("exception")
    # For a process that vanished, Airflow 2 gives only its ids, as the text of a dict.
    error = describe(raised if raised and not str(raised).startswith("{'DAG Id'") else _NO_ERROR)
    turns, turn = Turns(dag.dag_id, ti.run_id), Turn(*_instance(ti), ti.try_number, fit(error, 1000))
    try:
        number = turns.take(turn)
        may_send = number is not None
    except Exception as problem:
        log.warning("Alerts cannot use Airflow's Variables: %s", problem)
        number, may_send = None, not set(_failed(context)) - {turn.instance}
    if not may_send:
        log.info("This run has sent its alerts. This failure will be listed in one more when the run ends.")
        return

    is_last = number in (None, TURNS - 1)
    later = "failures in this run" if is_last else "failures of this task" if turn.map_index >= 0 else ""
    alert = Alert(
        event="task_failed",
        title=f"{dag.dag_id}: {_label(turn.instance)} failed",
        dag_id=dag.dag_id,
        run_id=ti.run_id,
        tasks=(_label(turn.instance),),
        owner=_owner(dag, [turn.instance]),
        error=error,
        note=later and f"Further {later} will be listed when the run ends.",
        url=ti.log_url,
    )
    turn.delivered = deliver(alert, channels)
    if number is not None:
        turns.save(number, turn)


def report_run(context: Any, channels: list[Channel], *, succeeded: bool) -> None:
    dag, run_id, ti = context["dag"], context["run_id"], context.get("ti")
    failed = _failed(context)
    try:
        turns = {turn.instance: turn for turn in Turns(dag.dag_id, run_id).collect() if turn.instance in failed}
    except Exception as problem:
        log.warning("Alerts cannot use Airflow's Variables: %s", problem)
        turns = {}
    if ti and _instance(ti) in turns and turns[_instance(ti)].try_number != ti.try_number:
        del turns[_instance(ti)]  # it was cleared since, and this is a new failure

    reason = _REASONS.get(context.get("reason"))
    if failed and not reason:
        heard = [turns[instance].delivered if instance in turns else [] for instance in failed]
        channels = [channel for channel in channels if not all(digest(channel) in each for each in heard)]
    if not channels or (succeeded and not failed):
        return

    failed.sort(key=lambda instance: instance in turns)  # news first, since the list may be cut
    errors = [f"{_label(instance)}: {turn.error}" for instance, turn in turns.items()]
    if failed and failed[0] not in turns:
        errors.insert(0, f"{_label(failed[0])}: {_NOT_KNOWN}")
    outcome = "succeeded" if succeeded else "timed out" if context.get("reason") == "timed_out" else "failed"
    count = f", with {len(failed)} failed task{'s' * (len(failed) > 1)}" if failed else ""
    alert = Alert(
        event="run_succeeded_with_failures" if succeeded else "run_failed",
        title=f"{dag.dag_id}: the run {outcome}{count}",
        dag_id=dag.dag_id,
        run_id=run_id,
        tasks=tuple(map(_label, failed)),
        owner=_owner(dag, failed),
        error="\n\n".join(filter(None, [reason, *errors])),
        url=_link(dag.dag_id, run_id, failed[0] if failed and not reason else None),
    )
    deliver(alert, channels)


def _failed(context: Any) -> list[Instance]:
    """Empty if Airflow cannot say."""
    dag, run_id = context["dag"], context["run_id"]
    try:
        if AIRFLOW < (3, 0):
            return sorted(map(_instance, context["dag_run"].get_task_instances(state=["failed"])))
        from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

        states = RuntimeTaskInstance.get_task_states(dag_id=dag.dag_id, run_ids=[run_id]).get(run_id, {})
        return sorted(_parsed(key, dag) for key, state in states.items() if state == "failed")
    except Exception as problem:
        log.warning("Cannot read the run's tasks: %s", problem)
        return []


def _parsed(key: str, dag: Any) -> Instance:
    """Airflow 3 spells a mapped instance as its task's id, "_" and its index."""
    task_id, _, index = key.rpartition("_")
    is_mapped = key not in dag.task_dict and task_id in dag.task_dict and index.isdecimal()
    return (task_id, int(index)) if is_mapped else (key, -1)


def _instance(ti: Any) -> Instance:
    return ti.task_id, -1 if ti.map_index is None else ti.map_index


def _label(instance: Instance) -> str:
    task_id, index = instance
    return task_id if index < 0 else f"{task_id}[{index}]"


def _owner(dag: Any, instances: list[Instance]) -> str:
    tasks = [dag.task_dict[task_id] for task_id, _ in instances if task_id in dag.task_dict] or dag.tasks
    return ", ".join(sorted({task.owner for task in tasks}))


def _link(dag_id: str, run_id: str, instance: Instance | None) -> str:
    """To a task's log, or else to the run."""
    task_id, index = instance or ("", -1)
    base = conf.get("api" if AIRFLOW >= (3, 0) else "webserver", "base_url", fallback=None) or "http://localhost:8080"
    page = f"{base.rstrip('/')}/dags/{quote(dag_id)}"
    if AIRFLOW >= (3, 0):
        task = f"/tasks/{quote(task_id)}" * bool(task_id) + f"/mapped/{index}" * (index >= 0)
        return f"{page}/runs/{quote(run_id, safe='')}{task}"
    query = {"dag_run_id": run_id, **({"task_id": task_id, "tab": "logs"} if task_id else {})}
    return f"{page}/grid?{urlencode(query | ({'map_index': str(index)} if index >= 0 else {}))}"
