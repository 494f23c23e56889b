"""Decodes a clingo model into a graph of concrete nodes."""

from __future__ import annotations

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.spec import VariantValue
from hpcpkg.recipe.selection import node_inputs
from hpcpkg.solver.candidates import provided_by, typed_value
from hpcpkg.solver.encode.program import Program
from hpcpkg.solver.encode.slots import Slot, Virtual
from hpcpkg.solver.engine import Model


def read_graph(program: Program, model: Model) -> tuple[Graph, frozenset[str]]:
    """The graph of a model that builds no leaf, and the hashes of the nodes to be built."""
    reader = _Reader(program, model)
    roots = tuple(reader.visit(reader.slot_at(place)) for place in program.roots)
    draft = Graph(roots, reader.nodes)
    problem = program.slots.pool.problem
    for key, slot in reader.drafts.items():
        provides = provided_by(slot.package.info, Concrete(draft, reader.nodes[key]))
        reader.nodes[key] = reader.nodes[key]._replace(provides=provides)

    dependents = draft.dependents()
    hashed: dict[str, Node] = {}
    for node in draft.in_order():
        if node.hash in reader.drafts:
            edges = tuple(edge._replace(hash=hashed[edge.hash].hash) for edge in node.dependencies)
            users = dependents[node.hash]
            inputs = node_inputs(problem.catalog, draft, node, users, problem.environment)
            hashed[node.hash] = node._replace(dependencies=edges, inputs=inputs).with_hash()
        else:
            hashed[node.hash] = node
    nodes = {node.hash: node for node in hashed.values()}
    built = frozenset(hashed[key].hash for key in reader.drafts)
    built |= nodes.keys() & program.slots.pool.planned.keys()
    return Graph(tuple(hashed[root].hash for root in roots), nodes), built


class _Reader:
    """Makes a draft of each built node, with a placeholder for its hash."""

    def __init__(self, program: Program, model: Model) -> None:
        self.pool = program.slots.pool
        self.true = model.true
        self.nodes: dict[str, Node] = {}
        self.drafts: dict[str, Slot] = {}

    def slot_at(self, place: Slot | Virtual) -> Slot:
        if isinstance(place, Slot):
            return place
        return next(slot for slot, offer in place.offers.items() if offer in self.true)

    def visit(self, root: Slot) -> str:
        waiting = [root]
        while waiting:
            slot = waiting.pop()
            key = self._key(slot)
            if key in self.nodes:
                continue
            if reused := slot.reused(self.true):
                self.nodes.update(reused.graph.below(reused.node).nodes)
            else:
                edges = self._edges(slot)
                self.drafts[key], self.nodes[key] = slot, self._draft(slot, [*edges.values()])
                waiting.extend(edges)
        return self._key(root)

    def _key(self, slot: Slot) -> str:
        reused = slot.reused(self.true)
        return reused.node.hash if reused else f"draft {slot.present}"

    def _draft(self, slot: Slot, edges: list[Dependency]) -> Node:
        problem = self.pool.problem
        assert slot.version and slot.target
        decl = slot.package.versions[slot.version.taken(self.true)]
        return Node(
            slot.name,
            decl.version,
            problem.host.platform._replace(target=slot.target.taken(self.true)),
            slot.package.info.namespace,
            self._variants(slot),
            self._flags(slot),
            tuple(sorted(edges)),
            dev_path=problem.develop.get(slot.name, ""),
            hash=self._key(slot),
            git=slot.package.checkout_of(decl),
        )

    def _variants(self, slot: Slot) -> dict[str, VariantValue]:
        found = {}
        for name, variant in sorted(slot.variants.items()):
            for decl, active in variant.definitions:
                if active in self.true:
                    words = [word for word, value in variant.values.items() if value in self.true]
                    found[name] = typed_value(decl, words or slot.package.default(decl))
        return found

    def _flags(self, slot: Slot) -> dict[str, tuple[str, ...]]:
        asked = [flags._replace(propagate=False) for c, flags in slot.flags if c in self.true]
        found: dict[str, tuple[str, ...]] = {}
        # The user's flags were requested first. They go last on the command line, so they win.
        for flags in reversed(dict.fromkeys(asked)):
            found[flags.name] = (*found.get(flags.name, ()), *flags.words)
        return {name: words for name, words in found.items() if words}

    def _edges(self, slot: Slot) -> dict[Slot, Dependency]:
        found: dict[Slot, Dependency] = {}
        for link in slot.links.values():
            for place in (place for place, end in link.ends.items() if end in self.true):
                other = self.slot_at(place)
                edge = found.get(other) or Dependency(other.name, self._key(other), ())
                kinds = (types for types, kind in link.kinds.items() if kind in self.true)
                types = set(edge.types).union(*kinds) - {"test"}
                virtuals = (*edge.virtuals, place.name) if place is not other else edge.virtuals
                found[other] = edge._replace(
                    types=tuple(sorted(types)), virtuals=tuple(sorted(virtuals))
                )
        return found
