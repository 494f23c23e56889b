"""Move the environment's packages to newer versions, and install them.

With names, only those move, and what must move with them. It does not ask:
`hpcpkg rollback` undoes it.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from hpcpkg.base.units import counted
from hpcpkg.cli.install_options import add_install_options, install_options
from hpcpkg.cli.install_progress import install_progress
from hpcpkg.cli.moves import print_moves, say_wrapped
from hpcpkg.cli.terminal import say
from hpcpkg.concretize.git_refs import RefState
from hpcpkg.concretize.moves import moves_between, version_of
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.environments.activation import note_outdated_shell
from hpcpkg.environments.changes import upgrading
from hpcpkg.environments.changes.outdated import obstacles_by_hash
from hpcpkg.environments.changes.pip_releases import HELD_FOR_PIP, newer_releases, why_not
from hpcpkg.environments.changes.rollback import finish_rollback
from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import caches_for, install_graph, plan_install, solver_for
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.pip import distribution_of, is_pip, is_pip_wheel
from hpcpkg.schedule.plan import Plan
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    purpose = "the names of packages; by default, all that the roots use"
    add("specs", metavar="NAME", nargs="*", default=[], help=purpose)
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

    def install_first(graph: Graph) -> None:
        say("installing `specs` first, since a project in the pip list may need them")
        with install_progress() as observer:
            whole = options._replace(explicit=False)
            install_graph(workspace, graph, whole, observer, caches, retriever)

    while True:
        solver, install = solver_for(options, retriever), None if args.dry_run else install_first
        plan = upgrading.plan_upgrade(workspace, names, solving, solver, install=install)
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
            workspace.reporter.warn(f"{node.name} stays at its commit:\n  {problem}")
    for name in sorted(plan.held):
        say_wrapped(f"{name} stays: {HELD_FOR_PIP}; `upgrade -n {name}` says why")
    before = {(node.name, version_of(node)) for node in plan.old.graph.nodes.values()}
    for node, newest, why in _named_packages(workspace, plan):
        stays = (node.name, version_of(node)) in before
        name = distribution_of(node).project if is_pip(node) else node.name
        if newest:
            verb = "stays" if stays else "stops"
            say_wrapped(f"{name} {verb} at {version_of(node)}, though there is {newest}:\n{why}")
        elif stays and not plan.refs.get(node.hash, RefState()).problem:
            say(f"{name} is up to date, at {version_of(node)}")


def _named_packages(
    workspace: Workspace, plan: upgrading.UpgradePlan
) -> Iterator[tuple[Node, str, str]]:
    """Each named node of the new graph, its newer release if it has one, and what stops that."""
    nodes = [node for node in plan.new.graph.in_order() if node.name in plan.names]
    obstacles = obstacles_by_hash(workspace, plan.new) if nodes else {}
    for node in (node for node in nodes if node.hash in obstacles):
        newest = obstacles[node.hash].newest(node)
        if newest == node.version:
            yield node, "", ""
        else:
            yield node, newest.text, obstacles[node.hash].explain(node)
    listed = [node for node in nodes if node.hash in plan.new.pip.installs]
    if listed and (newer := newer_releases(workspace, plan.new)) is not None:
        for node in listed:
            project = distribution_of(node).project
            version = newer.get(project, "")
            yield node, version, version and why_not(workspace, plan.new, project, version)


def _say_steps(plan: Plan, verb: str) -> None:
    steps = [step for step in plan.steps if not step.node.external]
    wheels = [s for s in steps if is_pip_wheel(s.node)]
    steps = [step for step in steps if step not in wheels]
    for action, is_pulled in (("build", False), ("pull", True)):
        if names := [step.node.name for step in steps if bool(step.binary) == is_pulled]:
            say_wrapped(f"{verb} {action} {counted(len(names), 'package')}: {', '.join(names)}")
    if wheels:
        say(f"{verb} install {counted(len(wheels), 'wheel')} for the pip list")
