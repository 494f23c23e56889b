"""Makes the nodes of externals, with edges to the other externals that each was built against."""

from __future__ import annotations

from collections.abc import Callable

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph, is_runtime
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.policy import ExternalDecl, ExternalEdge
from hpcpkg.model.version import ANY_VERSION
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.solver.candidates import external_node
from hpcpkg.solver.context import RequestContext


class ExternalNodes:
    """Makes each external's node on first use. The nodes share one graph."""

    def __init__(self, context: RequestContext, info_of: Callable[[str], RecipeInfo]) -> None:
        self.context, self.info_of = context, info_of
        self.problem, self.policy = context.problem, context.problem.policy
        self._nodes: dict[str, Node] = {}
        self._made: dict[int, Concrete | None] = {}
        self._by_id: dict[str, dict[str, ExternalDecl]] = {}

    def of(self, decl: ExternalDecl) -> Concrete | None:
        """The node of an external; None if one of its runtime dependencies is missing."""
        if id(decl) not in self._made:
            self._made[id(decl)] = None  # ends a cycle of dependencies
            self._made[id(decl)] = self._new(decl)
        return self._made[id(decl)]

    def can_run(self, install: ExternalDecl) -> bool:
        """Whether the machine meets the target, OS and platform of an imported install."""
        return all(self.context.meets(m, self.context.lineage[0]) for m in install.spec.machine)

    def _new(self, decl: ExternalDecl) -> Concrete | None:
        edges: dict[str, Dependency] = {}
        for need in decl.dependencies:
            if other := self._dependency_node(need):
                edge = edges.get(other.hash) or Dependency(other.name, other.hash, ())
                edges[other.hash] = edge._replace(
                    types=tuple(sorted({*edge.types, *need.types})),
                    virtuals=tuple(sorted({*edge.virtuals, *need.virtuals})),
                )
            elif is_runtime(need.types):
                return None
        platform = self.problem.host.platform._replace(target=self.context.lineage[-1])
        is_revealed = decl.spec.name in self.problem.catalog.revealed
        described = self.problem.reexamine(decl) if is_revealed else decl
        node = external_node(described, self.info_of(decl.spec.name), platform).node
        if edges:
            node = node._replace(dependencies=tuple(edges.values())).with_hash()
        for virtual, ids in self.policy.external_providers.items():
            if decl.id in ids and node.name not in self.problem.catalog.providers.get(virtual, ()):
                node = node._replace(provides={**node.provides, virtual: str(ANY_VERSION)})
        self._nodes[node.hash] = node
        return Concrete(Graph((node.hash,), self._nodes), node)

    def _dependency_node(self, need: ExternalEdge) -> Node | None:
        name = need.spec.name
        if name not in self._by_id:
            installs = filter(self.can_run, self.policy.installs.get(name, ()))
            self._by_id[name] = {d.id: d for d in (*installs, *self.policy.of(name).externals)}
        decl = self._by_id[name].get(need.id)
        found = self.of(decl) if decl else None
        return found.node if found else None
