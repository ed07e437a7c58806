"""Whether a file that a task writes among the DAGs will last, and be seen by the rest of Airflow."""

import os
import re
from pathlib import Path
from typing import Any

from airflow.configuration import conf

from dagspec.runtime.compat import AIRFLOW

_LOCAL_EXECUTORS = ("LocalExecutor", "SequentialExecutor", "DebugExecutor")
_IN_REPOSITORY = "change the file in the repository instead"


def why_changes_are_lost(folder: Path, context: Any) -> str | None:
    if AIRFLOW >= (3, 0):
        from airflow.dag_processing.bundles.base import get_bundle_storage_root_path

        bundle = getattr(context.get("ti"), "bundle_instance", None)
        is_fetched = folder.is_relative_to(get_bundle_storage_root_path().resolve())
        if is_fetched or getattr(bundle, "supports_versioning", False):
            return f"it is this worker's copy of a git or other remote bundle; {_IN_REPOSITORY}"
    # git-sync checks each commit out into a folder named by its hash.
    if any(re.fullmatch("[0-9a-f]{40,64}", above.name) and (above / ".git").exists() for above in folder.parents):
        return f"it is a checkout that the next commit replaces; {_IN_REPOSITORY}"
    if _may_span_machines() and not conf.getboolean("dagspec", "shared_disk", fallback=False):
        return (
            "tasks may run on another machine than the one that reads the DAGs. If all of them mount the same "
            "folder, the platform team can set AIRFLOW__DAGSPEC__SHARED_DISK=true"
        )
    return None


def _may_span_machines() -> bool:
    # A pod of the Kubernetes executor calls its own executor local.
    executors = conf.get("core", "executor").split(",")
    is_local = all(name.strip().endswith(_LOCAL_EXECUTORS) for name in executors)
    return not is_local or bool(os.environ.get("KUBERNETES_SERVICE_HOST"))
