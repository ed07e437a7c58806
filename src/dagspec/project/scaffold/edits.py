"""Changes to a user's files that keep all that is in them."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import yaml

from dagspec.project.writing import write_atomically, write_new


class CannotEdit(Exception):
    pass


def create(path: Path, content: str | bytes) -> bool:
    """False, and nothing is written, if something of that name is there."""
    if os.path.lexists(path):
        return False
    write_new(path, content)
    return True


def read(path: Path) -> str:
    data = path.read_bytes()
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise CannotEdit(f"{path.name} is not Unicode text") from None


def rewrite(path: Path, text: str) -> None:
    """In one step, with the encoding and the mode that the file has."""
    with path.open("r+b") as file:  # which refuses a read-only file
        encoding = json.detect_encoding(file.read())
    write_atomically(path.resolve(), text.encode(encoding))


def inserted(text: str, at: int, lines: list[str]) -> str:
    """With whole lines put in at the start of a line or at the end, ended as the text ends its own."""
    newline = "\r\n" if "\r\n" in text else "\n"
    lead = newline if at and not text[:at].endswith("\n") else ""
    return text[:at] + lead + "".join(line + newline for line in lines) + text[at:]


def with_item(text: str, key: str, item: dict[str, Any]) -> str:
    """YAML with one more item in the list under a top-level key."""
    before = _values(text)
    document: Any = yaml.compose(text, yaml.BaseLoader)
    name, items = next((name, value) for name, value in document.value if name.value.lower() == key)
    if isinstance(items, yaml.SequenceNode) and not items.flow_style:
        result = _after_last_item(text, items, item)
    elif isinstance(items, yaml.SequenceNode) and (items.value or document.flow_style):
        at = items.value[-1].end_mark.index if items.value else items.start_mark.index + 1
        result = text[:at] + ", " * bool(items.value) + _dump(item, flow=True)[0] + text[at:]
    else:  # empty
        rest = text[: items.start_mark.index].rstrip(" ") + text[items.end_mark.index :]
        at = rest.find("\n", name.end_mark.index) + 1 or len(rest)
        result = inserted(rest, at, _item_lines(item, name.start_mark.column + 2))
    earlier = before[name.value] if isinstance(before[name.value], list) else []
    was_list = isinstance(items, yaml.SequenceNode | yaml.ScalarNode)
    _expect(result, {**before, name.value: [*earlier, item]} if was_list else None)
    return result


def with_entry(text: str, key: str, value: dict[str, Any]) -> str:
    """YAML with a top-level key, added unless it is there."""
    before = _values(text)
    if key in before:
        return text
    result = inserted(text, len(text), _dump({key: value}, flow=False))
    _expect(result, {**before, key: value})
    return result


def _after_last_item(text: str, items: yaml.Node, item: dict[str, Any]) -> str:
    # The parser ends a list where the next key begins, so the comments that lead up to that key are stepped over.
    lines = text[: items.end_mark.index].split("\n")
    own = text[items.start_mark.index - items.start_mark.column :].split("\n")
    dash = next(line.index("-") for line in own if line.lstrip().startswith("-"))
    while not lines[-1].strip() or (lines[-1].lstrip().startswith("#") and lines[-1].index("#") <= dash):
        lines.pop()
    return inserted(text, min(len(text), len("\n".join(lines)) + 1), ["", *_item_lines(item, dash)])


def _item_lines(item: dict[str, Any], indent: int) -> list[str]:
    pairs = [f"{name}: {_dump([value], flow=True)[0][1:-1]}" for name, value in item.items()]
    return [f"{' ' * indent}{'  ' if number else '- '}{pair}" for number, pair in enumerate(pairs)]


def _dump(value: Any, *, flow: bool) -> list[str]:
    return yaml.safe_dump(value, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=10**6).splitlines()


def _values(text: str) -> dict[str, Any]:
    """With every scalar as text."""
    try:
        values = yaml.load(text, yaml.BaseLoader) or {}
    except yaml.YAMLError:
        raise CannotEdit("its layout leaves no safe place to add to") from None
    if not isinstance(values, dict):
        raise CannotEdit("it is not a mapping")
    return values


def _expect(text: str, values: dict[str, Any] | None) -> None:
    if _values(text) != values:
        raise CannotEdit("its layout leaves no safe place to add to")
