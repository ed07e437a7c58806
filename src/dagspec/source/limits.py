"""Sizes past which input is refused. docs/dag-files.md states them."""

FILE_BYTES = 5_000_000
NESTING = 50
# Both count a file after its anchors, references, includes and for_each are expanded.
VALUES = 500_000
CHARACTERS = 20_000_000
TASKS = 5_000
EDGES = 200_000
PARAMS_TIMES_TASKS = 25_000  # Airflow copies and validates every param of a DAG for each of its tasks
GROUP_DEPTH = 10
