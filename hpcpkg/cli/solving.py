"""The options of every command that solves."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any


def add_solve_options(parser: ArgumentParser) -> None:
    """Take ``--fresh``, ``--reuse`` and ``--deprecated``."""
    parser.add_argument("-U", "--fresh", action="store_true", help="reuse nothing installed")
    parser.add_argument(
        "--reuse", dest="fresh", action="store_false", help="reuse what is installed (the default)"
    )
    parser.add_argument("--deprecated", action="store_true", help="allow deprecated versions")
    parser.set_defaults(solving_command=parser.prog.partition(" ")[2])


def solve_options(args: Namespace) -> dict[str, Any]:
    """The keyword arguments for ``concretize`` that were given."""
    command = args.solving_command + (" --fresh" if args.fresh else "")
    return {"fresh": args.fresh, "deprecated": args.deprecated, "command": command}
