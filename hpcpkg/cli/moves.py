"""Prints how two states of an environment differ."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Sequence

from hpcpkg.cli.terminal import screen_width, styled
from hpcpkg.concretize.moves import Move, version_of


def print_moves(moves: Sequence[Move]) -> None:
    """Print a line for each package: + comes, - goes, ^ and v move, and ~ is another build."""
    width = max((len(move.name) for move in moves), default=0)
    for move in moves:
        sign, colour, text = _described(move)
        head = f"{sign} {move.name:<{width}}  "
        text = ", ".join([text, *move.other_changes()])
        lines = textwrap.wrap(text, max(screen_width() - len(head), 30), break_on_hyphens=False)
        print(styled(head, colour, sys.stdout) + f"\n{' ' * len(head)}".join(lines))
    sys.stdout.flush()


def _described(move: Move) -> tuple[str, str, str]:
    old, new = move
    if old and new and not move.is_same_version:
        sign, colour = ("v", "yellow") if new.version < old.version else ("^", "green")
        return sign, colour, f"{version_of(old)} -> {version_of(new)}"
    if old and new:
        return "~", "dim", f"{version_of(new)}, another build"
    if new:
        return "+", "green", version_of(new)
    return "-", "red", version_of(old) if old else ""
