"""Run a command with installed packages loaded: run SPEC -- COMMAND."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.processes import replace_process
from hpcpkg.environments.spec_lookup import receipts_to_load
from hpcpkg.shell.loading import cpu_mismatch, load_receipts
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.usage = "hpcpkg run SPEC [SPEC ...] -- COMMAND [ARGUMENT ...]"
    add_specs(parser, "the packages to load")
    parser.set_defaults(command_line=[])


def run(args: Namespace, workspace: Workspace) -> None:
    if not args.command_line or not args.command_line[0]:
        raise UsageError("the command goes after --", hint="as in `hpcpkg run hwloc -- lstopo`")
    receipts = receipts_to_load(workspace, specs_of(args), os.environ)
    if problem := cpu_mismatch(receipts, workspace.cache_dir):
        raise HpcpkgError(problem, hint="run it on a node of that kind, or install it for this one")
    environ = load_receipts(workspace.store, receipts, workspace.environ)
    replace_process(args.command_line, environ, args.umask)
