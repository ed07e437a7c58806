"""Projects that use the shipped aliases."""

import shutil
from textwrap import dedent

import yaml

from tests.support.metadata import REPOSITORY

OLDEST_AND_NEWEST = ["2.11.2", "3.4.1"]


def catalogue_project(root, conns, dags, **policy):
    """One team, `t`. `dags` holds the text of each file in its folder.

    `conns` gives the connection for each field, followed by any others that a task may choose.
    """
    shutil.copytree(REPOSITORY / "aliases", root / "aliases", ignore=shutil.ignore_patterns("defaults"))
    choices = {field: names.split() for field, names in conns.items()}
    rules = [{"conn_id": ids[0], "replace_fields": [field], "allow": ids[1:]} for field, ids in choices.items()]
    team = {"name": "t", "conns": rules, "default_args": {"retries": 0}, **policy}
    (root / "teams.yaml").write_text(yaml.safe_dump({"teams": [team]}))
    (root / "dags/t").mkdir(parents=True)
    for name, text in dags.items():
        (root / "dags/t" / name).write_text(dedent(text))
    return root


def states(run, *tasks):
    return [run.tasks[task] for task in tasks]
