"""The examples in the docs: YAML blocks whose first line is a comment that names their file."""

import re

from tests.support.project import REPOSITORY


def plant_examples(sandbox, page):
    blocks = re.findall(r"```yaml\n# (\S+\.yaml)\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)
    assert blocks
    for name, text in blocks:
        sandbox.write(name, text)
