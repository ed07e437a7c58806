import sys

import dagspec


def test_the_importer_preloads_modules_and_outlives_a_missing_one(tmp_path, monkeypatch, caplog):
    (tmp_path / "slow_provider.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    dagspec.Importer(preload=["no_such_provider", "slow_provider"])
    assert sys.modules.pop("slow_provider")
    assert "Cannot preload no_such_provider" in caplog.text


def test_a_worker_preloads_nothing(tmp_path, monkeypatch):
    (tmp_path / "slow_provider.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("_AIRFLOW_PARSING_CONTEXT_DAG_ID", "fin_job")
    dagspec.Importer(preload=["slow_provider"])
    assert "slow_provider" not in sys.modules
