"""Run the smoke tests of installed packages."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.terminal import print_error, stdout_as_stderr
from hpcpkg.environments.spec_lookup import installed_in
from hpcpkg.ops.diagnosis import smoke_test
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages; by default, all that hpcpkg built", required=False)


def run(args: Namespace, workspace: Workspace) -> int:
    specs, failures = specs_of(args), 0
    in_environment = installed_in(workspace, specs)
    for receipt in in_environment or workspace.store.all_matching(specs):
        if receipt.node.external and not args.specs:
            continue
        try:
            with stdout_as_stderr():
                outcome = "passed" if smoke_test(workspace, receipt) else "has no test"
        except HpcpkgError as error:
            print_error(error)
            outcome, failures = "failed", failures + 1
        print(f"{receipt.node.label} {outcome}", flush=True)
    return 1 if failures else 0
