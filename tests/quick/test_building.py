"""DAGs built by real Airflow in this process, through each door."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pendulum
import pytest

from tests.support.mistakes import ONE_TASK
from tests.support.project import TEAMS

RICH = """
    schedule: ["0 3 * * *", "30 15 * * *"]
    timezone: Asia/Ho_Chi_Minh
    tags: [b, a]
    dagrun_timeout: 2h
    params: {n: {default: 5, type: integer}, region: $REGION}
    default_args: {retries: 2, retry_delay: 5m, owner: lan}
    tasks:
      start: {operator: BashOperator, bash_command: 'echo $HOME "${HOME}" \\\\x24', env: {N: 5}, outlets: orders}
      wait: {operator: TimeSensor, target_time: 14:00}
      %s:
        dependencies: start
        tasks:
          a: {operator: SqlOperator, sql: "select '$HOME', '{{ ds }}'"}
          inner: {dependencies: a, tasks: {b: {operator: EmptyOperator}}}
      end: {operator: EmptyOperator, dependencies: g, trigger_rule: all_done}
"""
OPERATORS = """
    from airflow.sdk import BaseOperator

    class Raises(BaseOperator):
        def __init__(self, **kwargs):
            raise SystemExit("not today")

    class Unprintable:
        def __str__(self):
            raise ValueError("cannot be stored")

    class Unstorable(BaseOperator):
        template_fields = ("value",)

        def __init__(self, value="", **kwargs):
            super().__init__(**kwargs)
            self.value = Unprintable() if value == "bad" else value
"""


def rendered(dag, task_id, logical_date=None, **more):
    task = dag.get_task(task_id)
    run = SimpleNamespace(run_after=datetime(2026, 3, 1, 20, tzinfo=UTC))
    dates = {"logical_date": logical_date} if logical_date else {}
    task.render_template_fields({"dag": dag, "task": task, "dag_run": run, "params": {}, **dates, **more})
    return task


def essence(dag):
    from dagspec.runtime.compat import serialize

    stored = serialize(dag)["dag"]
    return {
        key: stored.get(key)
        for key in ("timetable", "timezone", "start_date", "params", "access_control", "dagrun_timeout")
    } | {"tasks": sorted(json.dumps(task, sort_keys=True) for task in stored["tasks"])}


@pytest.mark.filterwarnings("ignore:DAG.access_control")
@pytest.mark.parametrize("form", ["yaml", "json", "dict"])
@pytest.mark.parametrize("group", ["g", "g:\n        for_each: [x, y]\n        #"])
def test_stock_dag_factory_builds_the_same_dag(sandbox, tmp_path, form, group):
    from dagfactory import load_yaml_dags
    from dagfactory.utils import cast_with_type

    ours = sandbox.build(RICH % group)
    exported, theirs = tmp_path / "exported.yaml", {}
    exported.write_text(sandbox.cli("compile", "--format", "yaml" if form == "yaml" else "json").out)
    if form == "dict":
        load_yaml_dags(theirs, config_dict=cast_with_type(json.loads(exported.read_text())))
    else:
        load_yaml_dags(theirs, config_filepath=str(exported))
    assert essence(theirs["fin_job"]) == essence(ours)
    if group == "g":
        assert theirs["fin_job"].task_group_dict.keys() == ours.task_group_dict.keys() == {"g", "g.inner"}


def test_the_dag_as_airflow_sees_it(sandbox):
    dag = sandbox.build(
        "fail_fast: true\nmax_consecutive_failed_dag_runs: 3\ntags: [dagfactory, dwh]\n# ``` <b>\n" + ONE_TASK
    )
    assert (dag.fail_fast, dag.max_consecutive_failed_dag_runs, dag.catchup, dag.tags) == (True, 3, False, {"dwh"})
    assert dag.doc_md.startswith("````yaml\n# dags/finances/job.yaml\nfail_fast: true\n")
    assert dag.on_failure_callback and dag.get_task("a").on_failure_callback


def test_a_date_with_an_offset_is_that_instant(sandbox):
    dag = sandbox.build("start_date: 2026-02-01T00:00:00+08:00\ntimezone: Europe/Berlin\n" + ONE_TASK)
    assert (dag.start_date, dag.timezone.name) == (datetime(2026, 1, 31, 16, tzinfo=UTC), "Europe/Berlin")


def test_typed_params(sandbox):
    dag = sandbox.build(
        "params: {n: {default: '5', type: integer}, day: {type: string, format: date, default: 1 Feb 2026}}\n"
        + ONE_TASK
    )
    assert (dag.params.dump(), dag.params.get_param("n").schema) == ({"n": 5, "day": "2026-02-01"}, {"type": "integer"})


@pytest.mark.parametrize(
    ("top", "logical_date", "expected"),
    [
        ("", pendulum.datetime(2026, 1, 31, 20), "2026-02-01 3"),
        ("ds_timezone: UTC", pendulum.datetime(2026, 1, 31, 20), "2026-01-31 20"),
        ("", None, "2026-03-02 3"),
    ],
)
def test_dates_are_in_the_dags_zone_even_for_a_run_that_has_none(sandbox, top, logical_date, expected):
    text = "timezone: Asia/Ho_Chi_Minh\ntasks:\n  a: {operator: SqlOperator, sql: '{{ ds }} {{ data_interval_end.hour }}'}\n"
    assert rendered(sandbox.build(text + top), "a", logical_date).sql == expected


def test_ordinary_date_and_parameter_work(sandbox):
    from airflow.sdk.execution_time import macros

    dag = sandbox.build("""
        params: {regions: [eu, us]}
        tasks:
          a:
            operator: SqlOperator
            sql: |
              {% macro q(x) %}'{{ x | upper }}'{% endmacro -%}
              {% if ds > '2020' %}{% set first = logical_date.start_of('month') %}{% else %}{% set first = 0 %}{% endif -%}
              {{ first | ds }} {{ macros.ds_add(ds, -1) }} {{ ds[:4] }} {{ ds.replace('-', '/') }}
              {{ (logical_date - macros.dateutil.relativedelta.relativedelta(months=1)).strftime('%b') }}
              {% for region in params.regions %}{{ q(region) }}{{ ',' if not loop.last }}{% endfor %}
              {{ params.other | default('none') }} {{ params.get('more', 1) }} {% raw %}{{1,2}}{% endraw %}
    """)
    task = rendered(dag, "a", pendulum.datetime(2026, 2, 10), macros=macros, params={"regions": ["eu", "us"]})
    assert task.sql == "2026-02-01 2026-02-09 2026 2026/02/10\nJan\n'EU','US'\nnone 1 {{1,2}}"


@pytest.mark.parametrize(
    "template", ["{% if false %}{% set extra = 1 %}{% endif %}{{ extra.secret }}", "{{ params.lazy['_sec' ~ 'ret'] }}"]
)
def test_a_running_task_hides_what_check_cannot_see(sandbox, template):
    from jinja2 import TemplateError

    dag = sandbox.build(f"params: {{lazy: 1}}\ntasks:\n  a:\n    operator: SqlOperator\n    sql: |\n      {template}\n")
    with pytest.raises(TemplateError):
        rendered(dag, "a", extra=SimpleNamespace(secret=1), params={"lazy": SimpleNamespace(_secret=1)})


def test_a_command_that_ends_like_a_file_name_is_a_command(sandbox):
    dag = sandbox.build("tasks:\n  a:\n    operator: BashOperator\n    bash_command: bash /opt/{{ ds }}/run.sh\n")
    dag.resolve_template_files()
    assert rendered(dag, "a", pendulum.datetime(2026, 2, 1)).bash_command == "bash /opt/2026-02-01/run.sh"


def test_a_json_body_is_rendered(sandbox):
    dag = sandbox.build("""
        params: {note: x}
        tasks:
          a:
            operator: HttpOperator
            endpoint: orders
            headers: {Content-Type: application/json}
            data: {day: "{{ ds }}", rows: 5, note: '{{ params["note"] }}'}
    """)
    task = rendered(dag, "a", pendulum.datetime(2026, 2, 1), params={"note": 'say "hi"'})
    assert json.loads(task.data) == {"day": "2026-02-01", "rows": 5, "note": 'say "hi"'}


def plant_broken_files(sandbox):
    """For each, what its error must say."""
    sandbox.write("own_operators.py", OPERATORS)
    for name, module in {
        "Raises": "own_operators.Raises",
        "Unstorable": "own_operators.Unstorable",
        "Missing": "airflow.providers.nowhere.Operator\nextra: nowhere",
        "Quiet": "airflow.providers.standard.operators.bash.BashOperator",
        "Careless": "airflow.providers.http.operators.http.HttpOperator",
        "Broken": "[",
    }.items():
        sandbox.write(
            f"aliases/{name}.yaml", f"name: {name}\nschema: {{additionalProperties: true}}\nmodule: {module}\n"
        )
    sandbox.dag("tasks:\n  a: {operator: Unstorable, value: good}\n", "a_good")
    broken = {
        "syntax": ("tasks: [", "dags/finances/syntax.yaml:1:8"),
        "cron": ('schedule: "61 * * * *"\n' + ONE_TASK, "dags/finances/cron.yaml:1:11"),
        "raises": (
            "tasks:\n  a: {operator: Raises}",
            "raises.yaml:2:3: error: Airflow refuses this Raises: SystemExit: not today",
        ),
        "unstorable": ("tasks:\n  a: {operator: Unstorable, value: bad}", "cannot be stored"),
        "missing": ("tasks:\n  a: {operator: Missing}", "pip install 'dagspec[nowhere]'"),
        "quiet": ("tasks:\n  a: {operator: Quiet, bash_command: ls, output_encoding: '{{ ds }}'}", "[not-templated]"),
        "careless": ("tasks:\n  a: {operator: Careless}", "http_default"),
        "alias": ("tasks:\n  a: {operator: Broken}", "aliases/Broken.yaml:3"),
    }
    for name, (text, _) in broken.items():
        sandbox.dag(text, name)
    return {f"fin_{name}": says for name, (_, says) in broken.items()}


def test_loader_one_bad_file_harms_only_itself(sandbox):
    expected = plant_broken_files(sandbox)
    dags = sandbox.load("finances")
    assert dags.pop("fin_a_good").task_ids == ["a"]
    assert dags.keys() == expected.keys()
    for dag_id, dag in dags.items():
        assert expected[dag_id] in dag.doc_md
        assert (dag.tags, list(dag.access_control), dag.task_ids) == (
            {"dagspec-error"},
            ["Finances"],
            ["file_does_not_load"],
        )


def import_all(sandbox, bundle_path):
    import dagspec

    importer, bundle = dagspec.Importer(), SimpleNamespace(name="dags", path=bundle_path)
    return {
        found.path.stem: importer.import_definition(found, bundle) for found in importer.list_dag_definitions(bundle)
    }


def test_importer_one_bad_file_harms_only_itself(sandbox):
    expected = plant_broken_files(sandbox)
    results = import_all(sandbox, sandbox.root / "dags")
    assert results.pop("a_good").success
    assert {f"fin_{name}" for name in results} == expected.keys()
    for name, result in results.items():
        assert expected[f"fin_{name}"] in result.errors[0].message
        assert [list(dag.access_control) for dag in result.dags] == [["Finances"]]


@pytest.mark.parametrize("bundle", ["..", ".", "dags", "dags/finances"])
def test_the_importer_lists_dag_files_only_wherever_the_bundle_starts(sandbox, bundle):
    sandbox.dag(ONE_TASK)
    sandbox.write("dags/finances/configs/data.yaml", "a: 1")
    results = import_all(sandbox, (sandbox.root / bundle).resolve())
    assert {name: [dag.dag_id for dag in result.dags] for name, result in results.items()} == {"job": ["fin_job"]}


def test_airflows_dags_folder_may_be_a_link_into_the_project(sandbox, tmp_path):
    import dagspec

    sandbox.dag(ONE_TASK)
    link = tmp_path / "airflow-dags"
    link.symlink_to(sandbox.root / "dags")
    namespace = {"__file__": str(link / "load_finances.py")}
    dagspec.load(namespace, team="finances")
    result = import_all(sandbox, link)["job"]
    assert (result.definition.path, result.dags[0].dag_id) == (link / "finances/job.yaml", "fin_job")
    assert "dag:fin_job" in namespace


def test_a_broken_team_stops_only_its_own_dags(sandbox):
    sandbox.write("teams.yaml", TEAMS + "    cons: []\n")
    for team in ("finances", "marketing"):
        sandbox.dag(ONE_TASK, team=team)
    assert list(sandbox.load("finances")) == ["fin_job"]
    assert list(sandbox.load()) == ["fin_job", "dagspec.marketing"]
    with pytest.raises(Exception, match=r"teams\.yaml:15:5"):
        sandbox.load("marketing")


def test_a_worker_builds_one_dag(sandbox, monkeypatch):
    for name in ("one", "deep/two"):
        sandbox.dag(ONE_TASK, name)
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "fin_two")
    assert list(sandbox.load()) == ["fin_two"]


def test_the_loader_stands_back_for_the_importer(sandbox, monkeypatch):
    sandbox.dag(ONE_TASK)
    monkeypatch.setenv("AIRFLOW__DAG_PROCESSOR__DAG_IMPORTER_CONFIGS", '["dagspec.Importer"]')
    assert sandbox.load("finances") == {}


def test_deep_check_finds_what_only_airflow_knows(sandbox):
    plant_broken_files(sandbox)
    shallow, deep = ({found["file"].rpartition("/")[2] for found in sandbox.check(*flag)} for flag in ([], ["--deep"]))
    assert deep - shallow == {"raises.yaml", "unstorable.yaml", "missing.yaml", "quiet.yaml", "careless.yaml"}


def test_a_policy_that_changes_during_a_parse_is_read_again(sandbox):
    sandbox.write("teams.yaml", TEAMS.replace("role: Finances", "hook: deploying.midway"))
    sandbox.write(
        "deploying.py", f"def midway(dag):\n    (dag.file.folder.path / '../../teams.yaml').write_text({TEAMS!r})\n"
    )
    sandbox.dag(ONE_TASK)
    assert list(sandbox.load("finances")["fin_job"].access_control) == ["Finances"]
