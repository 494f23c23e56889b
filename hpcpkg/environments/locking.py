"""Solves an environment's roots and writes the lockfile, keeping what is pinned where it can."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from hpcpkg.base.errors import FormatError
from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.concretize.options import DEFAULT_OPTIONS, SolveOptions
from hpcpkg.concretize.solving import Solver, concretize, solve_in_batches
from hpcpkg.config.layers import EntryLayer
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.lockfile import Lockfile, Root, refuse_newer, write_lockfile
from hpcpkg.environment_files.manifest import Develop
from hpcpkg.environment_files.speclists import Group
from hpcpkg.environments.changes.history import record_state
from hpcpkg.environments.errors import UnsatisfiableRoot
from hpcpkg.environments.pins import Change, changes, develop_mismatch, stale_pins, usable_pins
from hpcpkg.environments.pip_pins import PipChange, is_pip_current, pip_changes, without_pip_pins
from hpcpkg.environments.registry import register
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.solver.errors import Unsatisfiable
from hpcpkg.workspace import Workspace

NO_LOCKFILE = Lockfile((), Graph((), {}))


class LockResult(NamedTuple):
    """A new lockfile, and how it differs from the old one."""

    lockfile: Lockfile
    added: list[Root]
    removed: list[Root]
    changes: list[Change]
    pip_changes: Sequence[PipChange] = ()


def is_current(environment: Environment) -> bool:
    """Whether the lockfile's roots, working trees and pip list are those of the manifest.

    One with an unresolved git ref is not current: a solve may resolve it.
    """
    lockfile, develop = environment.lockfile, environment.manifest.develop
    wanted = {(group.name, spec) for group in environment.groups for spec in group.specs}
    return (
        lockfile is not None
        and wanted == {(root.group, root.spec) for root in lockfile.roots}
        and _matches_develop(lockfile.below(lockfile.roots), develop)
        and not any(node.is_unresolved for node in lockfile.graph.nodes.values())
        and is_pip_current(environment, lockfile)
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
        result = solve_environment(workspace, options, old=old, solver=solver)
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
) -> LockResult:
    """Solve the manifest's roots, pinning ``old`` or else the lockfile. Nothing is written.

    The pip packages ``moving_pip`` lose their pins; with None, all do.
    """
    environment = workspace.require_environment()
    old = old or environment.lockfile or NO_LOCKFILE
    pip_list = environment.pip_list  # a faulty list fails before the solve
    roots: list[Root] = []
    graphs: dict[str, Graph] = {}
    changed: list[Change] = []
    for group in environment.groups:
        needed = Graph.union(graphs[name] for name in group.needs)
        group_solver = _GroupSolver(workspace, group, old, needed, solver, options)
        root_graphs = dict(group_solver.root_graphs())
        graphs[group.name] = Graph.union(root_graphs.values())
        roots += [Root(group.name, spec, root_graphs[spec].roots[0]) for spec in group.specs]
        changed += group_solver.changes
    graph = Graph.union(graphs.values())
    new = Lockfile(tuple(roots), graph).trimmed()
    if pip_list and with_pip:
        from hpcpkg.environments.pip_locking import with_pip_list

        pins = without_pip_pins(old, moving_pip)
        new = with_pip_list(workspace, pip_list, new, pins, options, solver)
    before, after = ({(root.group, root.spec) for root in each.roots} for each in (old, new))
    return LockResult(
        new,
        added=[root for root in new.roots if (root.group, root.spec) not in before],
        removed=[root for root in old.roots if (root.group, root.spec) not in after],
        changes=list(dict.fromkeys(changed)),
        pip_changes=pip_changes(old, new),
    )


def workspace_for(workspace: Workspace, group: Group) -> Workspace:
    """The workspace in which ``group`` is solved."""
    layers = [*workspace.require_environment().manifest.layers, EntryLayer(group.override)]
    return workspace.with_layers(layers) if group.override.value else workspace


class _GroupSolver:
    def __init__(
        self,
        workspace: Workspace,
        group: Group,
        old: Lockfile,
        needed: Graph,
        solver: Solver,
        options: SolveOptions,
    ) -> None:
        self.solver = solver
        self.environment = workspace.require_environment()
        manifest = self.environment.manifest
        self.workspace = workspace_for(workspace, group)
        self.group, self.old, self.needed, self.develop = group, old, needed, manifest.develop
        self.options = options._replace(develop=manifest.working_trees)
        if not options.fresh:  # a branch stays at its commit even where its node has to change
            self.options = self.options._replace(kept_commits=tuple(old.graph.nodes.values()))
        self.changes: list[Change] = []

    def root_graphs(self) -> Iterator[tuple[Spec, Graph]]:
        for specs, graph in self._batches():
            if not self.options.upgrade:  # whose changes need no reason
                before = self._pinned(specs)
                stale = stale_pins(self.workspace, specs, before, self.develop)
                self.changes += changes(self.workspace, specs, before, graph, stale)
            for spec, root in zip(specs, graph.root_nodes):
                yield spec, graph.below(root)

    def _batches(self) -> list[tuple[Sequence[Spec], Graph]]:
        specs, unify = self.group.specs, self.workspace.config.concretizer.unify
        if unify == "apart" or len(specs) < 2:
            return solve_in_batches("apart", specs, self._solve_batch)
        try:
            return [(specs, self._solve(specs))]
        except Unsatisfiable as error:
            if unify == "when_possible":
                return solve_in_batches(unify, specs, self._solve_batch)
            for spec in sorted(specs, key=lambda spec: bool(self._pinned([spec]).roots)):
                self._solve_alone(spec)
            raise error.replace(
                hint="each root can be solved by itself, with `concretizer: {unify: false}`",
                command=self.environment.command("config", "add", "concretizer:unify:false"),
            ) from None

    def _solve_batch(self, specs: Sequence[Spec]) -> Graph:
        return self._solve(specs) if specs[1:] else self._solve_alone(specs[0])

    def _solve_alone(self, spec: Spec) -> Graph:
        try:
            return self._solve([spec])
        except Unsatisfiable as failure:
            raise UnsatisfiableRoot(self.environment, self.group.name, spec, failure) from None

    def _solve(self, specs: Sequence[Spec]) -> Graph:
        old = self._pinned(specs)
        pinned = usable_pins(old, stale_pins(self.workspace, specs, old, self.develop))
        options = self.options._replace(pinned=Graph.union([pinned, self.needed]))
        graph = self.solver(self.workspace, specs, options)
        if _matches_develop(graph, self.develop):
            return graph
        # A spec under `develop` binds only where its package is used. And a reused node may have
        # been built by the released form of a tool that is now in development.
        names = {node.name for node in graph.nodes.values()}
        used = [each.spec for name, each in self.develop.items() if name in names]
        graph = self.solver(self.workspace, [*specs, *used], options._replace(fresh=True))
        return graph._replace(roots=graph.roots[: len(specs)])

    def _pinned(self, specs: Sequence[Spec]) -> Graph:
        """What was locked for ``specs``, and below a root that one of them has replaced."""
        roots = [root for root in self.old.roots if root.group == self.group.name]
        kept = self.old.below(root for root in roots if root.spec in specs)
        names = {spec.name for spec in specs if all(spec != root.spec for root in roots)}
        gone = (root for root in roots if root.spec not in self.group.specs)
        replaced = self.old.below(root for root in gone if root.spec.name in names)
        below = [child for root in replaced.root_nodes for child in replaced.children(root)]
        return Graph.union([kept, replaced.below(*below)])


def _matches_develop(graph: Graph, develop: Mapping[str, Develop]) -> bool:
    """Whether the nodes in develop mode are those of ``develop``, and as it describes them."""
    return not any(
        develop_mismatch(Concrete(graph, node), develop) for node in graph.nodes.values()
    )
