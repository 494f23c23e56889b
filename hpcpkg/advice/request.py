"""A solved request as the checks see it, and what they answer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from hpcpkg.base.errors import quote_spec
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.problem import build_problem
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.model.spec import Edge, Spec
from hpcpkg.solver.universe import Universe
from hpcpkg.workspace import Workspace


class Advice(NamedTuple):
    """Something that is left unused, and how to use it."""

    text: str
    fix: str


class Request:
    """A graph, with the specs that it answers: those given, or else the environment's."""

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
    def universe(self) -> Universe:
        """The recipes and the site's installs, as the solver saw them."""
        named = [_without_hashes(spec, node.name) for spec, node in self.roots]
        return Universe(build_problem(self.workspace, named, SolveOptions(fresh=True)))

    def mpis(self) -> list[tuple[Spec, Node, Node]]:
        """Each MPI that is in use, after the spec and the node of the first root that uses it."""
        found: dict[str, tuple[Spec, Node, Node]] = {}
        for spec, root in self.roots:
            below = self.graph.closure([root], RUNTIME_TYPES)
            served = {e.hash for node in below for e in node.dependencies if "mpi" in e.virtuals}
            for node in below:
                if node.hash in served or (node is root and "mpi" in node.provides):
                    found.setdefault(node.hash, (spec, root, node))
        return list(found.values())

    def how_to_ask(self, spec: Spec, *wishes: Spec, machine: str = "") -> str:
        """The step that gets ``spec`` with the variants and versions of ``wishes``."""
        for wish in wishes:
            spec = _with(spec, wish)
        if self.workspace.environment:
            profile = f" and set config:machine to {machine}" if machine else ""
            return f"write `{spec}` in the environment's manifest{profile}"
        profile = machine or self.workspace.host.profile
        option = f"--machine {profile} " if profile else ""
        return f"run `hpcpkg {option}install {quote_spec(str(spec))}`"


def _with(spec: Spec, wish: Spec) -> Spec:
    """``spec`` with ``wish``, which is about it or about one of its dependencies."""
    if wish.name != spec.name:
        old = next((edge for edge in spec.edges if edge.spec.name == wish.name), None)
        new = old._replace(spec=_with(old.spec, wish)) if old else Edge(wish)
        return spec._replace(hash="", edges=(*(e for e in spec.edges if e is not old), new))
    variants = {request.name: request for request in (*spec.variants, *wish.variants)}
    versions = spec.versions if wish.versions.is_any else wish.versions
    return spec._replace(hash="", versions=versions, variants=tuple(sorted(variants.values())))


def _without_hashes(spec: Spec, name: str) -> Spec:
    edges = (e._replace(spec=_without_hashes(e.spec, "")) for e in spec.edges if e.spec.name)
    return spec._replace(name=spec.name or name, hash="", edges=tuple(edges))
