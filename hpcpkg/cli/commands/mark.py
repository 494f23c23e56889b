"""Mark installed packages as explicit, which gc keeps, or as implicit."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import Command, UsageError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.ops.marking import installs_to_mark, mark
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages to mark", required=False)
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("-e", "--explicit", action="store_true", help="as asked for by name")
    add("-i", "--implicit", action="store_true", help="as only a dependency")
    parser.add_argument(
        "-a", "--all", action="store_true", help="every match of a spec; with no spec, everything"
    )


def run(args: Namespace, workspace: Workspace) -> None:
    specs, word = specs_of(args), "explicit" if args.explicit else "implicit"
    if not specs and not args.all:
        raise UsageError("give a spec, or --all", command=Command("mark", "--help"))
    changed = mark(workspace, installs_to_mark(workspace, specs, args.all), args.explicit)
    for receipt in changed:
        workspace.reporter.note(f"{receipt.node.label} is now {word}")
    if not changed:
        workspace.reporter.note(f"all that matches is {word} already")
