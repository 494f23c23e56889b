"""Run a command in an environment, or with installed packages loaded."""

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
    parser.usage = "hpcpkg run [SPEC ...] -- COMMAND [ARGUMENT ...]"
    add_specs(parser, "the packages to load; without any, the environment", required=False)
    parser.add_argument(
        "--with-view", dest="view", metavar="NAME", help="use this view of the environment"
    )
    parser.set_defaults(command_line=[])


def run(args: Namespace, workspace: Workspace) -> None:
    if not args.command_line or not args.command_line[0]:
        example = "run -- python train.py" if workspace.environment else "run hwloc -- lstopo"
        raise UsageError("the command goes after --", hint=f"as in `hpcpkg {example}`")
    environ = _with_packages(args, workspace) if args.specs else _with_environment(args, workspace)
    workspace.reporter.warn_of_ignored_keys()
    replace_process(args.command_line, environ, args.umask)


def _with_packages(args: Namespace, workspace: Workspace) -> dict[str, str]:
    if args.view:
        raise UsageError("give either a spec or --with-view")
    receipts = receipts_to_load(workspace, specs_of(args), os.environ)
    if problem := cpu_mismatch(receipts, workspace.cache_dir):
        raise HpcpkgError(problem, hint="run it on a node of that kind, or install it for this one")
    return load_receipts(workspace.store, receipts, workspace.environ)


def _with_environment(args: Namespace, workspace: Workspace) -> dict[str, str]:
    from hpcpkg.environments.running import run_environ

    if workspace.environment is None:
        raise UsageError(
            "run needs a spec or an environment",
            hint="as in `hpcpkg run hwloc -- lstopo`, or `hpcpkg -e DIR run -- lstopo`",
        )
    return run_environ(workspace, os.environ, args.view)
