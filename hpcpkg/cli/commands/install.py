"""Build and install packages, and what they need."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import UsageError
from hpcpkg.cli.arguments import add_specs
from hpcpkg.cli.install_options import add_install_options, install_options
from hpcpkg.cli.installing import install_in_environment, install_specs
from hpcpkg.cli.solving import (
    add_solve_options,
)
from hpcpkg.cli.testing import add_report_options, check_what_was_not_built, report_of
from hpcpkg.ops.reports.installs import InstallWatcher
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(
        parser, "the packages, solved together; in an environment, all by default", required=False
    )
    add = parser.add_argument
    add(
        "--dry-run", action="store_true", help="show the plan and its downloads, and change nothing"
    )
    add("--only", choices=["dependencies"], help="leave out the packages themselves")
    add("-k", "--keep-going", action="store_true", help="if sources are missing, build the rest")
    add("--add", action="store_true", help="make the packages roots of the environment")
    add("--only-concrete", action="store_true", help="install the lockfile as it is; never solve")
    purpose = "run the tests of the packages that you name, or of all; a failure fails the install"
    add("--test", choices=["root", "all"], help=purpose)
    add_report_options(parser)
    add_install_options(parser)
    add_solve_options(parser)


def run(args: Namespace, workspace: Workspace) -> int:
    options, report = install_options(args), report_of(args, workspace)
    if args.dry_run and report.path:
        raise UsageError("--dry-run installs nothing, so it writes no report")
    with report.writing():
        watcher = InstallWatcher(report)
        if workspace.environment or args.add or args.only_concrete:
            install_in_environment(args, workspace, options, watcher)
        else:
            install_specs(args, workspace, options, watcher)
        return 0 if check_what_was_not_built(watcher.untested, report) else 1
