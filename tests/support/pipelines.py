"""A project made of the examples in the manual, so that what a page shows is what the tests run."""

import re

from tests.support.project import REPOSITORY, Sandbox

PAGES = ["recipes", "write-config", "between-dags", "airbyte-dbt"]
# What would make WriteConfig doubt that its disk is shared, if the tests themselves ran in a pod.
ONE_MACHINE = {"KUBERNETES_SERVICE_HOST": ""}


def manual_project(root):
    """Each code block that begins with a file's name in a comment becomes that file."""
    sandbox = Sandbox(root)
    for page in PAGES:
        text = (REPOSITORY / f"docs/{page}.md").read_text()
        for name, content in re.findall(r"^```\w+\n(?:#|--) (\S+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            sandbox.write(name, content)
    return sandbox
