"""The input and the result of the checks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from hpcpkg.base.errors import Command
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.problem import problem_behind
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.model.spec import Edge, Spec
from hpcpkg.solver.pool import PackagePool
from hpcpkg.workspace import Workspace


class Advice(NamedTuple):
    """A resource that is left unused, and how to use it."""

    text: str
    fix: str


class SolvedRequest:
    """A graph, with each root paired with the spec that asked for it."""

    def __init__(self, workspace: Workspace, graph: Graph, specs: Sequence[Spec]) -> None:
        self.workspace, self.graph = workspace, graph
        lockfile = workspace.environment.lockfile if workspace.environment else None
        asked = [*(root.spec for root in (lockfile.roots if lockfile else ())), *specs]
        if workspace.environment:
            asked += (spec for group in workspace.environment.groups for spec in group.specs)
        self.roots: list[tuple[Spec, Node]] = []
        for node in graph.root_nodes:
            spec = next(filter(Concrete(graph, node).matches, asked), Spec(node.name))
            self.roots.append((spec, node))

    @cached_property
    def pool(self) -> PackagePool:
        """The recipes and the site's installs, as the solver saw them."""
        named = [_without_hashes(spec, node.name) for spec, node in self.roots]
        return PackagePool(
            problem_behind(self.workspace, named, SolveOptions(fresh=True), self.graph)
        )

    def mpis_in_use(self) -> list[tuple[Spec, Node, Node]]:
        """For each MPI in use: the spec and node of the first root that uses it, and its node."""
        found: dict[str, tuple[Spec, Node, Node]] = {}
        for spec, root in self.roots:
            below = self.graph.closure([root], RUNTIME_TYPES)
            mpis = {e.hash for node in below for e in node.dependencies if "mpi" in e.virtuals}
            for node in below:
                if node.hash in mpis or (node is root and "mpi" in node.provides):
                    found.setdefault(node.hash, (spec, root, node))
        return list(found.values())

    def how_to_ask(self, spec: Spec, *changes: Spec, machine: str = "") -> str:
        """An instruction for requesting ``spec`` with the variants and versions of ``changes``."""
        for change in changes:
            spec = _apply_change(spec, change)
        if self.workspace.environment:
            profile = f" and set config:machine to {machine}" if machine else ""
            return f"write `{spec}` in the environment's manifest{profile}"
        profile = machine or self.workspace.host.profile
        options = ["--machine", profile] if profile else []
        return f"run `{Command('install', specs=[spec], global_options=options)}`"


def _apply_change(spec: Spec, change: Spec) -> Spec:
    """``spec`` with ``change`` applied to it, or to the dependency that ``change`` names."""
    if change.name != spec.name:
        old = next((edge for edge in spec.edges if edge.spec.name == change.name), None)
        new = old._replace(spec=_apply_change(old.spec, change)) if old else Edge(change)
        return spec._replace(hash="", edges=(*(e for e in spec.edges if e is not old), new))
    variants = {request.name: request for request in (*spec.variants, *change.variants)}
    versions = spec.versions if change.versions.is_any else change.versions
    return spec._replace(hash="", versions=versions, variants=tuple(sorted(variants.values())))


def _without_hashes(spec: Spec, name: str) -> Spec:
    edges = (e._replace(spec=_without_hashes(e.spec, "")) for e in spec.edges if e.spec.name)
    return spec._replace(name=spec.name or name, hash="", edges=tuple(edges))
