"""Remove packages that nothing needs, and unfinished builds."""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from hpcpkg.base.errors import Command
from hpcpkg.base.units import counted, format_size
from hpcpkg.cli.arguments import add_yes
from hpcpkg.cli.terminal import confirm_removal, say
from hpcpkg.environments.registry import missing_environments
from hpcpkg.ops.uninstall import collect, kept_for_rollback, plan_gc
from hpcpkg.store import Home
from hpcpkg.store.disk_use import DiskUse, freed_by_removing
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
    use = freed_by_removing(workspace.store.own, homes)
    if not homes:
        workspace.reporter.note("there is nothing to remove")
    elif args.dry_run:
        print("\n".join(_lines(homes, use)), flush=True)
        say(f"would free {_amount(use.total, homes)}")
    else:
        confirm_removal(args, [*_lines(homes, use), f"in all: {_amount(use.total, homes)}"])
    if not args.dry_run and (removed := collect(workspace, homes, use.sizes)):
        spared = sum(use.sizes[home.hash] for home in set(homes).difference(removed))
        say(f"freed {_amount(max(use.total - spared, 0), removed)}")
    for folder, kept in kept_for_rollback(workspace).items():
        size = freed_by_removing(workspace.store.own, kept).total
        say(f"kept only for rollback: {_amount(size, kept)}; to let gc free that:")
        say(f"  {Command('rollback', '--forget', global_options=['-e', folder])}")


def _amount(size: int, homes: Sequence[Home]) -> str:
    return f"{format_size(size)} in {counted(len(homes), 'package')}"


def _lines(homes: Sequence[Home], use: DiskUse) -> list[str]:
    width = max(len(home.label) for home in homes)
    return [f"{home.label:<{width}}  {format_size(use.sizes[home.hash]):>8}" for home in homes]
