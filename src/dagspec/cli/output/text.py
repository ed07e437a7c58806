"""Values, lists and tables as a reader wants them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WIDEST_COLUMN = 48


def printable(text: str) -> str:
    """With what would steer a terminal spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def show(lines: Iterable[str]) -> None:
    print(printable("\n".join(lines)))


def some(names: Collection[str], most: int | None = 5) -> str:
    if most is None or len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(islice(names, most))} and {len(names) - most:,} more"


def table(rows: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    """One line a row. A very long cell pushes its own row out, and no other."""
    columns = zip(*rows, strict=True)
    widths = [max((len(cell) for cell in column if len(cell) <= _WIDEST_COLUMN), default=0) for column in columns]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
