"""Prints results in aligned columns."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from hpcpkg.base.secrets import mask
from hpcpkg.cli.terminal import say, styled
from hpcpkg.model.origin import Origin
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.spec import When
from hpcpkg.workspace import Workspace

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


def print_externals(decls: Iterable[ExternalDecl]) -> None:
    """Print each external's spec, its place and what declared it."""
    rows = []
    for spec, external, origin, *_ in decls:
        modules = f" (modules: {' '.join(external.modules)})" if external.modules else ""
        source = str(origin._replace(key="")) if origin.line else origin.key
        rows.append((str(spec), external.prefix + modules, source))
    print_table(rows)


def print_added(workspace: Workspace, added: Sequence[ExternalDecl]) -> None:
    """Print what a search added to packages.yaml."""
    file = workspace.config.user_layer.folder / "packages.yaml"
    say(f"added to {file}:" if added else "nothing new was found")
    print_externals(decl._replace(origin=Origin()) for decl in added)
