"""Add installed packages to the shell's environment."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import Command, UsageError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.shell import add_shell_options, change_shell
from hpcpkg.environments.spec_lookup import receipts_to_load
from hpcpkg.model.node import HASH_LENGTH
from hpcpkg.shell.loading import cpu_mismatch, load_receipts, loaded
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages to load, with all that they link or run", required=False)
    add_shell_options(parser)
    parser.add_argument("--list", action="store_true", help="show what is loaded")


def run(args: Namespace, workspace: Workspace) -> None:
    specs = specs_of(args)
    if args.list == bool(specs):
        raise UsageError("give either a spec or --list", command=Command("load", "--help"))
    if args.list:
        for home in loaded(workspace.environ):
            if len(home.hash) == HASH_LENGTH:  # an activation is in the same journal
                print(home.label)
    else:
        # The shell's own variables: the workspace's also have HPCPKG_ENV set by -e.
        receipts = receipts_to_load(workspace, specs, os.environ)
        change_shell(args, os.environ, load_receipts(workspace.store, receipts, os.environ))
        if problem := cpu_mismatch(receipts, workspace.cache_dir):
            workspace.reporter.warn(f"{problem}: use it only in jobs on such nodes")
