"""A folder as it was at a git ref. The repository, its index and its working tree are left alone."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

from dagspec.source.diagnostics import quoted

_LINK, _SUBMODULE = b"120000", b"160000"


class GitError(Exception):
    pass


def top_of(folder: Path) -> Path:
    return Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").removesuffix(b"\n")))


def export(folder: Path, ref: str, destination: Path) -> Path:
    """Writes the files under `destination`, and returns what stands for `folder` there."""
    top = top_of(folder)
    try:
        commit = _git(top, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
    except GitError:
        raise GitError(f"git has no commit {quoted(ref)}; in a shallow clone, fetch it first") from None
    inside = folder.resolve().relative_to(top)
    # Through an index of its own, since `git archive` would leave out whatever is marked export-ignore.
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        _git(top, "-c", "core.splitIndex=false", "read-tree", "--no-sparse-checkout", commit, env=index)
        entries = _entries(top, inside, index)
        if any(mode == _LINK for mode, _, _ in entries):
            entries = _entries(top, Path(), index)  # a link may lead anywhere in the repository
        names = b"".join(name + b"\0" for _, _, name in entries)
        _git(top, "checkout-index", f"--prefix={destination}/", "-z", "--stdin", env=index, stdin=names)
    for mode, pinned, name in entries:
        if mode == _SUBMODULE and (top / os.fsdecode(name) / ".git").exists():
            export(top / os.fsdecode(name), pinned.decode(), destination / os.fsdecode(name))
    return destination / inside


def _entries(top: Path, inside: Path, index: dict[str, str]) -> list[tuple[bytes, bytes, bytes]]:
    listing = _git(top, "--literal-pathspecs", "ls-files", "--stage", "-z", "--", str(inside), env=index)
    split = (entry.partition(b"\t") for entry in listing.split(b"\0") if entry)
    return [(facts.split()[0], facts.split()[1], name) for facts, _, name in split]


def _git(folder: Path, *arguments: str, env: dict[str, str] | None = None, stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env={**os.environ, **(env or {})}, input=stdin, capture_output=True
        )
    except FileNotFoundError:
        raise GitError("git is not installed") from None
    if done.returncode:
        raise GitError(f"git: {done.stderr.decode(errors='replace').strip().removeprefix('fatal: ')}")
    return done.stdout
