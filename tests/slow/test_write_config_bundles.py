"""WriteConfig on a live Airflow 3.4, from a plain folder and from a real git bundle."""

import json
import subprocess

from tests.support.examples import ONE_MACHINE
from tests.support.live import Live, write_project
from tests.support.metadata import VENVS


def project(root, team):
    files = {
        "teams.yaml": f"teams: [{{name: {team}}}]",
        f"dags/{team}/configs/sources.yaml": "sources: [crm]\n",
        f"dags/{team}/set.yaml": "tasks: {write: {operator: WriteConfig, config: sources}}",
        f"dags/{team}/load.yaml": "tasks: {load: {operator: EmptyOperator, for_each: '${{ configs.sources.sources }}'}}",
    }
    return write_project(root, files)


def test_a_folder_takes_the_change_and_a_git_bundle_refuses_it(tmp_path):
    local, remote = project(tmp_path / "local", "local"), project(tmp_path / "remote", "remote")
    for command in ("init -b main", "add .", "-c user.name=test -c user.email=test@example.com commit -m start"):
        subprocess.run(["git", *command.split()], cwd=remote, check=True, capture_output=True)
    bundles = [
        {"name": "folder", "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle", "kwargs": {}},
        {
            "name": "repository",
            "classpath": "airflow.providers.git.bundles.git.GitDagBundle",
            "kwargs": {"repo_url": str(remote), "tracking_ref": "main", "subdir": "dags"},
        },
    ]
    env = {
        **ONE_MACHINE,
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps(bundles),
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH": str(tmp_path / "bundles"),
    }
    with Live(local, tmp_path / "home", VENVS["3.4.1"], env=env).start() as airflow:
        started = {name: airflow.trigger(name, {"sources": ["crm", "shop"]}) for name in ("local_set", "remote_set")}
        written, refused = (airflow.wait_for_run(name, run_id) for name, run_id in started.items())
        assert (written.state, refused.state) == ("success", "failed")
        assert "copy of a git or other remote bundle" in refused.log
        airflow.wait(lambda: "load_shop" in json.dumps(airflow.serialized("local_load")), "the new task")
    assert {copy.read_text() for copy in (tmp_path / "bundles").rglob("sources.yaml")} == {"sources: [crm]\n"}
