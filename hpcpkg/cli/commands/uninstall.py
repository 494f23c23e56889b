"""Remove installed packages."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import Command, UsageError
from hpcpkg.cli.arguments import add_specs, add_yes, specs_of
from hpcpkg.cli.terminal import confirm_removal
from hpcpkg.environments.registry import HOLDER, ROLLBACK_HOLDER
from hpcpkg.environments.spec_lookup import by_hash, installed_in, resolve_in_environment
from hpcpkg.model.spec import Spec
from hpcpkg.ops.uninstall import InUse, plan_uninstall, uninstall
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages to remove", required=False)
    add_yes(parser)
    parser.add_argument("-R", "--dependents", action="store_true", help="also what depends on them")
    parser.add_argument(
        "-a", "--all", action="store_true", help="every match of a spec; with no spec, everything"
    )
    parser.add_argument("-f", "--force", action="store_true", help="even if environments lock it")


def run(args: Namespace, workspace: Workspace) -> None:
    specs = specs_of(args)
    if not specs and not args.all:
        raise UsageError("give a spec, or --all", command=Command("uninstall", "--help"))
    if workspace.environment and args.all:
        specs = [by_hash(receipt) for receipt in installed_in(workspace, specs)]
    else:
        specs = [resolve_in_environment(workspace, spec, strict=True) for spec in specs] or [Spec()]
    try:
        homes = plan_uninstall(
            workspace, specs, every_match=args.all, dependents=args.dependents, force=args.force
        )
    except InUse as error:
        if any(HOLDER in line for line in error.details):
            hint = "`remove` it there and `concretize`, `env forget` that, or pass --force"
            raise error.replace(hint=hint) from None
        if any(ROLLBACK_HOLDER in line for line in error.details):
            hint = "run `rollback --forget` in that environment, or pass --force"
            raise error.replace(hint=hint) from None
        raise
    if not homes:
        workspace.reporter.note("nothing is installed")
        return
    confirm_removal(args, (home.label for home in homes))
    uninstall(workspace, homes, force=args.force)
