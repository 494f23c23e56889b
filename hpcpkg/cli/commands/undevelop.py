"""Take packages out of develop mode. Their working trees stay."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.terminal import say
from hpcpkg.environments.editing import unset_develop
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages to build from their released sources again")


def run(args: Namespace, workspace: Workspace) -> None:
    names = [spec.name for spec in specs_of(args)]
    unset_develop(workspace.require_environment(), names)
    say(f"no longer developed: {', '.join(names)}")
