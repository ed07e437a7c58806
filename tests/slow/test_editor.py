"""The schemas in the real yaml-language-server, found through the settings that `dagspec schema` writes."""

import pytest

from tests.support.editor import Editor
from tests.support.editor_cases import REFUSED, accepted_files, example_files
from tests.support.project import TEAMS, Sandbox


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Sandbox(tmp_path_factory.mktemp("editor") / "project")
    assert project.cli("schema").status == 0
    return project


@pytest.fixture(scope="module")
def editor(project):
    with Editor(project.root) as editor:
        yield editor


def test_each_mistake_is_marked_at_its_line(editor):
    found = editor.problems({f"dags/finances/sub/{name}.yml": text for name, text in REFUSED.items()})
    for name, text in REFUSED.items():
        assert {line for line, _ in found[f"dags/finances/sub/{name}.yml"]} == {text.count("\n") + 1}, name


def test_what_check_accepts_is_not_marked(editor, project):
    files = accepted_files(project) | example_files(project) | {"dags/finances/configs/data.yaml": "anything: 1"}
    files |= {f"aliases/{path.name}": path.read_text() for path in project.root.glob("aliases/*.yaml")}
    files["teams.yaml"] = TEAMS
    assert {name: found for name, found in editor.problems(files).items() if found} == {}


def test_the_platforms_files_are_checked(project):
    files = {"aliases/New.yaml": "name: New\nmodul: a.B", "teams.yaml": "teams:\n  - name: a\n    prefx: a_"}
    # A server of its own, since late news of the sound teams.yaml could be taken for this one's.
    with Editor(project.root) as editor:
        found = editor.problems(files)
    assert [line for line, _ in found["aliases/New.yaml"]] == [2]
    assert [line for line, _ in found["teams.yaml"]] == [3]


def test_aliases_are_offered_by_team(editor):
    typing = "tasks:\n  a:\n    operator: ‸"
    assert {"SqlOperator", "BashOperator"} <= editor.completions(typing)
    assert editor.completions(typing) - editor.completions(typing, "marketing") >= {"BashOperator"}
    assert "SqlOperator" in editor.completions(typing, "marketing")


@pytest.mark.parametrize(
    ("typing", "offered", "not_offered"),
    [
        ("‸", {"schedule", "tasks", "steps"}, {"sql"}),
        ("tasks:\n  a:\n    ‸", {"operator", "tasks"}, {"sql"}),
        ("tasks:\n  a:\n    operator: SqlOperator\n    ‸", {"sql", "retries", "dependencies"}, {"source", "tasks"}),
        ("tasks:\n  g:\n    tasks:\n      a:\n        operator: insert_select\n        so‸", {"source"}, {"sql"}),
        ("tasks:\n  a:\n    operator: EmptyOperator\n    trigger_rule: ‸", {"all_done"}, {"true"}),
        ("tasks:\n  a:\n    operator: SqlOperator\n    autocommit: ‸", {"true", "false"}, {"all_done"}),
        ("tasks:\n  a:\n    operator: SqlOperator\n    owner: ‸", set(), {"true"}),
        ("steps:\n  - ‸", {"insert_select", "sql_operator"}, {"source"}),
        ("steps:\n  - insert_select:\n      ‸", {"source", "target", "task_id"}, {"sql", "operator"}),
    ],
)
def test_completion_follows_the_alias(editor, typing, offered, not_offered):
    found = editor.completions(typing)
    assert offered <= found
    assert not not_offered & found


@pytest.mark.parametrize(
    ("typing", "words"),
    [
        ("tasks:\n  a:\n    operator: Sql‸Operator", "Runs SQL"),
        ("tasks:\n  a:\n    operator: InsertSelect\n    sou‸rce: a", "Required"),
        ("tasks:\n  a:\n    operator: SqlOperator\n    conn‸_id: a", "policy sets it"),
        ("tasks:\n  a:\n    operator: SqlOperator\n    ret‸ries: 1", "try again"),
        ("steps:\n  - insert‸_select: {source: a}", "Copies rows"),
        ("sche‸dule: 15m", "When to run"),
    ],
)
def test_hover(editor, typing, words):
    assert words in editor.hover(typing)
