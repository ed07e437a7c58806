"""Sends one alert to several channels at once, so that none can hold up or stop another."""

from __future__ import annotations

import json
import logging
import re
from concurrent.futures import Future, wait
from hashlib import sha256
from threading import Thread
from types import SimpleNamespace
from typing import Any

from airflow.providers.common.compat.sdk import BaseHook

from dagspec.runtime.alerts import missing_provider
from dagspec.runtime.alerts.message import Alert, describe
from dagspec.runtime.alerts.services import SERVICES, Channel, Send

log = logging.getLogger(__name__)

# In seconds. Airflow 3 ends a failed task's process after 20 ([core] task_success_overtime).
PATIENCE = 12.0
# The DAG processor runs many callbacks under one time limit, so it must not wait in full for each.
_hanging: set[str] = set()
_CONNECTION_FIELDS = "conn_id conn_type host port schema login password extra extra_dejson".split()


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def deliver(alert: Alert, channels: list[Channel]) -> list[str]:
    """The digests of the channels that took it. Each other channel gets an error in the log."""
    by_digest = {digest(channel): channel for channel in channels}
    sending = {key: _start(alert, channel) for key, channel in by_digest.items()}
    wait([sent for key, sent in sending.items() if key not in _hanging], PATIENCE)
    wait(sending.values(), PATIENCE / 10)

    delivered = []
    for key, sent in sending.items():
        problem = sent.exception() if sent.done() else TimeoutError("no answer")
        if problem is None:
            delivered.append(key)
            _hanging.discard(key)
            continue
        if not sent.done() or "timed out" in str(problem):
            _hanging.add(key)
        # The path of a webhook is often its secret.
        reason = re.sub(r"url: \S+", "url: ***", describe(problem))
        log.error("The %s alert through %s was not sent: %s", by_digest[key]["kind"], by_digest[key]["conn_id"], reason)
    return delivered


def connection_of(channel: Channel) -> Any:
    """A plain copy. Reading the real one talks to Airflow, which on 3.1 only one thread may do."""
    if problem := missing_provider(channel):
        raise ImportError(problem)
    connection = BaseHook.get_connection(channel["conn_id"])
    return SimpleNamespace(**{name: getattr(connection, name) for name in _CONNECTION_FIELDS})


def _start(alert: Alert, channel: Channel) -> Future[object]:
    sent: Future[object] = Future()

    def attempt(send: Send) -> None:
        try:
            sent.set_result(send())
        except Exception as error:
            sent.set_exception(error)

    try:
        send = SERVICES[channel["kind"]](alert, channel, connection_of(channel))
        # Not an executor's thread, which the process would wait for on its way out.
        Thread(target=attempt, args=[send], daemon=True).start()
    except Exception as error:
        sent.set_exception(error)
    return sent
