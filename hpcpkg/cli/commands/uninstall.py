"""Remove installed packages."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import UsageError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.confirmation import add_yes, confirm_removal
from hpcpkg.model.spec import Spec
from hpcpkg.ops.uninstall import plan_uninstall, uninstall
from hpcpkg.ops.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages to remove", required=False)
    add_yes(parser)
    parser.add_argument("-R", "--dependents", action="store_true", help="also what needs them")
    parser.add_argument(
        "-a", "--all", action="store_true", help="every match of a spec; with no spec, everything"
    )


def run(args: Namespace, workspace: Workspace) -> None:
    specs = specs_of(args)
    if not specs and not args.all:
        raise UsageError("give a spec, or --all", command="hpcpkg uninstall --help")
    homes = plan_uninstall(
        workspace, specs or [Spec()], every_match=args.all, dependents=args.dependents
    )
    if not homes:
        workspace.reporter.note("nothing is installed")
        return
    confirm_removal(args, (home.label for home in homes))
    uninstall(workspace, homes)
