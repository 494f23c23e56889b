"""The facts of candidates: externals, and nodes that were built before."""

from __future__ import annotations

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, is_runtime
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.spec import LANGUAGES, value_words
from hpcpkg.solver.encode.facts import FALSE
from hpcpkg.solver.encode.slots import Slot, Slots, Virtual
from hpcpkg.solver.pool import Package


def encode_candidates(slots: Slots, slot: Slot) -> None:
    """Add the choice among a slot's candidates, with the dependencies and the cost of each."""
    facts, package = slots.facts, slot.package
    if slot.picks:
        facts.choose_one(slot.present, [*slot.pick_of.values(), *filter(None, [slot.built])])
    elif not slot.built:
        facts.forbid(slot.present)
    if slot.build_blocker:
        facts.forbid(facts.enforced(slot.name, slot.build_blocker, slot.built))
    for pick, candidate in slot.picks:
        shares = facts.unless(pick, _stands_alone(slots, slot, pick, candidate))
        for edge in candidate.node.dependencies:
            _require_dependency(slots, slot, shares, edge)
    if slot.picks:
        _rank(slots, slot)
    if pinned := {spec.node.hash for spec in package.pool.pinned.get(slot.name, ())}:
        kept = facts.any_of(pick for pick, each in slot.picks if each.node.hash in pinned)
        facts.penalize(facts.unless(slot.present, kept), "pinned")


def _stands_alone(slots: Slots, slot: Slot, pick: int, candidate: Concrete) -> int:
    """That a compiler keeps its libraries to itself, so that the graph may have other builds."""
    pool = slots.pool
    has_libraries = any(is_runtime(edge.types) for edge in candidate.node.dependencies)
    if not (has_libraries and pool.is_compiler(slot.name) and pool.is_usable_compiler(candidate)):
        return FALSE
    if slot.scope == "root" and slot.name not in pool.named_compilers:
        return FALSE  # it is asked for as a package, and shares libraries as other roots do
    alone = slots.facts.maybe(pick)
    slots.facts.add(f"stands_alone({alone},{slot.present}).")
    return alone


def encode_planned(slots: Slots) -> None:
    """Offer what a planned compiler is made from only with it. Every slot must be known."""
    facts, pool = slots.facts, slots.pool

    def is_taken(node: Node) -> int:
        copies = (slots.nodes.get((node.name, second)) for second in (False, True))
        return facts.any_of(slot.pick_of.get(node.hash, FALSE) for slot in copies if slot)

    for key, each in pool.planned.items():
        compilers = (one.graph.root_nodes[0] for one in pool.problem.planned if key in one.built)
        facts.demand(is_taken(each.node), facts.any_of(map(is_taken, compilers)))


def _require_dependency(slots: Slots, slot: Slot, pick: int, edge: Dependency) -> None:
    """Require the exact node that a reused one links or runs. Its build tools do not matter."""
    types = tuple(kind for kind in edge.types if kind in RUNTIME_TYPES)
    if not types:
        return
    facts, pool = slots.facts, slots.pool
    virtuals = [
        virtual
        for virtual in edge.virtuals
        if virtual not in LANGUAGES
        and pool.is_virtual(virtual)
        and edge.name in pool.providers(virtual)
    ]
    for name in virtuals or [edge.name]:
        link = slots.link(slot, name)
        facts.follows(slots.kind(link, types), pick)
        for place, end in link.ends.items():
            offers = place.offers if isinstance(place, Virtual) else {place: end}
            same = facts.any_of(
                facts.both(offer, other.pick_of.get(edge.hash, FALSE))
                for other, offer in offers.items()
            )
            facts.demand(facts.both(pick, end), same)


def _rank(slots: Slots, slot: Slot) -> None:
    facts, package, pool = slots.facts, slot.package, slots.pool
    versions = package.candidate_versions
    targets = list(pool.target_order)
    imported = {spec.node.hash for _, spec in package.imported_externals}
    for position, (pick, candidate) in enumerate(slot.picks):
        facts.penalize(pick, f"reused_{slot.scope}_version", versions.index(candidate.version))
        facts.penalize(pick, f"{slot.scope}_version", package.checkout_rank(candidate.node))
        facts.penalize(pick, "order", position)
        if not candidate.node.external or candidate.node.hash in imported:
            facts.penalize(pick, f"reused_{slot.scope}_variants", _non_defaults(package, candidate))
        if not candidate.node.external:
            rank = targets.index(candidate.target) if candidate.target in targets else len(targets)
            facts.penalize(pick, "reused_target", rank)


def _non_defaults(package: Package, candidate: Concrete) -> int:
    """How many of a node's variants and flags are not the defaults."""
    count = len(candidate.node.flags)
    for name, value in candidate.variants.items():
        decls = [decl for decl in package.variants.get(name, ()) if candidate.holds(decl.when)]
        count += bool(decls) and set(value_words(value)) != set(package.default(decls[-1]))
    return count
