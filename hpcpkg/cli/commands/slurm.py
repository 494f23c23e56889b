"""List, attach to or cancel the installs that run as Slurm jobs."""

from __future__ import annotations

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.base.units import counted
from hpcpkg.cli.install_progress import install_progress
from hpcpkg.cli.tables import print_table
from hpcpkg.cli.terminal import say
from hpcpkg.slurm.job import run_job
from hpcpkg.slurm.manage import attach, cancel, list_runs
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    actions.add_parser("list", aliases=["ls"], help="list your runs, and how far each has come")
    for name, text in (("attach", "follow a run until it ends"), ("cancel", "cancel a run's jobs")):
        actions.add_parser(name, help=text).add_argument(
            "id", metavar="RUN", nargs="?", default="", help="needed if several are in the queue"
        )
    job = actions.add_parser("job", description="What each submitted job executes.")
    job.add_argument("root", type=Path)
    job.add_argument("folder", type=Path)
    job.add_argument("number", type=int)


def run(args: Namespace, workspace: Workspace) -> int:
    if args.action == "job":
        return 0 if run_job(args.root, args.folder, args.number) else 1
    if args.action == "attach":
        with install_progress() as observer:
            attach(workspace, args.id, observer)
    elif args.action == "cancel":
        chosen, count = cancel(workspace, args.id)
        say(f"cancelled {counted(count, 'job')} of the run {chosen.id} of {chosen.title}")
    else:
        _list(workspace)
    return 0


def _list(workspace: Workspace) -> None:
    rows = []
    for each, state, installed, total in list_runs(workspace):
        submitted = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.created))
        rows.append([each.id, submitted, state, f"{installed}/{total}", each.title])
    if rows:
        print_table(rows, ["RUN", "SUBMITTED", "STATE", "INSTALLED", "SPECS"])
    else:
        say("you have no Slurm runs")
