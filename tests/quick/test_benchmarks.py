"""The benchmark's projects stay valid. Nothing here is timed."""

import dagspec
from benchmarks import formats
from benchmarks.workload import Workload, totals
from dagspec.cli.main import main


def test_the_dagspec_project_passes_and_builds_the_workload(tmp_path):
    workload, namespace = Workload(60), {}
    formats.write("dagspec", workload, tmp_path)
    assert main(["check", "--strict", "--root", str(tmp_path)]) == 0
    dagspec.load(namespace, root=tmp_path)
    tasks = [task for dag in namespace.values() for task in dag.tasks]
    assert (len(namespace), len(tasks), sum(len(task.upstream_task_ids) for task in tasks)) == totals(workload)
