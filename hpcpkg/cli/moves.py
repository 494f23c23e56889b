"""Prints how two states of an environment differ."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hpcpkg.cli.terminal import say, screen_width, styled
from hpcpkg.concretize.moves import Move, version_of
from hpcpkg.model.pip import PREFIX

if TYPE_CHECKING:
    from hpcpkg.environments.changes.remote_pins import RemoteMove

_LISTED_PIP_BUILDS = 5  # a new Python installs every pip package again


def print_moves(moves: Sequence[Move], *, is_back: bool = False) -> None:
    """Print a line for each package: + comes, - goes, ^ and v move, and ~ is another build.

    Another commit of one version counts as a move up, unless the change ``is_back`` in time.
    """
    again = [move for move in moves if move.is_from_pip and move.is_same_version]
    moves = [move for move in moves if not (again[_LISTED_PIP_BUILDS:] and move in again)]
    width = max((len(_name(move)) for move in moves), default=0)
    for move in moves:
        sign, colour, text = _described(move, is_back)
        head = f"{sign} {_name(move):<{width}}  "
        text = ", ".join([text, *move.other_changes()])
        lines = textwrap.wrap(text, max(screen_width() - len(head), 30), break_on_hyphens=False)
        print(styled(head, colour, sys.stdout) + f"\n{' ' * len(head)}".join(lines))
    if again[_LISTED_PIP_BUILDS:]:
        print(styled("~", "dim", sys.stdout), f"{len(again)} pip packages keep their versions")
    sys.stdout.flush()


def print_remote_moves(moves: Sequence[RemoteMove]) -> None:
    """Print a line for each repository or include whose pin changes."""
    for move in moves:
        print(styled(f"* {move.name}", "bold", sys.stdout), "", move)


def say_wrapped(text: str) -> None:
    """Say ``text`` within the screen's width, with all lines but the first indented."""
    for line in text.replace("\n", "\n  ").splitlines():
        options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
        say(textwrap.fill(line, screen_width(sys.stderr), subsequent_indent="  ", **options))


def _name(move: Move) -> str:
    return f"{move.name.removeprefix(PREFIX)} (pip)" if move.is_from_pip else move.name


def _described(move: Move, is_back: bool) -> tuple[str, str, str]:
    old, new = move
    if old and new and not move.is_same_version:
        is_down = is_back if new.version == old.version else new.version < old.version
        sign, colour = ("v", "yellow") if is_down else ("^", "green")
        return sign, colour, f"{version_of(old)} -> {version_of(new)}"
    if old and new:
        return "~", "dim", f"{version_of(new)}, another build"
    if new:
        return "+", "green", version_of(new)
    return "-", "red", version_of(old) if old else ""
