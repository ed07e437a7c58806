"""Graphs as Mermaid, and as lines in a terminal."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

_STYLES = {
    "added": "fill:#d3f5d8,stroke:#1a7f37,color:#000",
    "removed": "fill:#ffdcd7,stroke:#cf222e,color:#000,stroke-dasharray:4",
    "changed": "fill:#fff1b8,stroke:#9a6700,color:#000",
}
# Mermaid reads HTML and Markdown in a label, so all but words, and the marks that join two, are given by number.
_NOT_PLAIN = re.compile(r"[^\w ./-]|(?<![^\W_])[_./-]|[_./-](?![^\W_])|(?<=www)\.|(?<=direction) ")
_MOST_LANES = 12


class Box(NamedTuple):
    label: str
    detail: str = ""
    groups: tuple[str, ...] = ()  # outermost first
    style: str = ""  # a key of _STYLES
    is_round: bool = False


class Arrow(NamedTuple):
    start: str
    end: str
    label: str = ""
    is_dotted: bool = False


def mermaid(boxes: Mapping[str, Box], arrows: Sequence[Arrow]) -> list[str]:
    # Numbered, since a name such as `end` would be a keyword.
    ids = {name: f"n{number}" for number, name in enumerate(boxes)}
    lines, inside = ["flowchart LR"], list[str]()
    for name, box in sorted(boxes.items(), key=lambda item: item[1].groups):
        while tuple(inside) != box.groups[: len(inside)]:
            lines.append(f"{'  ' * len(inside)}end")
            inside.pop()
        for group in box.groups[len(inside) :]:
            inside.append(group)
            lines.append(f"{'  ' * len(inside)}subgraph g{len(lines)}[{_label(group)}]")
        label = _label(box.label, box.detail)
        shape = f"([{label}])" if box.is_round else f"[{label}]"
        lines.append(f"{'  ' * len(inside)}  {ids[name]}{shape}{f':::{box.style}' if box.style else ''}")
    lines += [f"{'  ' * depth}end" for depth in range(len(inside), 0, -1)]
    for arrow in arrows:
        line = ("-.->" if arrow.is_dotted else "-->") + (f"|{_label(arrow.label)}|" if arrow.label else "")
        lines.append(f"  {ids[arrow.start]} {line} {ids[arrow.end]}")
    used = {box.style for box in boxes.values()}
    return lines + [f"  classDef {name} {style}" for name, style in _STYLES.items() if name in used]


def _label(*lines: str) -> str:
    return '"' + "<br>".join(_NOT_PLAIN.sub(lambda mark: f"#{ord(mark[0])};", line) for line in lines if line) + '"'


def task_box(task_id: str, group_id: str, detail: str, style: str = "") -> Box:
    groups = tuple(group_id.split(".")) if group_id else ()
    return Box(task_id.removeprefix(f"{group_id}."), detail, groups, style)


def depth_first(upstream: Mapping[str, Sequence[str]]) -> list[str]:
    """Each task after those that it waits for, and a branch to its end before the next, which keeps lanes few."""
    followers: dict[str, list[str]] = {name: [] for name in upstream}
    for name, earlier in upstream.items():
        for other in earlier:
            followers[other].append(name)
    waiting = {name: len(earlier) for name, earlier in upstream.items()}
    order, ready = [], [name for name in reversed(list(upstream)) if not waiting[name]]
    while ready:
        order.append(ready.pop())
        for follower in reversed(followers[order[-1]]):
            waiting[follower] -= 1
            ready += [] if waiting[follower] else [follower]
    # Only a hook can leave tasks in a circle.
    return order + [name for name in upstream if waiting[name]]


def lanes(upstream: Mapping[str, Sequence[str]]) -> list[tuple[str, str]] | None:
    """Rows of a drawing like git's log, each with its task or with "". None if it would be too wide to follow.

    A task's line runs down from it until the last task that waits for it. `upstream` is in the order to draw.
    """
    followers = Counter(other for earlier in upstream.values() for other in earlier)
    running: list[str | None] = []
    rows = []
    for name, earlier in upstream.items():
        followers.subtract(earlier)
        joined = [lane for lane, other in enumerate(running) if other in earlier]
        ending = [lane for lane in joined if not followers[running[lane] or ""]]
        if not ending and None not in running:
            running.append(None)
        if len(running) > _MOST_LANES:
            return None
        own = ending[0] if ending else running.index(None)
        rows.append(("".join(_cells(running, own, joined, ending)).rstrip(), name))
        running = [None if lane in ending else other for lane, other in enumerate(running)]
        running[own] = name if followers[name] else None
        rows.append((" ".join("│" if other else " " for other in running).rstrip(), ""))
    return rows[:-1]


def _cells(running: list[str | None], own: int, joined: list[int], ending: list[int]) -> Iterator[str]:
    left, right = min([own, *joined]), max([own, *joined])
    for lane, other in enumerate(running):
        if lane == own:
            yield "●"
        elif lane in joined:
            yield ("╰┴╯" if lane in ending else "├┼┤")[0 if lane == left else 2 if lane == right else 1]
        else:
            yield "│" if other else "─" if left < lane < right else " "
        yield "─" if left <= lane < right else " "
