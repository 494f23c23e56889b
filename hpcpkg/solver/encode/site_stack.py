"""The facts of the site's own MPI and GPU libraries: what they were built for, and their rank."""

from __future__ import annotations

from collections.abc import Mapping

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.policy import SITE_STACK
from hpcpkg.model.spec import Spec
from hpcpkg.model.version import VersionSet
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.slots import Slot
from hpcpkg.solver.reasons import Limit
from hpcpkg.solver.universe import Package

# The ranks of the nodes that may fill one role, the best first.
CHOSEN_BEFORE, DECLARED, FOUND_FIRST, FOUND, OURS = range(5)


def encode_site_stack(matcher: Matcher) -> None:
    """Add these facts, once every slot is known."""
    slots = matcher.slots
    for name in SITE_STACK:
        if virtual := slots.virtuals.get((name, 0)):
            _rank(matcher, virtual.offers)
        elif slot := slots.nodes.get((name, False)):
            _rank(matcher, {slot: slot.present})
    if cuda := slots.nodes.get(("cuda", False)):
        for slot in slots.nodes.values():
            _match_cuda(matcher, slot, cuda)


def _rank(matcher: Matcher, options: Mapping[Slot, int]) -> None:
    """Add the cost of each way to fill one role. ``options`` are the conditions that each does."""
    facts = matcher.facts
    ranks = {
        (used, pick): rank_of(slot.package, candidate)
        for slot, used in options.items()
        for pick, candidate in slot.picks
    }
    ranks.update({(used, slot.built): OURS for slot, used in options.items()})
    best = min(ranks.values(), default=OURS)
    for conditions, rank in ranks.items():
        if rank > best:
            facts.penalize(facts.both(*conditions), "site_stack", rank - best)


def rank_of(package: Package, candidate: Concrete) -> int:
    """Where an install or an external of the site's stack stands in the order of choice."""
    node, universe = candidate.node, package.universe
    if node.hash in universe.below_existing_roots or package.is_installed_by_name(node):
        return CHOSEN_BEFORE
    for decl, external in package.declared:
        if (external.version, external.node.external) == (node.version, node.external):
            return DECLARED if not decl.found else FOUND_FIRST if decl.was_first else FOUND
    return OURS


def _match_cuda(matcher: Matcher, slot: Slot, cuda: Slot) -> None:
    """A library of the site's goes only with the major release of CUDA that it was built with."""
    facts = matcher.facts
    for decl, external in slot.package.declared if slot.picks else ():
        if major := decl.facts.cuda:
            site = external.node.external
            picked = facts.any_of(pick for pick, each in slot.picks if each.node.external == site)
            text = f"in {decl.external.prefix} is built for CUDA {major}"
            enforced = facts.enforced(slot.name, Limit("built", text, decl.origin), picked)
            fits = matcher.test(cuda, Spec("cuda", VersionSet.parse(major)))
            facts.demand(facts.both(enforced, cuda.present), fits)
