"""The steps of `hpcpkg install`, outside an environment and in one."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hpcpkg.advice.checks import warn_of_unused
from hpcpkg.base.errors import UsageError
from hpcpkg.buildcache.lookup import BinaryCaches
from hpcpkg.cli.arguments import specs_of
from hpcpkg.cli.install_progress import install_progress
from hpcpkg.cli.screens.plan import print_plan
from hpcpkg.cli.solving import (
    require_specs_or_environment,
    say_what_changed,
    solve_options,
)
from hpcpkg.cli.terminal import say
from hpcpkg.concretize.faulty_versions import warn_of_faulty_versions
from hpcpkg.concretize.solving import solve_request
from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import caches_for, install, install_graph, plan_install, solver_for
from hpcpkg.install.options import InstallOptions
from hpcpkg.install.testing import with_tests
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.ops.reports.installs import InstallWatcher
from hpcpkg.schedule.events import Observer
from hpcpkg.workspace import Workspace


def install_specs(
    args: Namespace, workspace: Workspace, options: InstallOptions, watcher: InstallWatcher
) -> None:
    """Solve and install the specs of the command line, or only print the plan."""
    require_specs_or_environment(args, workspace)
    if args.dry_run:
        caches, retriever = caches_for(workspace, options), Retriever(workspace.sources)
        solver = solver_for(options, retriever)
        graph = solve_request(
            workspace, specs_of(args), solver, solve_options(args)._replace(caches=caches)
        )
        warn_of_unused(workspace, graph, specs_of(args))
        _show_plan(workspace, graph, options, retriever, caches)
        return
    with _progress(watcher) as observer:
        install(workspace, specs_of(args), options, observer, solve_options(args))


def install_in_environment(
    args: Namespace, workspace: Workspace, options: InstallOptions, watcher: InstallWatcher
) -> None:
    """Lock the environment if it has to be, and install it, or only print the plan."""
    from hpcpkg.environment_files.lockfile import Lockfile
    from hpcpkg.environments import activation, develop, editing, installing, locking
    from hpcpkg.environments.changes.remote_pins import for_solving
    from hpcpkg.environments.changes.rollback import finish_rollback
    from hpcpkg.environments.errors import SpecsNeeded
    from hpcpkg.environments.rehashing import buildable_graph

    if args.add and (args.dry_run or args.only_concrete):
        raise UsageError(
            "--add changes the environment, so it takes no --dry-run or --only-concrete"
        )
    if not args.dry_run:
        finish_rollback(workspace)
    workspace = for_solving(workspace)
    environment, specs = workspace.require_environment(), specs_of(args)
    retriever = Retriever(workspace.sources)

    def relock(old: Lockfile | None = None) -> Graph:
        solve = locking.solve_environment if args.dry_run else locking.lock
        # The lockfile is for the roots too, whatever this install leaves out.
        solver = solver_for(options._replace(only=None), retriever)
        caches = caches_for(workspace, options)
        settings = solve_options(args)._replace(caches=caches)
        try:
            result = solve(workspace, settings, old=old, solver=solver)
        except SpecsNeeded as needed:
            if args.dry_run:
                raise
            say("installing `specs` first, since a project in the pip list may need them")
            with _progress(watcher) as observer:
                whole = options._replace(explicit=False, only=None)
                install_graph(workspace, needed.graph, whole, observer, caches, retriever)
            result = solve(workspace, settings._replace(fresh=False), old=old, solver=solver)
        say_what_changed(result, dry_run=args.dry_run)
        return result.lockfile.graph

    with editing.tentatively_added(workspace, specs if args.add else ()):
        is_locked = args.only_concrete or locking.is_current(environment)
        before = environment.lockfile or locking.NO_LOCKFILE
        graph = environment.graph if is_locked else relock()
    warn_of_faulty_versions(workspace, graph)  # an existing lockfile has not been checked yet
    warn_of_unused(workspace, graph, ())
    if args.dry_run:
        graph = installing.part_of(environment, specs, buildable_graph(workspace, graph, options))
        outdated = [node for node, _ in develop.outdated(workspace.store, graph)]
        _show_plan(workspace, graph, options, retriever, caches_for(workspace, options), outdated)
        return
    while True:
        try:
            with _progress(watcher) as observer:
                installing.install_environment(workspace, specs, options, observer, retriever)
            activation.note_outdated_shell(workspace)
            return
        except MissingSources as error:
            if is_locked and any(each.is_absent for each in error.unavailable):
                remark = f"other versions are tried only without {environment.lockfile_path}"
                raise error.replace(hint=f"{error.hint}; {remark}") from None
            if is_locked or not retriever.take_download_miss():
                raise
        relock(old=before)


@contextmanager
def _progress(watcher: InstallWatcher) -> Iterator[Observer]:
    with install_progress() as watcher.display:
        try:
            yield watcher
        finally:
            watcher.stopped()


def _show_plan(
    workspace: Workspace,
    graph: Graph,
    options: InstallOptions,
    retriever: Retriever,
    caches: BinaryCaches,
    outdated: Sequence[Node] = (),
) -> None:
    plan = plan_install(workspace, graph, options, caches)
    solver = solver_for(options._replace(only=None), retriever)
    with with_tests(workspace, plan, options, caches, solver) as whole:
        print_plan(whole, retriever, outdated)
