"""Asks before something is removed."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.cli.terminal import say


def add_yes(parser: ArgumentParser) -> None:
    """Add the ``-y`` option."""
    parser.add_argument("-y", "--yes-to-all", "--yes", action="store_true", help="do not ask")


def confirm_removal(args: Namespace, labels: Iterable[str]) -> None:
    """Ask whether to remove ``labels``, and raise unless the user agrees."""
    if args.yes_to_all:
        return
    say("\n  ".join(["This removes:", *labels]))
    if not (sys.stdin and sys.stdin.isatty()):
        raise HpcpkgError("nothing was removed: there is no terminal to ask on", hint="pass -y")
    print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise HpcpkgError("nothing was removed")
