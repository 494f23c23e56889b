"""Prints results in aligned columns."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from hpcpkg.base.secrets import mask
from hpcpkg.cli.terminal import styled
from hpcpkg.model.spec import When

# A longer cell pushes its own row to the right, and not every row.
_WIDEST_COLUMN = 48


def print_table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> None:
    """Print rows of cells. A cell may have several lines."""
    lines = [
        line
        for row in ([header, *rows] if header else rows)
        for line in zip_longest(*(mask(cell).split("\n") for cell in row), fillvalue="")
    ]
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*lines)]
    for number, line in enumerate(lines):
        text = "  ".join(cell.ljust(width) for cell, width in zip(line, widths) if width).rstrip()
        print(styled(text, "bold", sys.stdout) if header and not number else text)


def when_text(when: When) -> str:
    """The conditions of a directive, for a cell."""
    return f"when {' and '.join(map(str, when))}" if when else ""
