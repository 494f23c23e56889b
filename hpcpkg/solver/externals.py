"""Makes the nodes of externals, each with edges to the very externals that it was built on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.policy import ExternalDecl, ExternalNeed
from hpcpkg.model.spec import MachineRequest
from hpcpkg.model.version import ANY_VERSION
from hpcpkg.solver.candidates import external_node

if TYPE_CHECKING:
    from hpcpkg.solver.universe import Universe


class ExternalNodes:
    """Makes each node when it is first asked for. They share one graph."""

    def __init__(self, universe: Universe) -> None:
        self.universe = universe
        self.policy = universe.problem.policy
        self._nodes: dict[str, Node] = {}
        self._made: dict[int, Concrete | None] = {}
        self._by_id: dict[str, dict[str, ExternalDecl]] = {}

    def of(self, decl: ExternalDecl) -> Concrete | None:
        """The node of one of the policy's externals; None if what it links or runs is missing."""
        if id(decl) not in self._made:
            self._made[id(decl)] = None
            self._made[id(decl)] = self._new(decl)
        return self._made[id(decl)]

    def can_run(self, install: ExternalDecl) -> bool:
        """Whether the machine is one that an imported install's spec asks for."""
        return all(map(self._meets, install.spec.machine))

    def _meets(self, request: MachineRequest) -> bool:
        problem = self.universe.problem
        if request.key == "target":
            return problem.targets.matches(self.universe.lineage[0], request.value)
        return problem.host.meets(request)

    def _new(self, decl: ExternalDecl) -> Concrete | None:
        edges: dict[str, Dependency] = {}
        for need in decl.dependencies:
            if other := self._needed(need):
                edge = edges.get(other.hash) or Dependency(other.name, other.hash, ())
                edges[other.hash] = edge._replace(
                    types=tuple(sorted({*edge.types, *need.types})),
                    virtuals=tuple(sorted({*edge.virtuals, *need.virtuals})),
                )
            elif not set(need.types).isdisjoint(RUNTIME_TYPES):
                return None
        universe = self.universe
        platform = universe.problem.host.platform._replace(target=universe.lineage[-1])
        node = external_node(decl, universe[decl.spec.name].info, platform).node
        if edges:
            node = node._replace(dependencies=tuple(edges.values())).sealed()
        for virtual, ids in self.policy.external_providers.items():
            if decl.id in ids and node.name not in universe.problem.catalog.providers.get(
                virtual, ()
            ):
                node = node._replace(provides={**node.provides, virtual: str(ANY_VERSION)})
        self._nodes[node.hash] = node
        return Concrete(Graph((node.hash,), self._nodes), node)

    def _needed(self, need: ExternalNeed) -> Node | None:
        name = need.spec.name
        if name not in self._by_id:
            installs = filter(self.can_run, self.policy.installs.get(name, ()))
            self._by_id[name] = {d.id: d for d in (*installs, *self.policy.of(name).externals)}
        decl = self._by_id[name].get(need.id)
        found = self.of(decl) if decl else None
        return found.node if found else None
