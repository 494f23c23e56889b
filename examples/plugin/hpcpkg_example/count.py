"""Print how many recipes there are."""

from argparse import ArgumentParser, Namespace

from hpcpkg.api import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("start", nargs="?", default="", help="count only names that begin so")


def run(args: Namespace, workspace: Workspace) -> None:
    print(sum(name.startswith(args.start) for name in workspace.catalog.names()))
