"""The roles that sync makes, on Airflow 2's web server."""

import re

import pytest
import requests

from scripts.users import add_users
from tests.support.live import Live
from tests.support.metadata import VENVS
from tests.support.project import Sandbox

TEAMS = """\
defaults:
  conns: [{conn_id: dwh, replace_fields: [conn_id]}]
teams:
  - {name: finances, read_roles: [auditors]}
  - {name: marketing}
"""
RUN = "dags/finances_job/dagRuns"
REQUESTS = {
    "trigger": ("POST", RUN, {"dag_run_id": "first"}),
    "log": ("GET", f"{RUN}/first/taskInstances/query/logs/1", None),
    "clear": ("POST", "dags/finances_job/clearTaskInstances", {"dry_run": False, "only_failed": False}),
}


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roles")
    sandbox = Sandbox(folder / "project", TEAMS)
    for team in ("finances", "marketing"):
        sandbox.dag("tasks: {query: {operator: SqlOperator, sql: select 'a secret'}}", team=team)
    backends = "airflow.providers.fab.auth_manager.api.auth.backend.basic_auth"
    airflow = Live(
        sandbox.root,
        folder / "home",
        VENVS["2.11.2"],
        connections={"dwh": {"conn_type": "sqlite", "host": str(folder / "dwh.db")}},
        env={"AIRFLOW__API__AUTH_BACKENDS": backends},
    )
    airflow.prepare().run("dagspec", "sync", "--root", sandbox.root)
    airflow.passwords = add_users(airflow, {name: name for name in ("finances", "marketing", "auditors")})
    with airflow.start(["webserver", "scheduler"]):
        airflow.wait(lambda: len(airflow.grants()) >= 5, "the grants")
        yield airflow


def session():
    made = requests.Session()
    made.trust_env = False
    return made


def call(airflow, user, method, path, body=None):
    return session().request(method, f"{airflow.url}/api/v1/{path}", json=body, auth=(user, airflow.passwords[user]))


def test_a_team_runs_its_own_dag_and_no_one_else_may(airflow):
    for user, seen in {"finances": "finances_job", "marketing": "marketing_job", "auditors": "finances_job"}.items():
        assert [dag["dag_id"] for dag in call(airflow, user, "GET", "dags").json()["dags"]] == [seen]

    call(airflow, "finances", *REQUESTS["trigger"]).raise_for_status()
    assert airflow.wait_for_run("finances_job", "first").state == "success"
    assert "a secret" in call(airflow, "finances", *REQUESTS["log"]).text
    for user, expected in {"marketing": [403, 403, 403], "auditors": [403, 200, 403]}.items():
        assert [call(airflow, user, *request).status_code for request in REQUESTS.values()] == expected
    assert call(airflow, "finances", *REQUESTS["clear"]).json()["task_instances"]


def test_the_pages_open_with_a_teams_permissions(airflow):
    browser = session()
    [token] = re.findall(r'name="csrf_token"[^>]*value="([^"]+)"', browser.get(f"{airflow.url}/login/").text)
    form = {"csrf_token": token, "username": "finances", "password": airflow.passwords["finances"]}
    home = browser.post(f"{airflow.url}/login/", form).text
    assert "finances_job" in home
    assert "marketing_job" not in home
    for page in ("dags/{}/grid", "object/grid_data?dag_id={}", "object/graph_data?dag_id={}"):
        own, other = (
            browser.get(f"{airflow.url}/{page.format(dag_id)}", allow_redirects=False).status_code
            for dag_id in ("finances_job", "marketing_job")
        )
        assert (own, other) == (200, 302), page
