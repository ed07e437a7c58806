"""What the shipped recipes compile to. tests/slow/test_recipes.py runs them."""

import pytest
from airflow.providers.common.compat.sdk import AirflowFailException

from tests.support.examples import manual_project

ELT = "tasks: {elt: {operator: SyncThenDbt, connections: [Shop, CRM]}}"
TEAMS = """
    defaults:
      conns: [{conn_id: "own_${{ team.name }}", replace_fields: [conn_id, airbyte_conn_id]}]
    teams:
      - {name: finances, allow: [Dbt], vars: {dbt_schema: "NO", airbyte_workspace: "Money: in & out"}}
      - {name: marketing, allow: [Dbt]}
      - {name: interns}
"""


@pytest.fixture
def teams(sandbox):
    sandbox.write("teams.yaml", TEAMS)
    return sandbox


def settings(dag):
    sync, dbt = dag.tasks["elt.sync_Shop"].params, dag.tasks["elt.dbt"].params
    return sync["workspace"], sync["airbyte_conn_id"], dbt["schema"], dbt["conn_id"]


def test_the_manuals_examples_pass_check(tmp_path):
    assert manual_project(tmp_path / "project").cli("check", "--strict").out.startswith("11 DAG files checked: no")


def test_one_recipe_serves_each_team(teams):
    assert settings(teams.model(ELT)) == ("Money: in & out", "own_finances", "NO", "own_finances")
    assert settings(teams.model(ELT, team="marketing")) == ("marketing", "own_marketing", "marketing", "own_marketing")
    assert teams.model(ELT).tasks["elt.dbt"].upstream == ["elt.sync_CRM", "elt.sync_Shop"]


def test_a_pin_holds_against_a_new_default_and_a_teams_own_file_wins(teams):
    teams.write("aliases/defaults/elt@2.yaml", "{workspace: new, schema: new, project: dbt}")
    pinned = f"config_versions: {{elt: 1}}\n{ELT}"
    assert [settings(teams.model(text))[2] for text in (ELT, pinned)] == ["new", "NO"]
    teams.write("dags/finances/configs/elt.yaml", "{workspace: own, schema: own, project: dbt}")
    assert settings(teams.model(pinned))[2] == "own"


def test_a_recipe_does_not_get_round_allow(teams):
    assert [found.code for found in teams.compiled(ELT, team="interns").diagnostics] == ["alias-denied"]


def test_an_analyst_cannot_choose_what_runs_as_dbt(teams):
    compiled = teams.compiled("tasks: {a: {operator: Dbt, schema: s, executable: sh}}")
    assert [found.code for found in compiled.diagnostics] == ["forbidden-key"]


@pytest.mark.parametrize("selector", [[""], [], None, ["--project-dir=elsewhere"]])
def test_a_selector_that_renders_badly_does_not_build_everything(teams, selector):
    task = teams.build("tasks: {a: {operator: Dbt, schema: s, select: x}}").get_task("a")
    task.select = selector
    with pytest.raises(AirflowFailException, match="must name something"):
        task._arguments()


def test_a_mistake_in_a_batchs_task_is_reported_at_its_line(sandbox):
    sandbox.dag("""
        tasks:
          batch:
            operator: Batch
            prepare: {operator: SqlList, sql: select 1}
            iterate:
              operator: SqlOperator
              sql: select 2
              autocomit: true
    """)
    assert sandbox.problems() == [("unknown-parameter", 8)]
