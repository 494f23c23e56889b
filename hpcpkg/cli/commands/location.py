"""Print the prefix of an installed package, or the folder of an environment."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import add_specs, spec_of
from hpcpkg.environments.spec_lookup import resolve_in_environment
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "one installed package", required=False)
    parser.add_argument("-i", "--install-dir", action="store_true", help="its prefix (the default)")
    add = parser.add_argument
    purpose = "the folder of this environment, or of the one in use"
    add("-e", "--env", dest="place", metavar="NAME", nargs="?", const="", help=purpose)


def run(args: Namespace, workspace: Workspace) -> None:
    if args.place is None:
        print(workspace.store.one_matching(resolve_in_environment(workspace, spec_of(args))).prefix)
        return
    chosen = workspace.in_environment(args.place) if args.place else workspace
    print(chosen.require_environment().folder)
