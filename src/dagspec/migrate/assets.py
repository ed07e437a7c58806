"""Datasets and assets, in dag-factory's several spellings."""

from __future__ import annotations

import re
from typing import Any

from dagspec.migrate.notes import Lost
from dagspec.migrate.old_dags import OldDag
from dagspec.migrate.old_values import VARIABLE, Typed, as_list, as_mapping, read_old_yaml

_JOINS = {
    **dict.fromkeys(("__and__", "AssetAll", "DatasetAll"), "all"),
    **dict.fromkeys(("__or__", "AssetAny", "DatasetAny"), "any"),
}


def uris(written: Any, dag: OldDag) -> list[str]:
    return _read(written, dag)[1]


def condition(written: Any, dag: OldDag) -> list[str] | dict[str, list[str]]:
    joins, found = _read(written, dag)
    if variables := VARIABLE.findall(" ".join(found)):
        raise Lost(f"give the value of {variables[0]} with --env")
    if len(joins) > 1:
        raise Lost("a schedule waits for all of its assets or for any, and cannot mix the two")
    return {"any": found} if "any" in joins else found


def _read(written: Any, dag: OldDag) -> tuple[set[str], list[str]]:
    """The ways in which the assets are joined, and their names."""
    match written:
        case {"datasets": datasets, "file": str(name)}:
            joins, names = _read(datasets, dag)
            listed = as_list(as_mapping(read_old_yaml(dag.file.find(name), {})[0], name).get("datasets"))
            known = {str(each.get("name")): each.get("uri") for each in listed if isinstance(each, dict)}
            if missing := [each for each in names if not known.get(each)]:
                raise Lost(f"{name} gives no URI for {missing[0]}")
            return joins, [str(known[each]) for each in names]
        case {"datasets": datasets}:
            return _read(datasets, dag)
        case str():
            joins = {join for sign, join in (("&", "all"), ("|", "any")) if sign in written}
            return joins, re.findall(r"[^\s&|()]+", written) if joins else [written.strip()]
        case Typed(name="Asset" | "Dataset"):
            given = written.arguments("uri")
            uri = given.get("uri") or given.get("name")
            if not isinstance(uri, str) or "watchers" in given:
                raise Lost("an asset is a name or a URI, with no watchers")
            if others := [key for key, value in given.items() if value != uri]:
                dag.notes.changed(f"the asset {uri} loses its {', '.join(others)}: import all the DAGs that use it")
            return set(), [uri]
        case list() | Typed(name="__and__" | "__or__" | "AssetAll" | "AssetAny" | "DatasetAll" | "DatasetAny"):
            items, join = (written, "all") if isinstance(written, list) else (written.args, _JOINS[written.name])
            parts = [_read(item, dag) for item in items if item]
            joins = {each for inner, _ in parts for each in inner} | ({join} if len(parts) > 1 else set())
            return joins, [uri for _, found in parts for uri in found]
    raise Lost("it is not a list of assets")
