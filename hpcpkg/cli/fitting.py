"""Makes text fit the screen."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress

_USUAL = os.terminal_size((80, 24))
_SMALLEST = os.terminal_size((40, 24))


def screen_size() -> tuple[int, int]:
    """The columns and lines of the terminal on stdout; 80 by 24 if it is not one."""
    columns, lines = _USUAL
    with suppress(OSError, ValueError):
        columns, lines = os.get_terminal_size(sys.stdout.fileno())
    return max(columns or _USUAL.columns, _SMALLEST.columns), max(lines, _SMALLEST.lines)


def shortened(text: str, width: int) -> str:
    """``text`` on one line of at most ``width`` characters, cut after a word where possible."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    if len(text) <= width:
        return text
    start = text[: max(width - 2, 0)]
    return (start.rpartition(" ")[0] or start[:-1]).rstrip(",;:.") + "..."


def wrapped(text: str, width: int) -> str:
    """``text`` with long lines broken between words. A path, or `code`, stays on one line."""
    lines = []
    for line in text.split("\n"):
        indent = " " * (len(line) - len(line.lstrip(" ")) + 2)
        row = ""
        for word in re.findall(r" *(?:`[^`]*`|[^ ])+", line):
            if row and len(row + word) > width:
                lines.append(row)
                row, word = indent, word.lstrip(" ")
            row += word
        lines.append(row)
    return "\n".join(lines)


def packed(items: Sequence[str], width: int, most: int, separator: str = ", ") -> list[str]:
    """``items`` on at most ``most`` lines, of which the last says how many are left out."""
    rows: list[list[str]] = []
    end = separator.rstrip()
    for item in (shortened(each, width - len(end)) for each in items):
        if not rows or len(separator.join([*rows[-1], item]) + end) > width:
            rows.append([])
        rows[-1].append(item)
    if len(rows) > most:
        del rows[most:]

        def last_row() -> list[str]:
            return [*rows[-1], f"and {len(items) - sum(map(len, rows))} more"]

        while rows[-1] and len(separator.join(last_row())) > width:
            rows[-1].pop()
        rows[-1] = last_row()
    return [separator.join(row) + (end if row is not rows[-1] else "") for row in rows]
