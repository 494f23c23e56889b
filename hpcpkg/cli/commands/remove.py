"""Remove packages from the environment's manifest: specs, or with --pip, requirements."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.pip_arguments import add_pip_options, pip_items_of
from hpcpkg.cli.terminal import say
from hpcpkg.environments.editing import remove_specs
from hpcpkg.environments.pip_editing import remove_requirements
from hpcpkg.environments.written_items import remove_as_written
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the roots to remove; they stay installed until gc", required=False)
    purpose = "the definition or group to remove from"
    parser.add_argument("-l", "--list-name", metavar="NAME", default="specs", help=purpose)
    add_pip_options(parser)


def run(args: Namespace, workspace: Workspace) -> None:
    if items := pip_items_of(args):
        for line in remove_requirements(workspace.require_environment(), items):
            say(f"removed {line}")
        return
    if args.list_name == "specs" and remove_as_written(workspace.require_environment(), args.specs):
        say("\n".join(f"removed {text}" for text in args.specs))
        return
    for spec in remove_specs(workspace, specs_of(args), args.list_name):
        say(f"removed {spec}")
