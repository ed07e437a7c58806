"""`dagspec sync` on a real database. No server runs."""

import subprocess

import pytest

from scripts.processes import free_port
from tests.support.metadata import REPOSITORY, VENVS, Metadata
from tests.support.project import TEAMS


def sync(cluster):
    command = [cluster.venv / "bin/dagspec", "sync", "--root", cluster.root]
    return subprocess.run(command, env=cluster.environ, capture_output=True, text=True)


@pytest.mark.parametrize("version", VENVS)
def test_roles_pools_and_grants_follow_teams_yaml(version, tmp_path):
    env = {"PYTHONPATH": str(REPOSITORY)}
    cluster = Metadata(tmp_path / "project", tmp_path / "home", VENVS[version], auth="fab", env=env).prepare()
    assert cluster.run("python", "-m", "tests.support.sync_story", cluster.root).endswith("the end\n")


def test_a_new_database_gives_the_first_team_the_id_after_airflows_own_roles(sandbox, tmp_path):
    sandbox.write("teams.yaml", TEAMS.replace("role: Finances", "role: Finances\n    role_id: 6"))
    cluster = Metadata(sandbox.root, tmp_path / "home", auth="fab").prepare()
    assert sync(cluster).returncode == 0
    assert cluster.query("select name from ab_role where id = 6") == [("Finances",)]


def test_without_fab_pools_are_made_and_roles_are_not(sandbox, tmp_path):
    sandbox.write("teams.yaml", TEAMS + "    pools: {marketing_api: 3}\n")
    cluster = Metadata(sandbox.root, tmp_path / "home").prepare()
    result = sync(cluster)
    assert result.returncode == 0
    assert "auth manager is not FAB" in result.stderr
    assert ("marketing_api", 3) in cluster.query("select pool, slots from slot_pool")
    assert cluster.query("select name from ab_role where name = 'Finances'") == []


@pytest.mark.parametrize("version", ["2.11.2", "3.4.1"])
def test_without_a_database_only_files_are_written(version, sandbox, tmp_path):
    cluster = Metadata(sandbox.root, tmp_path / "home", VENVS[version])
    result = sync(cluster)
    assert result.returncode == 1
    assert "there is no Airflow database at" in result.stderr
    assert "--files-only" in result.stderr
    assert (sandbox.root / "dags/load_finances.py").exists()
    assert not (cluster.home / "airflow.db").exists()


def test_settings_that_airflow_refuses_give_a_message(sandbox, tmp_path):
    result = sync(Metadata(sandbox.root, tmp_path / "home", database="nosuchdriver://airflow"))
    assert result.returncode == 1
    assert "Airflow does not start with its present settings" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_database_that_is_down_is_named_without_its_password(sandbox, tmp_path):
    url = f"postgresql+psycopg2://airflow:swordfish@127.0.0.1:{free_port()}/airflow"
    result = sync(Metadata(sandbox.root, tmp_path / "home", database=url))
    assert result.returncode == 1
    assert "cannot use Airflow's database" in result.stderr
    assert "swordfish" not in result.stderr
    assert "Traceback" not in result.stderr
