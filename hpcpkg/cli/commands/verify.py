"""Check installed packages against their manifests, and inspect them again."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.install_progress import install_progress
from hpcpkg.cli.terminal import print_error, say
from hpcpkg.ops.verify import Damage, repair, verify
from hpcpkg.workspace import Workspace

_MOST_FAULTS = 10


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages, with what they need; by default, all", required=False)
    parser.add_argument("--repair", action="store_true", help="install the damaged ones again")


def run(args: Namespace, workspace: Workspace) -> None:
    damage = verify(workspace, specs_of(args))
    if args.repair and any(each.graph for each in damage):
        say(f"repairing {', '.join(each.label for each in damage if each.graph)}")
        with install_progress() as observer:
            obstacles = repair(workspace, damage, observer)
        for error in obstacles:
            print_error(error)
        damage = verify(workspace, specs_of(args))
    for each in damage:
        _print(each)
    if not damage:
        say("nothing is damaged")
        return
    cause = f"{len(damage)} package{' is' if len(damage) == 1 else 's are'} damaged"
    if not args.repair and any(each.graph for each in damage):
        raise HpcpkgError(cause, command=Command("verify", "--repair", *args.specs))
    if all(each.upstream for each in damage):
        raise HpcpkgError(cause, hint="only those who install into an upstream store can repair it")
    raise HpcpkgError(cause, hint="uninstall each, and install it again")


def _print(damage: Damage) -> None:
    print(damage.label)
    for fault in damage.faults[:_MOST_FAULTS]:
        print(f"  {fault}")
    if len(damage.faults) > _MOST_FAULTS:
        print(f"  and {len(damage.faults) - _MOST_FAULTS} more")
