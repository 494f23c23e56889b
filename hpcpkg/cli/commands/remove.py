"""Remove roots from the environment's manifest."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.terminal import say
from hpcpkg.environments.editing import remove_specs
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the roots to remove; they stay installed until gc")
    purpose = "the definition or group to remove from"
    parser.add_argument("-l", "--list-name", metavar="NAME", default="specs", help=purpose)


def run(args: Namespace, workspace: Workspace) -> None:
    for spec in remove_specs(workspace, specs_of(args), args.list_name):
        say(f"removed {spec}")
