"""Take loaded packages out of the shell's environment."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import Command, UsageError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.shell import add_shell_options, change_shell
from hpcpkg.shell.loading import unload
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages to unload; without any, all", required=False)
    add_shell_options(parser)
    parser.add_argument("-a", "--all", action="store_true", help="unload everything")


def run(args: Namespace, workspace: Workspace) -> None:
    specs = specs_of(args)
    if args.all and specs:
        raise UsageError("give either a spec or --all", command=Command("unload", "--help"))
    change_shell(args, workspace.environ, unload(workspace.store, specs, workspace.environ))
