"""Find or list the site's compilers."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.cli.tables import print_added, print_externals
from hpcpkg.cli.terminal import say
from hpcpkg.externals.site_policy import site_policy
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    find = actions.add_parser("find", aliases=["add"], help="add compilers to packages.yaml")
    find.add_argument(
        "paths", metavar="PREFIX", type=Path, nargs="*", help="search here instead of the PATH"
    )
    actions.add_parser("list", aliases=["ls"], help="list the site's compilers that solves can use")


def run(args: Namespace, workspace: Workspace) -> None:
    if args.action in ("find", "add"):
        from hpcpkg.externals.find_and_declare import find_compilers

        print_added(workspace, find_compilers(workspace, args.paths))
        return
    policy, names = site_policy(workspace), workspace.catalog.compilers
    compilers = [decl for name in sorted(names) for decl in policy.externals_of(name)]
    if not compilers:
        say("no compiler is known; load one's module, or run `hpcpkg compiler find PREFIX`")
    print_externals(compilers)
