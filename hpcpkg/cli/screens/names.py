"""Prints a list of short names."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from hpcpkg.cli.terminal import screen_width


def print_names(names: Sequence[str]) -> None:
    """Print ``names`` in columns on a terminal, and otherwise one to a line."""
    width = max(map(len, names), default=0) + 2
    columns = max(1, screen_width() // width) if sys.stdout.isatty() else 1
    rows = -(-len(names) // columns)
    for row in range(rows):
        print("".join(name.ljust(width) for name in names[row::rows]).rstrip())
