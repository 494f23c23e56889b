"""Move all that links one library onto another, without compiling it.

NEW is built if it has to be. Each package above OLD is copied, and relinked to NEW, if its ELF
files find there all that they use. Modules and explicit marks move to the copies, and `gc` then
frees the old installs. In an environment, only its packages move, and its lockfile with them.
`replace --rebuild`, with no specs, puts real builds in the place of the relinked installs.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import Command, UsageError
from hpcpkg.cli.arguments import add_specs, add_yes, global_options, specs_apart
from hpcpkg.cli.install_options import add_install_options, install_options
from hpcpkg.cli.install_progress import install_progress
from hpcpkg.cli.screens.replacing import (
    plan_lines,
    refuse_obstacles,
    say_what_is_left,
    what_is_unchecked,
)
from hpcpkg.cli.terminal import confirm, say
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.environments.changes.rollback import finish_rollback
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import caches_for, solver_for
from hpcpkg.model.graph import Graph
from hpcpkg.replace.choosing import choose_new
from hpcpkg.replace.planning import ReplacePlan, plan_rebuild, plan_replace
from hpcpkg.replace.stack import find_old
from hpcpkg.replace.switching import carry_out, install_quietly
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "OLD, which is installed, and NEW", required=False)
    add_yes(parser)
    add = parser.add_argument
    add("-n", "--dry-run", action="store_true", help="show the plan, and change nothing")
    add("--rebuild", action="store_true", help="build from source what cannot be relinked")
    add(
        "--unused-by",
        action="append",
        default=[],
        type=str.lower,
        metavar="PACKAGE",
        help="relink PACKAGE, which depends on OLD and has none of its code",
    )
    add_install_options(parser)
    add("--deprecated", action="store_true", help="allow a deprecated version for NEW")


def run(args: Namespace, workspace: Workspace) -> None:
    specs, options = specs_apart(args), install_options(args)
    if len(specs) != 2 and (specs or not args.rebuild):
        raise UsageError(
            f"replace takes two specs, OLD and NEW, not {len(specs)}",
            command=Command("replace", "zlib@1.3.1", "zlib@1.3.2"),
        )
    if workspace.environment and not args.dry_run:
        finish_rollback(workspace)
    store, retriever = workspace.store, Retriever(workspace.sources)
    if specs:
        old = find_old(workspace, *specs)
        caches = caches_for(workspace, options)
        solving = SolveOptions(deprecated=args.deprecated, caches=caches)
        new = choose_new(workspace, old, specs[1], solver_for(options, retriever), solving)
        plan = plan_replace(workspace, old.node, new, args.unused_by)
    else:
        plan = plan_rebuild(workspace)
    _check(args, workspace, plan)
    if not plan.successors:
        say("nothing is relinked")
    elif args.dry_run:
        print(*plan_lines(workspace, plan, options), sep="\n")
        if remark := what_is_unchecked(workspace, plan):
            say(remark)
    else:
        _confirm(args, workspace, plan)
        with store.pin(Graph.union([plan.after, plan.before.below(*(u.old for u in plan.users))])):
            if what_is_unchecked(workspace, plan):
                with install_progress() as observer:
                    install_quietly(workspace, new, options, observer, retriever)
                agreed, plan = plan, plan_replace(workspace, old.node, new, args.unused_by)
                _check(args, workspace, plan)
                if plan.after != agreed.after:
                    _confirm(args, workspace, plan)
            again = _command(args, args.rebuild)
            with install_progress() as observer:
                carry_out(workspace, plan, options, observer, retriever, again)
        say_what_is_left(workspace, plan)


def _confirm(args: Namespace, workspace: Workspace, plan: ReplacePlan) -> None:
    lines = plan_lines(workspace, plan, install_options(args))
    if args.yes_to_all:
        say("\n".join(lines))
    confirm(args, "The plan:", lines, "nothing was replaced")


def _check(args: Namespace, workspace: Workspace, plan: ReplacePlan) -> None:
    if not args.rebuild:
        refuse_obstacles(workspace, plan, _command(args, rebuild=True))


def _command(args: Namespace, rebuild: bool) -> Command:
    flags = ["--rebuild"] * rebuild + [f"--unused-by={name}" for name in args.unused_by]
    return Command("replace", *flags, *args.specs, global_options=global_options(args))
