"""Add roots to the environment's manifest."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.terminal import say
from hpcpkg.environments import editing
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages to add")
    purpose = "the definition or group to add to"
    parser.add_argument("-l", "--list-name", metavar="NAME", default="specs", help=purpose)


def run(args: Namespace, workspace: Workspace) -> None:
    specs = specs_of(args)
    added = editing.add_specs(workspace, specs, args.list_name)
    for spec in dict.fromkeys(specs):
        say(f"added {spec}" if spec in added else f"{spec} is there already")
