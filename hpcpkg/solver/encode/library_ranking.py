"""The facts of the site's MPI, fabric and GPU libraries: their rank, and the CUDA they need."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.policy import SITE_STACK
from hpcpkg.model.spec import LANGUAGES, Spec
from hpcpkg.model.version import VersionSet
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.slots import Slot
from hpcpkg.solver.pool import Package

# The ranks of the nodes that may fill one role, the best first.
PREVIOUSLY_CHOSEN, DECLARED, FOUND_FIRST, FOUND, BUILT_BY_HPCPKG = range(5)


def encode_library_ranking(matcher: Matcher) -> None:
    """Add each library's rank, compiler and CUDA release. Every slot must be known."""
    slots = matcher.slots
    for name in SITE_STACK:
        if virtual := slots.virtuals.get((name, 0)):
            _rank(matcher, virtual.offers)
        elif slot := slots.nodes.get((name, False)):
            _rank(matcher, {slot: slot.present})
    for slot in list(slots.nodes.values()):
        _match_compilers(matcher, slot)
    if cuda := slots.nodes.get(("cuda", False)):
        for slot in slots.nodes.values():
            _match_cuda(matcher, slot, cuda)


def _rank(matcher: Matcher, options: Mapping[Slot, int]) -> None:
    """Add the cost of each node that may fill a role. ``options``: when each slot fills it."""
    facts = matcher.facts
    ranks = {
        (used, pick): _candidate_rank(slot.package, candidate)
        for slot, used in options.items()
        for pick, candidate in slot.picks
    }
    ranks.update({(used, slot.built): BUILT_BY_HPCPKG for slot, used in options.items()})
    best = min(ranks.values(), default=BUILT_BY_HPCPKG)
    for conditions, rank in ranks.items():
        if rank > best:
            facts.penalize(facts.both(*conditions), "site_stack", rank - best)


def _candidate_rank(package: Package, candidate: Concrete) -> int:
    """The rank of an install or an external among the nodes that may fill its role."""
    node, pool = candidate.node, package.pool
    if node.hash in pool.below_existing_roots or package.is_installed_by_name(node):
        return PREVIOUSLY_CHOSEN
    for decl, external in package.site_externals:
        if (external.version, external.node.external) == (node.version, node.external):
            return DECLARED if not decl.found else FOUND_FIRST if decl.was_first else FOUND
    return BUILT_BY_HPCPKG


def _match_compilers(matcher: Matcher, slot: Slot) -> None:
    """Of externals that the site has for several compilers, prefer one for the graph's own.

    Next come one for another release of that compiler, and then one that names no compiler.
    """
    facts = matcher.facts
    externals = slot.package.site_externals if slot.picks else ()
    stated = [_stated_compilers(matcher, decl.spec) for decl, _ in externals]
    if len(set(stated)) < 2:
        return

    def has_any(compilers: Iterable[Spec]) -> int:
        nodes = list(matcher.slots.nodes.values())
        return facts.any_of(
            matcher.test(s, c) for c in compilers for s in nodes if s.name == c.name
        )

    for (_, external), compilers in zip(externals, stated):
        site = external.node.external
        picked = facts.any_of(pick for pick, each in slot.picks if each.node.external == site)
        by_name = has_any(Spec(each.name) for each in compilers)
        facts.penalize(facts.unless(picked, has_any(compilers)), "external_compiler")
        facts.penalize(facts.unless(picked, by_name), "external_compiler", 2 if compilers else 1)


def _stated_compilers(matcher: Matcher, spec: Spec) -> tuple[Spec, ...]:
    """The names and versions of the compilers that an external's ``spec`` gives."""
    named = (edge.spec for edge in spec.edges if edge.direct)
    compilers = (s for s in named if set(matcher.pool.virtuals_of(s.name)) & set(LANGUAGES))
    return tuple(dict.fromkeys(Spec(each.name, each.versions) for each in compilers))


def _match_cuda(matcher: Matcher, slot: Slot, cuda: Slot) -> None:
    """Allow a site's library only with the major release of CUDA that it was built with."""
    facts = matcher.facts
    for decl, external in slot.package.site_externals if slot.picks else ():
        if major := decl.facts.cuda:
            site = external.node.external
            picked = facts.any_of(pick for pick, each in slot.picks if each.node.external == site)
            text = f"in {decl.external.prefix} is built for CUDA {major}"
            enforced = facts.builtin(slot.name, "built", text, decl.origin, when=picked)
            fits = matcher.test(cuda, Spec("cuda", VersionSet.parse(major)))
            facts.demand(facts.both(enforced, cuda.present), fits)
