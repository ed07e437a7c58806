from datetime import UTC, datetime, time, timedelta
from types import SimpleNamespace

import pendulum
import pytest
from airflow.sdk import DAG

from dagspec.operators.time_sensor import TimeOfDaySensor

NOW = datetime.now(UTC)
PAST, AHEAD = NOW - timedelta(days=2), NOW + timedelta(days=2)


@pytest.mark.parametrize(
    ("run", "target", "is_done"),
    [
        ({"run_type": "manual", "logical_date": None, "run_after": PAST}, time(23, 59, 59), True),
        ({"run_type": "manual", "logical_date": None, "run_after": AHEAD}, time(0, 0), False),
        ({"run_type": "manual", "logical_date": PAST, "run_after": NOW}, time(23, 59, 59), True),
        ({"run_type": "scheduled", "logical_date": PAST, "data_interval_end": AHEAD}, time(0, 0), False),
        ({"run_type": "manual", "logical_date": AHEAD, "data_interval_end": PAST}, time(0, 0), False),
        ({"run_type": "backfill", "logical_date": PAST, "data_interval_end": PAST}, time(23, 59, 59), True),
    ],
)
def test_the_day_is_the_one_on_which_the_run_was_due(run, target, is_done):
    dag = DAG("d", start_date=pendulum.datetime(2026, 1, 1, tz="Asia/Ho_Chi_Minh"))
    sensor = TimeOfDaySensor(task_id="t", target_time=target, dag=dag)
    assert sensor.poke({"dag_run": SimpleNamespace(**run)}) is is_done
