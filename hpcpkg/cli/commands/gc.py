"""Remove packages that nothing needs, and unfinished builds."""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import add_yes
from hpcpkg.cli.terminal import confirm_removal
from hpcpkg.environments.registry import missing_environments
from hpcpkg.ops.uninstall import collect, plan_gc
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_yes(parser)
    parser.add_argument(
        "-n", "--dry-run", action="store_true", help="only list what would be removed"
    )
    parser.add_argument(
        "-b",
        "--keep-build-dependencies",
        action="store_true",
        help="keep the build tools of the remaining packages",
    )


def run(args: Namespace, workspace: Workspace) -> None:
    homes = plan_gc(workspace, keep_build_dependencies=args.keep_build_dependencies)
    for folder in missing_environments(workspace.store):
        workspace.reporter.warn(
            f"the environment {folder} is moved or out of reach, and its packages stay\n"
            f"  if it is gone for good, run: hpcpkg env forget {shlex.quote(folder)}"
        )
    if not homes:
        workspace.reporter.note("there is nothing to remove")
    if args.dry_run:
        for home in homes:
            print(home.label)
        return
    if homes:
        confirm_removal(args, (home.label for home in homes))
    collect(workspace, homes)
