"""Build a package of the environment from a working tree.

Each `install` then rebuilds it, and what depends on it, if the tree has changed.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.cli.arguments import add_specs, spec_of
from hpcpkg.cli.commands import undevelop
from hpcpkg.cli.terminal import say
from hpcpkg.environments.develop import develop
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the package, with the version that the tree counts as")
    add = parser.add_mutually_exclusive_group().add_argument
    add("-p", "--path", type=Path, metavar="DIR", help="default: NAME in the environment's folder")
    add("--remove", action="store_true", help="the same as `undevelop`")


def run(args: Namespace, workspace: Workspace) -> None:
    if args.remove:
        undevelop.run(args, workspace)
    else:
        spec = spec_of(args)
        say(f"{spec} is developed in {develop(workspace, spec, args.path)}")
