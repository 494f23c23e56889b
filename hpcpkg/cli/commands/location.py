"""Print the prefix of an installed package."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import add_specs, spec_of
from hpcpkg.ops.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "one installed package")
    parser.add_argument("-i", "--install-dir", action="store_true", help="its prefix (the default)")


def run(args: Namespace, workspace: Workspace) -> None:
    print(workspace.store.one_matching(spec_of(args)).prefix)
