"""Move the environment's packages to newer versions, and install them.

With names, only those move, and what must move with them. It does not ask:
`hpcpkg rollback` undoes it.
"""

from __future__ import annotations

import textwrap
from argparse import ArgumentParser, Namespace

from hpcpkg.base.units import counted
from hpcpkg.cli.arguments import add_specs
from hpcpkg.cli.install_options import add_install_options, install_options
from hpcpkg.cli.install_progress import install_progress
from hpcpkg.cli.moves import print_moves
from hpcpkg.cli.terminal import say, screen_width
from hpcpkg.concretize.git_refs import RefState
from hpcpkg.concretize.moves import moves_between
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.environments.activation import note_outdated_shell
from hpcpkg.environments.changes import upgrading
from hpcpkg.environments.changes.outdated import obstacles_by_hash
from hpcpkg.environments.changes.rollback import finish_rollback
from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import caches_for, plan_install, solver_for
from hpcpkg.schedule.plan import Plan
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the names of packages; by default, all that the roots use", required=False)
    add = parser.add_argument
    add("-n", "--dry-run", action="store_true", help="show the difference, and change nothing")
    add_install_options(parser)
    add("--deprecated", action="store_true", help="allow deprecated versions")


def run(args: Namespace, workspace: Workspace) -> None:
    environment, options = workspace.require_environment(), install_options(args)
    if not args.dry_run:
        finish_rollback(workspace)
    names = upgrading.names_to_upgrade(workspace, args.specs)
    retriever, caches = Retriever(workspace.sources), caches_for(workspace, options)
    solving = SolveOptions(deprecated=args.deprecated, caches=caches)
    while True:
        plan = upgrading.plan_upgrade(workspace, names, solving, solver_for(options, retriever))
        print_moves(moves_between(plan.old.graph, plan.new.graph))
        _say_what_stays(workspace, plan)
        steps = plan_install(workspace, plan.new.graph, options, caches)
        _say_steps(steps, "would" if args.dry_run else "will")
        if plan.new == plan.old:
            say("nothing to upgrade" + ("" if names else "; `outdated` lists what is held back"))
        if args.dry_run:
            _, missing = retriever.locate_all(steps.artifacts)
            if missing:
                error = MissingSources(missing)
                workspace.reporter.warn("\n  ".join([error.cause, *error.details, error.hint]))
            return
        try:
            with install_progress() as observer:
                upgrading.install_upgrade(workspace, plan, options, observer, retriever)
            break
        except BaseException as error:
            if isinstance(error, MissingSources) and retriever.take_download_miss():
                continue
            if plan.new != plan.old == environment.lockfile:
                say("the lockfile and the view are as they were")
            raise
    note_outdated_shell(workspace)
    if plan.new != plan.old and workspace.config.settings.rollback_states:
        say(f"upgraded; to undo it: {environment.command('rollback')}")


def _say_what_stays(workspace: Workspace, plan: upgrading.UpgradePlan) -> None:
    """Say why each named package is not at its newest release."""
    for node in plan.old.graph.in_order():
        if node.hash in plan.refs and (problem := plan.refs[node.hash].problem):
            workspace.reporter.warn(f"{node.name} stays at its commit: {problem}")
    obstacles = obstacles_by_hash(workspace, plan.new) if plan.names else {}
    before = {(node.name, node.version, node.git) for node in plan.old.graph.nodes.values()}
    for node in plan.new.graph.in_order():
        if node.name not in plan.names or node.hash not in obstacles:
            continue
        newest = obstacles[node.hash].newest(node)
        stays = (node.name, node.version, node.git) in before
        if newest != node.version:
            verb, why = "stays" if stays else "stops", obstacles[node.hash].explain(node)
            text = f"{node.name} {verb} at {node.version}, though there is {newest}:\n{why}"
            say(text.replace("\n", "\n  "))
        elif stays and not plan.refs.get(node.hash, RefState()).problem:
            say(f"{node.name} is up to date, at {node.git or node.version}")


def _say_steps(plan: Plan, verb: str) -> None:
    steps = [step for step in plan.steps if not step.node.external]
    for action, is_pulled in (("build", False), ("pull", True)):
        if names := [step.node.name for step in steps if bool(step.binary) == is_pulled]:
            text = f"{verb} {action} {counted(len(names), 'package')}: {', '.join(names)}"
            say(textwrap.fill(text, screen_width(), subsequent_indent="  ", break_on_hyphens=False))
