"""Outside tools from npm, each at one version and in a folder of its own under .tools/."""

import subprocess

from tests.support.project import REPOSITORY


def npm_package(name, version):
    """The folder of the installed package."""
    prefix = REPOSITORY / ".tools" / f"{name}-{version}"
    if not (prefix / "installed").exists():
        options = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel", "error"]
        subprocess.run(["npm", "install", "--prefix", prefix, *options, f"{name}@{version}"], check=True, timeout=300)
        (prefix / "installed").touch()
    return prefix / "node_modules" / name
