"""The importers that Airflow's settings name, each as a mapping, however it was written."""

from __future__ import annotations

from typing import Any

from airflow.configuration import conf


def global_importers() -> list[dict[str, Any]]:
    return [_as_mapping(importer) for importer in _setting("dag_importer_configs")]


def bundle_importers() -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Each after its bundle."""
    bundles = _setting("dag_bundle_config_list")
    return [(bundle, _as_mapping(importer)) for bundle in bundles for importer in bundle.get("importers") or ()]


def team_of(importer: dict[str, Any]) -> str | None:
    team: str | None = importer.get("kwargs", {}).get("team")
    return team


def _setting(name: str) -> Any:
    return conf.getjson("dag_processor", name, fallback=None) or ()


def _as_mapping(importer: str | dict[str, Any]) -> dict[str, Any]:
    return {"classpath": importer} if isinstance(importer, str) else importer
