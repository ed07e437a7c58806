"""Loads DAG files in this process, and prints the cost with imports apart.

    python benchmarks/load.py MODULE[:IMPORTER] DAGS_FOLDER [FILE...]

MODULE is the tool, imported before the clock starts. Without IMPORTER, the files are Python.
"""

import json
import sys
import time
from importlib import import_module, util
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_SHARED = [
    "airflow.sdk.importers",
    "airflow.providers.common.sql.operators.sql",
    "airflow.providers.standard.operators.bash",
    "airflow.providers.standard.operators.empty",
    "airflow.serialization.serialized_objects",
]


def run_python(path: Path) -> list[Any]:
    from airflow.sdk import DAG

    spec = util.spec_from_file_location("loaded", path)
    assert spec and spec.loader
    module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return [value for value in vars(module).values() if isinstance(value, DAG)]


def run_importer(importer: Any, path: Path, folder: Path) -> list[Any]:
    from airflow.sdk.importers import FilesystemDagDefinition

    result = importer.import_definition(FilesystemDagDefinition(path), SimpleNamespace(name="dags", path=folder))
    if result.errors:
        sys.exit(result.errors[0].message)
    return list(result.dags)


def main(tool: str, folder: Path, paths: list[Path]) -> None:
    module, _, importer_name = tool.partition(":")
    for name in (*_SHARED, module):
        import_module(name)
    importer = getattr(sys.modules[module], importer_name)() if importer_name else None

    dags, slowest = [], 0.0
    imports, start = time.process_time(), time.perf_counter()
    for path in paths:
        before = time.perf_counter()
        dags += run_importer(importer, path, folder) if importer else run_python(path)
        slowest = max(slowest, time.perf_counter() - before)
    cpu, wall = time.process_time() - imports, time.perf_counter() - start

    tasks = [task for dag in dags for task in dag.tasks]
    built = len(dags), len(tasks), sum(len(task.upstream_task_ids) for task in tasks)
    print(json.dumps({"cpu": cpu, "wall": wall, "imports": imports, "slowest_file": slowest, "built": built}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), [Path(name) for name in sys.argv[3:]])
