"""Add packages to the environment's manifest: specs, or with --pip, requirements."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.pip_arguments import add_pip_options, pip_items_of
from hpcpkg.cli.terminal import say
from hpcpkg.environments import editing
from hpcpkg.environments.pip_editing import add_requirements
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages to add", required=False)
    purpose = "the definition or group to add to"
    parser.add_argument("-l", "--list-name", metavar="NAME", default="specs", help=purpose)
    add_pip_options(parser)


def run(args: Namespace, workspace: Workspace) -> None:
    if items := pip_items_of(args):
        for message in add_requirements(workspace.require_environment(), items):
            say(message)
        return
    specs = specs_of(args)
    added = editing.add_specs(workspace, specs, args.list_name)
    for spec in dict.fromkeys(specs):
        say(f"added {spec}" if spec in added else f"{spec} is there already")
