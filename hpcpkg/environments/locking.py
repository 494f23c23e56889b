"""Solves an environment's roots and writes the lockfile, keeping what is pinned where it can."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from hpcpkg.base.errors import FormatError
from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.concretize.failures import Failure, combined_error
from hpcpkg.concretize.options import DEFAULT_OPTIONS, SolveOptions, Solver
from hpcpkg.concretize.solving import concretize
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.lockfile import Lockfile, Root, refuse_newer, write_lockfile
from hpcpkg.environments.changes.history import record_state
from hpcpkg.environments.changes.remote_pins import (
    RemoteMove,
    lacks_pins,
    pins_in_use,
    remote_moves,
)
from hpcpkg.environments.group_solving import GroupSolver, matches_develop
from hpcpkg.environments.pins import Change
from hpcpkg.environments.pip_pins import PipChange, is_pip_current, pip_changes, without_pip_pins
from hpcpkg.environments.registry import register
from hpcpkg.model.graph import Graph
from hpcpkg.workspace import Workspace

NO_LOCKFILE = Lockfile((), Graph((), {}))


class LockResult(NamedTuple):
    """A new lockfile, and how it differs from the old one."""

    lockfile: Lockfile
    added: list[Root]
    removed: list[Root]
    changes: list[Change]
    pip_changes: Sequence[PipChange] = ()
    remote_moves: Sequence[RemoteMove] = ()


def is_current(environment: Environment) -> bool:
    """Whether the lockfile's roots, working trees, pip list and remotes are those of the manifest.

    One with an unresolved git ref is not current: a solve may resolve it.
    """
    lockfile, develop = environment.lockfile, environment.manifest.develop
    wanted = {(group.name, spec) for group in environment.groups for spec in group.specs}
    return (
        lockfile is not None
        and wanted == {(root.group, root.spec) for root in lockfile.roots}
        and matches_develop(lockfile.below(lockfile.roots), develop)
        and not any(node.is_unresolved for node in lockfile.graph.nodes.values())
        and is_pip_current(environment, lockfile)
        and not lacks_pins(environment, lockfile)
    )


def current_graph(workspace: Workspace, options: SolveOptions) -> Graph:
    """The locked graph or, if the manifest has changed, the graph that a solve would lock."""
    environment = workspace.require_environment()
    if is_current(environment):
        return environment.graph
    return solve_environment(workspace, options).lockfile.graph


def lock(
    workspace: Workspace,
    options: SolveOptions = DEFAULT_OPTIONS,
    *,
    force: bool = False,
    old: Lockfile | None = None,
    solver: Solver = concretize,
) -> LockResult:
    """Run ``solve_environment``, and write the lockfile if it changed. ``force`` pins nothing."""
    environment = workspace.require_environment()
    with exclusive(environment.state_folder / "solve"):
        environment.reload()
        if force:
            refuse_newer(environment.lockfile_path)
            old = NO_LOCKFILE
        with suppress(FormatError):  # keep the old lockfile's packages from gc meanwhile
            if environment.lockfile:
                record_state(workspace)
                register(workspace.store, environment.folder, environment.graph)
        result = solve_environment(workspace, options, old=old, solver=solver, force=force)
        if force or result.lockfile != environment.lockfile:
            write_lockfile(environment.lockfile_path, result.lockfile)
        environment.reload()
    register(workspace.store, environment.folder, result.lockfile.graph)
    return result


def solve_environment(
    workspace: Workspace,
    options: SolveOptions,
    *,
    old: Lockfile | None = None,
    solver: Solver = concretize,
    with_pip: bool = True,
    moving_pip: Collection[str] | None = (),
    force: bool = False,
) -> LockResult:
    """Solve the manifest's roots, pinning ``old`` or else the lockfile. Nothing is written.

    The pip packages ``moving_pip`` lose their pins; with None, all do. With no lockfile, the
    choices of a spack.lock are kept, unless ``force``.
    """
    environment = workspace.require_environment()
    old = old or environment.lockfile or NO_LOCKFILE
    pip_list = environment.pip_list  # a faulty list fails before the solve
    start = None
    if old is NO_LOCKFILE and not force and (path := environment.spack_lock_path):
        from hpcpkg.environments.from_spack.starting_pins import StartingPins

        start = StartingPins(path)
    roots: list[Root] = []
    graphs: dict[str, Graph] = {}
    changed: list[Change] = []
    failures: list[Failure] = []
    for group in environment.groups:
        if not graphs.keys() >= set(group.needs):
            workspace.reporter.warn(
                f"the group {group.name} is not solved: one that it needs failed"
            )
            continue
        needed = Graph.union(graphs[name] for name in group.needs)
        solve, given = start.for_group(group.name, solver, options) if start else (solver, options)
        group_solver = GroupSolver(workspace, group, old, needed, solve, given)
        hashes, graph = group_solver.solve()
        failures += group_solver.failures
        if not group_solver.failures:
            graphs[group.name] = graph
            roots += [Root(group.name, spec, hashes[spec]) for spec in group.specs]
            changed += group_solver.changes
    if failures:
        raise combined_error(workspace, failures)
    graph = Graph.union(graphs.values())
    new = Lockfile(tuple(roots), graph).trimmed()
    if start and roots:
        workspace.reporter.note(start.report(workspace, new, options))
    if pip_list and with_pip:
        from hpcpkg.environments.pip_locking import with_pip_list

        pins = without_pip_pins(old, moving_pip)
        new = with_pip_list(workspace, pip_list, new, pins, options, solver)
    new = new._replace(remotes=pins_in_use(workspace))
    before, after = ({(root.group, root.spec) for root in each.roots} for each in (old, new))
    return LockResult(
        new,
        added=[root for root in new.roots if (root.group, root.spec) not in before],
        removed=[root for root in old.roots if (root.group, root.spec) not in after],
        changes=list(dict.fromkeys(changed)),
        pip_changes=pip_changes(old, new),
        remote_moves=remote_moves(environment.remote_pins(), new.remotes),
    )
