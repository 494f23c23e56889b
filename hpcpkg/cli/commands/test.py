"""Run the smoke tests of installed packages.

A failure does not stop the other tests. `hpcpkg test run` is the same command.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import UsageError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.testing import add_report_options, report_of, run_smoke_tests
from hpcpkg.ops.smoke_tests import nodes_to_test
from hpcpkg.workspace import Workspace

_SPACK_ACTIONS = ("run", "list", "find", "status", "results", "remove")


def configure(parser: ArgumentParser) -> None:
    purpose = "the packages; by default, the environment's, or all that hpcpkg built"
    add_specs(parser, purpose, required=False)
    add = parser.add_argument
    add("-x", "--explicit", action="store_true", help="only what was asked for")
    add("--externals", action="store_true", help="the site's own software too")
    add("--fail-first", action="store_true", help="stop after the first package that fails")
    add_report_options(parser)


def run(args: Namespace, workspace: Workspace) -> int:
    failures, action = 0, _action(args, workspace)
    if action not in ("", "run"):  # before a report of an earlier run is overwritten
        hint = "`hpcpkg test` prints each result, and --log-file keeps them"
        raise UsageError(f"there is no `test {action}`", hint=hint)
    with report_of(args, workspace).writing() as report:
        if action == "run":
            args.specs = args.specs[1:]
        nodes = nodes_to_test(
            workspace, specs_of(args), externals=args.externals, explicit=args.explicit
        )
        for node, outcome in run_smoke_tests(nodes, report):
            print(f"{node.label} {outcome}", flush=True)
            failures += outcome == "failed"
            if failures and args.fail_first:
                break
    return 1 if failures else 0


def _action(args: Namespace, workspace: Workspace) -> str:
    """The first word, if it is an action of Spack's `test` and no installed package."""
    word = args.specs[0] if args.specs else ""
    return word if word in _SPACK_ACTIONS and not workspace.store.homes(word) else ""
