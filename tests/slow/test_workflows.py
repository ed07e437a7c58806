"""The GitHub workflows under actionlint, in its WebAssembly build, which runs on any processor."""

import json
import subprocess

from tests.support.npm import npm_package
from tests.support.project import REPOSITORY

LINT = """
const text = require("fs").readFileSync(0, "utf8");
require(process.argv[1]).createLinter().then(lint => console.log(JSON.stringify(lint(text, "workflow.yml"))));
"""


def actionlint(text):
    command = ["node", "-e", LINT, npm_package("actionlint", "2.0.6")]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True, timeout=120)
    return [found["message"] for found in json.loads(done.stdout)]


def test_the_workflows_pass():
    found = {path.name: actionlint(path.read_text()) for path in REPOSITORY.glob(".github/workflows/*")}
    assert found == {"dags.yml": [], "package.yml": []}


def test_a_slip_would_be_caught():
    text = (REPOSITORY / ".github/workflows/dags.yml").read_text()
    [message] = actionlint(text.replace("github.event_name", "github.event_nam"))
    assert "event_nam" in message
