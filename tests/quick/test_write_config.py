import errno
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest
import yaml
from airflow.providers.common.compat.sdk import AirflowFailException

from dagspec.operators import write_config

SOURCES = "dags/finances/configs/sources.yaml"
TEXT = "# Ours.\nsources:\n- crm  # old\n\n# The country.\ncode: NO\nversion: 1.10  # not 1.1\n"
READER = """
    tasks:
      load:
        operator: SqlOperator
        for_each: ${{ configs.sources.sources }}
        sql: call load_${{ item }}()
"""


@pytest.fixture(autouse=True)
def project(sandbox, monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    sandbox.write(SOURCES, TEXT)
    sandbox.dag(READER, "load")


def writer(sandbox, parameters="config: sources", top=""):
    task = sandbox.build(f"{top}\ntasks: {{write: {{operator: WriteConfig, {parameters}}}}}").get_task("write")
    return lambda conf, **context: task.execute({"dag_run": SimpleNamespace(conf=conf), **context})


def text(sandbox, name=SOURCES):
    return (sandbox.root / name).read_text()


def test_only_the_given_keys_change(sandbox):
    (sandbox.root / SOURCES).chmod(0o640)
    assert writer(sandbox)({"sources": ["crm", "shop"]})
    assert text(sandbox) == TEXT.replace("- crm  # old", "- crm\n- shop")
    assert (sandbox.root / SOURCES).stat().st_mode & 0o777 == 0o640
    assert sorted(os.listdir((sandbox.root / SOURCES).parent)) == [".dagspec-lock", "sources.yaml"]


@pytest.mark.parametrize("conf", [{}, None, {"sources": ["crm"]}, {"day": "x"}])
def test_nothing_new_leaves_the_file_alone(sandbox, conf):
    assert writer(sandbox, top="params: {day: today}")(conf) is False
    assert text(sandbox) == TEXT


@pytest.mark.parametrize(
    ("name", "before"),
    [
        ("sources.yml", "{sources: [crm], other: [crm]}"),
        ("sources.yaml", "sources: &list [crm]\nother: *list\n"),
        ("sources.yaml", "---\n  sources: [crm]\n  other: [crm]\n...\n"),
        ("sources.json", '{"sources": ["crm"], "other": ["crm"]}'),
    ],
)
def test_any_layout_keeps_its_other_values(sandbox, name, before):
    (sandbox.root / SOURCES).unlink()
    path = sandbox.write(f"dags/finances/configs/{name}", before)
    writer(sandbox)({"sources": ["NO", "0123", "Việt"]})
    read = json.loads if name.endswith(".json") else yaml.safe_load
    assert read(path.read_text()) == {"sources": ["NO", "0123", "Việt"], "other": ["crm"]}


def test_a_new_file_starts_from_the_default(sandbox):
    writer(sandbox, "config: elt")({"schema": "marts"})
    written = yaml.safe_load(text(sandbox, "dags/finances/configs/elt.yaml"))
    assert (written["schema"], written["raw_schema"]) == ("marts", "finances_raw")


def test_a_whole_file_can_be_a_list(sandbox):
    writer(sandbox, "config: tables, replace_with: items")({"items": ["a", "b"]})
    assert text(sandbox, "dags/finances/configs/tables.yaml") == "- a\n- b\n"
    with pytest.raises(AirflowFailException, match="has no keys to set"):
        writer(sandbox, "config: tables")({"items": ["c"]})


@pytest.mark.parametrize(
    ("conf", "reason"),
    [
        ({"sources": "crm"}, r"(?s)would break a DAG.*dags/finances/load.yaml:4:\d+: error"),
        ({"sources": ["a", "a"]}, "duplicate-task"),
        ({"source": ["a"]}, 'did you mean "sources"'),
        ({"code": "{{ ds }}"}, "would be read as a template"),
        ({"code": {"${{ vars.schema }}": 1}}, "would be read as a template"),
    ],
)
def test_a_bad_change_leaves_the_old_file(sandbox, conf, reason):
    with pytest.raises(AirflowFailException, match=reason):
        writer(sandbox)(conf)
    assert text(sandbox) == TEXT


def test_a_file_too_large_to_read_is_not_written(sandbox):
    sandbox.write("dags/finances/configs/big.json", "{}")
    with pytest.raises(AirflowFailException, match="over 5,000,000 bytes"):
        writer(sandbox, "config: big")({"code": "x" * 5_000_000})


def test_a_task_that_another_dag_waits_on_cannot_be_removed(sandbox):
    sandbox.dag("tasks: {wait: {operator: WaitForDag, dag: load, task: load_crm}}", "report")
    with pytest.raises(AirflowFailException, match='has no task "load_crm"'):
        writer(sandbox)({"sources": ["shop"]})


def test_a_dag_that_was_broken_already_stops_nothing(sandbox):
    sandbox.dag("tasks: {a: {operator: Nonsense}}", "broken")
    assert writer(sandbox)({"sources": ["shop"]})


@pytest.mark.parametrize("name", ["../load", "a/b", "/etc/x", ".hidden", "'{{ params.x }}'"])
def test_a_config_is_named_not_located(sandbox, name):
    assert not sandbox.compiled(f"tasks: {{write: {{operator: WriteConfig, config: {name}}}}}").dag


@pytest.mark.parametrize("target", ["../load.yaml", "../../marketing/configs/ads.yaml", "../../../teams.yaml"])
def test_a_link_does_not_lead_out(sandbox, target):
    sandbox.write("dags/marketing/configs/ads.yaml", "a: 1")
    link = sandbox.root / "dags/finances/configs/link.yaml"
    link.symlink_to(target)
    before = link.read_text()
    with pytest.raises(AirflowFailException, match="is outside dags/finances/configs/"):
        writer(sandbox, "config: link, replace_with: a")({"a": {"b": 2}})
    assert link.read_text() == before


def test_the_folder_itself_cannot_be_a_link(sandbox):
    (sandbox.root / "dags/finances/configs").rename(sandbox.root / "elsewhere")
    (sandbox.root / "dags/finances/configs").symlink_to(sandbox.root / "elsewhere")
    with pytest.raises(AirflowFailException, match="it is a link"):
        writer(sandbox)({"sources": ["shop"]})
    assert os.listdir(sandbox.root / "elsewhere") == ["sources.yaml"]


def test_a_config_is_checked_under_each_of_its_names(sandbox):
    (sandbox.root / "dags/finances/configs/link.yaml").symlink_to("sources.yaml")
    with pytest.raises(AirflowFailException, match="would break a DAG"):
        writer(sandbox, "config: link")({"sources": "crm"})


def test_two_writers_lose_nothing(sandbox, monkeypatch):
    write, original, both = writer(sandbox), write_config.write_atomically, threading.Barrier(2)

    def after_the_other_has_read(path, text):
        # Under the lock the other never arrives; without it, both have read the old file.
        with suppress(threading.BrokenBarrierError):
            both.wait(0.5)
        original(path, text)

    monkeypatch.setattr(write_config, "write_atomically", after_the_other_has_read)
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(write, [{"sources": ["shop"]}, {"code": "VN"}]))
    assert yaml.safe_load(text(sandbox)) == {"sources": ["shop"], "code": "VN", "version": 1.1}


@pytest.mark.parametrize(("code", "reason"), [(errno.EROFS, "read-only"), (errno.ENOSPC, "No space")])
def test_a_failing_disk_leaves_the_old_file(sandbox, monkeypatch, code, reason):
    write = writer(sandbox)

    def fail(descriptor):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((AirflowFailException, OSError), match=reason):
        write({"sources": ["shop"]})
    assert text(sandbox) == TEXT
    assert sorted(os.listdir((sandbox.root / SOURCES).parent)) == [".dagspec-lock", "sources.yaml"]


def test_a_copy_of_a_bundle_is_refused(sandbox, monkeypatch):
    write = writer(sandbox)
    with pytest.raises(AirflowFailException, match="remote bundle"):
        write({"code": "VN"}, ti=SimpleNamespace(bundle_instance=SimpleNamespace(supports_versioning=True)))
    monkeypatch.setenv("AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH", str(sandbox.root.parent))
    with pytest.raises(AirflowFailException, match="remote bundle"):
        write({"code": "VN"})


def test_a_checkout_of_git_sync_is_refused(sandbox):
    sandbox.root = sandbox.root.rename(sandbox.root.with_name("0a" * 20))
    sandbox.write(".git", "gitdir: elsewhere")
    with pytest.raises(AirflowFailException, match="the next commit replaces"):
        writer(sandbox)({"code": "VN"})


@pytest.mark.parametrize(
    ("name", "value"),
    [("AIRFLOW__CORE__EXECUTOR", "LocalExecutor,CeleryExecutor"), ("KUBERNETES_SERVICE_HOST", "127.0.0.1")],
)
def test_several_machines_need_the_platforms_word(sandbox, monkeypatch, name, value):
    write = writer(sandbox)
    monkeypatch.setenv(name, value)
    with pytest.raises(AirflowFailException, match="SHARED_DISK"):
        write({"code": "VN"})
    monkeypatch.setenv("AIRFLOW__DAGSPEC__SHARED_DISK", "true")
    assert write({"code": "VN"})
