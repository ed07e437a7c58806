"""git, with no settings of the machine's."""

import os
import subprocess

_ENVIRON = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_SETTINGS = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"]


def git(folder, *arguments):
    command = ["git", *_SETTINGS, *arguments]
    return subprocess.check_output(command, cwd=folder, env=os.environ | _ENVIRON, text=True, stderr=subprocess.DEVNULL)


def commit_all(folder):
    git(folder, "init", "--initial-branch", "main")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message", "Files")
