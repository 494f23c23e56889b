"""Find or list software that the site has installed."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.cli.tables import print_added, print_externals
from hpcpkg.externals.site_policy import site_policy
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    find = actions.add_parser("find", help="search for installs and add them to packages.yaml")
    find.add_argument(
        "names",
        metavar="NAME",
        nargs="*",
        help="packages or virtuals; by default compilers, tools, Python, MPI and CUDA's stack",
    )
    find.add_argument(
        "-p",
        "--path",
        dest="paths",
        metavar="PREFIX",
        type=Path,
        action="append",
        default=[],
        help="search here instead of the PATH; may be repeated",
    )
    find.add_argument("--all", action="store_true", help="look for every package that can be found")
    find.add_argument("--not-buildable", action="store_true", help="never build what is found")
    actions.add_parser("list", aliases=["ls"], help="list the externals that solves can use")


def run(args: Namespace, workspace: Workspace) -> None:
    if args.action != "find":
        policy = site_policy(workspace)
        names = sorted({*policy.packages, *policy.installs})
        print_externals(decl for name in names for decl in policy.externals_of(name))
        return

    from hpcpkg.externals.find_and_declare import find_externals

    added = find_externals(
        workspace, args.names, args.paths, everything=args.all, buildable=not args.not_buildable
    )
    print_added(workspace, added)
