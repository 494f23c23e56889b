"""Build a package of the environment from a working tree.

Each `install` then rebuilds it, and what depends on it, if the tree has changed.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.cli.arguments import add_specs, spec_of, specs_of
from hpcpkg.cli.terminal import say
from hpcpkg.ops.environments.develop import develop
from hpcpkg.ops.environments.editing import unset_develop
from hpcpkg.ops.environments.environment import required
from hpcpkg.ops.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the package, with the version that the tree counts as")
    add = parser.add_mutually_exclusive_group().add_argument
    add("-p", "--path", type=Path, metavar="DIR", help="default: NAME in the environment's folder")
    add("--remove", action="store_true", help="go back to the released source; the tree stays")


def run(args: Namespace, workspace: Workspace) -> None:
    if args.remove:
        names = [spec.name for spec in specs_of(args)]
        unset_develop(required(workspace), names)
        say(f"no longer developed: {', '.join(names)}")
    else:
        spec = spec_of(args)
        say(f"{spec} is developed in {develop(workspace, spec, args.path)}")
