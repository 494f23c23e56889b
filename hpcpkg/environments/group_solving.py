"""Solves the roots of one group of an environment, with what the lockfile pins for them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from hpcpkg.concretize.batches import Batch, BatchSolver
from hpcpkg.concretize.failures import Failure
from hpcpkg.concretize.options import SolveOptions, Solver
from hpcpkg.config.layers import EntryLayer
from hpcpkg.environment_files.lockfile import Lockfile, Root
from hpcpkg.environment_files.manifest import Develop
from hpcpkg.environment_files.speclists import Group
from hpcpkg.environments.errors import UnsatisfiableRoot
from hpcpkg.environments.pins import Change, changes, develop_mismatch, stale_pins, usable_pins
from hpcpkg.environments.settled_roots import SettledRoots
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.solver.errors import Unsatisfiable
from hpcpkg.workspace import Workspace


def workspace_for(workspace: Workspace, group: Group) -> Workspace:
    """The workspace in which ``group`` is solved."""
    layers = [*workspace.require_environment().manifest.layers, EntryLayer(group.override)]
    return workspace.with_layers(layers, shares_recipes=True) if group.override.value else workspace


class GroupSolver(BatchSolver):
    """Solves a group, pinning its roots in ``old`` and the graph of the groups that it needs."""

    def __init__(
        self,
        workspace: Workspace,
        group: Group,
        old: Lockfile,
        needed: Graph,
        solver: Solver,
        options: SolveOptions,
    ) -> None:
        self.environment = workspace.require_environment()
        manifest = self.environment.manifest
        self.group, self.old, self.needed, self.develop = group, old, needed, manifest.develop
        options = options._replace(develop=manifest.working_trees, other_roots=tuple(group.specs))
        if not options.fresh:  # a branch stays at its commit even where its node has to change
            options = options._replace(kept_commits=tuple(old.graph.nodes.values()))
        super().__init__(workspace_for(workspace, group), solver, options)
        self.changes: list[Change] = []
        self._locked = {root.spec: root for root in old.roots if root.group == group.name}
        self._pins: dict[tuple[Spec, ...], tuple[Graph, dict[str, str]]] = {}

    def solve(self) -> tuple[dict[Spec, str], Graph]:
        """The hash of each root and their graph, without the roots that are in ``failures``."""
        settled = SettledRoots(self.environment, self.group, self.needed, self.options)
        with self.workspace.catalog.quick_checks():
            hashes = settled.among(self._locked, self.old.graph)
        graphs = [self.old.below(self._locked[spec] for spec in hashes)]
        unsettled = [spec for spec in self.group.specs if spec not in hashes]
        for specs, graph in self._batches(unsettled):
            if not self.options.upgrade:  # whose changes need no reason
                before, stale = self._pins_of(specs)
                self.changes += changes(self.workspace, specs, before, graph, stale)
            hashes.update(zip(specs, graph.roots))
            graphs.append(graph)
        whole = Graph.union(graphs)
        if unsettled:
            with self.workspace.catalog.quick_checks():
                settled.record(hashes, whole)
        roots = dict.fromkeys(hashes[spec] for spec in self.group.specs if spec in hashes)
        return hashes, whole.below(*(whole.nodes[root] for root in roots))

    def options_for(self, specs: Sequence[Spec]) -> SolveOptions:
        pinned = Graph.union([usable_pins(*self._pins_of(specs)), self.needed])
        return self.options._replace(pinned=pinned)

    def together(self, specs: Sequence[Spec], explain: bool = True) -> Graph:
        graph = super().together(specs, explain)
        if matches_develop(graph, self.develop):
            return graph
        # A spec under `develop` binds only where its package is used. And a reused node may have
        # been built by the released form of a tool that is now in development.
        names = {node.name for node in graph.nodes.values()}
        used = [each.spec for name, each in self.develop.items() if name in names]
        options = self.options_for(specs)._replace(fresh=True, explain=explain)
        graph = self.solver(self.workspace, [*specs, *used], options)
        return graph._replace(roots=graph.roots[: len(specs)])

    def alone(self, spec: Spec) -> Graph:
        try:
            return super().alone(spec)
        except Unsatisfiable as failure:
            raise UnsatisfiableRoot(self.environment, self.group.name, spec, failure) from None

    def _batches(self, specs: Sequence[Spec]) -> list[Batch]:
        unify = self.workspace.config.concretizer.unify
        if unify == "apart" or len(specs) < 2:
            return self.apart(specs)
        if unify == "when_possible":
            # With pins, fewer roots clash, and larger batches would drop pins for no reason.
            return self.apart(specs) if self._can_keep_all(specs) else self.when_possible(specs)
        graph, clashes = self.graph_or_clashes(specs)
        if clashes:
            self._report_clashes([[specs[position] for position in clash] for clash in clashes])
        return [(specs, graph)] if graph else []

    def _can_keep_all(self, specs: Sequence[Spec]) -> bool:
        return not (self.options.upgrade or self.options.fresh) and all(
            spec in self._locked and not self._pins_of([spec])[1] for spec in specs
        )

    def _report_clashes(self, clashes: Sequence[Sequence[Spec]]) -> None:
        """Add to ``failures`` the roots that fail by themselves, and the other roots' clashes."""
        suspects = dict.fromkeys([*(clash[0] for clash in clashes if not clash[1:]), *clashes[0]])
        self.apart(sorted(suspects, key=lambda spec: spec in self._locked))
        failed = {failure.roots for failure in self.failures}
        clashes = [clash for clash in clashes if clash[1:] and failed.isdisjoint(map(str, clash))]
        # A few roots may solve, where they failed for what the others ask of the same packages.
        for specs in [*clashes[:1], *([] if failed else [self.group.specs])]:
            try:
                self.together(specs)
            except Unsatisfiable as error:
                explained = error.replace(
                    details=[*error.details, *_further_clashes(clashes[1:])],
                    hint="with `concretizer: {unify: false}`, each root is solved by itself",
                    command=self.environment.command("config", "add", "concretizer:unify:false"),
                )
                self.failures.append(Failure(" ".join(map(str, specs)), explained))
                return
        assert failed, "roots that clash cannot be solved together"

    def _pins_of(self, specs: Sequence[Spec]) -> tuple[Graph, dict[str, str]]:
        """What was locked for ``specs`` and below the roots they replace, and its stale nodes."""
        if (key := tuple(specs)) not in self._pins:
            kept = self.old.below(self._locked[spec] for spec in specs if spec in self._locked)
            names = {spec.name for spec in specs if spec not in self._locked}
            replaced = self.old.below(root for root in self._gone if root.spec.name in names)
            below = [child for root in replaced.root_nodes for child in replaced.children(root)]
            old = Graph.union([kept, replaced.below(*below)])
            stale = stale_pins(self.workspace, specs, old, self.develop, self.shared)
            self._pins[key] = old, stale
        return self._pins[key]

    @cached_property
    def _gone(self) -> list[Root]:
        wanted = set(self.group.specs)
        return [root for spec, root in self._locked.items() if spec not in wanted]


def matches_develop(graph: Graph, develop: Mapping[str, Develop]) -> bool:
    """Whether the nodes in develop mode are those of ``develop``, and as it describes them."""
    return not any(
        develop_mismatch(Concrete(graph, node), develop)
        for node in graph.nodes.values()
        if node.dev_path or node.name in develop
    )


def _further_clashes(clashes: Sequence[Sequence[Spec]]) -> list[str]:
    """A line for each set of roots that others clash with."""
    later: dict[str, list[str]] = {}
    for *earlier, last in clashes:
        later.setdefault(" and ".join(map(str, earlier)), []).append(str(last))
    return [f"also, {first} cannot go with {', nor '.join(rest)}" for first, rest in later.items()]
