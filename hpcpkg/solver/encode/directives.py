"""The facts of a recipe's directives, and of the site's requirements."""

from __future__ import annotations

from itertools import combinations

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.policy import Requirement
from hpcpkg.model.spec import LANGUAGES, Spec
from hpcpkg.recipe.info import DependencyDecl
from hpcpkg.solver.encode.facts import FALSE, TRUE
from hpcpkg.solver.encode.matching import Matcher, is_bare
from hpcpkg.solver.encode.requested_values import Requester, request_spec
from hpcpkg.solver.encode.slots import Link, Slot, Virtual
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.required_compilers import without_compilers
from hpcpkg.solver.requirements import applicable_rules, relaxed_for_external


def encode_recipe(matcher: Matcher, slot: Slot, by: Requester) -> None:
    """Add the dependencies, conflicts and requirements of the node built in ``slot``."""
    facts, info = matcher.facts, slot.package.info
    for name, decls in slot.package.dependencies.items():
        causes = [
            (decl, when, facts.enforced(slot.name, decl, when))
            for decl in decls
            if (when := matcher.when(slot, decl.when))
        ]
        if causes:
            link = matcher.slots.link(slot, name)
            _add_edge(matcher, slot, link, causes)
            for decl, _, enforced in causes:
                if decl.patches or not is_bare(decl.spec):
                    _constrain(matcher, link, decl, enforced, by)
    for conflict in info.conflicts:
        if matcher.is_ruled_out(slot, (conflict.spec, *conflict.when)):
            continue
        matched = matcher.built(slot, conflict.spec)
        if condition := matched and matcher.when(slot, conflict.when):
            facts.forbid(facts.enforced(slot.name, conflict, matched), condition)
    for rule in info.requirements:
        if cause := facts.enforced(slot.name, rule, matcher.when(slot, rule.when)):
            tests = [matcher.built(slot, spec) for spec in rule.specs]
            _require(matcher, slot, rule, cause, tests, by)
            _rank(matcher, cause, [test for test in tests if test], "alternatives")
    for name in info.extends:
        if name in slot.links and len(slot.links[name].ends) > 1:
            for place, end in slot.links[name].ends.items():
                facts.add(f"extends({end},{slot.present},{place.present}).")


def encode_provides(matcher: Matcher, slot: Slot) -> None:
    """Add the virtuals that the node in ``slot``, built or reused, provides only together."""
    facts = matcher.facts
    for decl in slot.package.info.provides:
        if decl.virtuals[1:]:
            picks = [pick for pick, candidate in slot.picks if candidate.holds(decl.when)]
            built = FALSE if slot.is_leaf else matcher.when(slot, decl.when)
            cause = facts.enforced(slot.name, decl, facts.any_of([*picks, built]))
            for first, second in combinations(decl.virtuals if cause else (), 2):
                facts.add(f'together({cause},{slot.present},"{first.name}","{second.name}").')


def _add_edge(
    matcher: Matcher, slot: Slot, link: Link, causes: list[tuple[DependencyDecl, int, int]]
) -> None:
    """Add when the edge exists. Most directives only constrain an edge that always does."""
    facts = matcher.facts
    always = {decl.types for decl, _, enforced in causes if enforced == slot.built}
    needs = [(d.types, enforced) for d, _, enforced in causes if d.types not in always]
    if facts.explaining:
        # The edge may stay when its range is switched off, or a request for it would be blamed.
        needs += [(d.types, facts.maybe(when)) for d, when, _ in causes if not is_bare(d.spec)]
    for types, cause in dict.fromkeys([*((types, slot.built) for types in sorted(always)), *needs]):
        facts.follows(matcher.slots.kind(link, types), cause)


def _constrain(
    matcher: Matcher, link: Link, decl: DependencyDecl, enforced: int, by: Requester
) -> None:
    facts, spec = matcher.facts, decl.spec
    for place, end in link.ends.items():
        if isinstance(place, Slot) and place.matches_anything and not spec.hash:
            continue
        wanted = enforced if end == link.needed else facts.both(enforced, end)
        facts.demand(wanted, matcher.test(place, spec))
        request_spec(matcher, wanted, place, spec, by)
        for pick, candidate in place.picks if decl.patches and isinstance(place, Slot) else ():
            applied = {patch.partition(":")[0] for patch in candidate.node.inputs.patches}
            needed = {patch.sha256 for patch in decl.patches if candidate.holds(patch.when)}
            if not (candidate.node.external or needed <= applied):
                facts.forbid(wanted, pick)


def encode_site_rules(matcher: Matcher, place: Slot | Virtual) -> None:
    """Add what packages.yaml requires and prefers of a package, or of a virtual's provider."""
    facts, policy = matcher.facts, matcher.pool.problem.policy
    own = policy.of(place.name)
    required, preferred = list(own.requirements), list(own.preferences)
    if isinstance(place, Slot):
        if place.is_leaf and not place.picks:
            return
        required = applicable_rules(place.package, required, policy.of("all").requirements)
        preferred = applicable_rules(place.package, preferred, policy.of("all").preferences)
    for rule, binding in [*((r, True) for r in required), *((r, False) for r in preferred)]:
        cause = facts.all_of(matcher.test(place, spec) for spec in rule.when or (Spec(),))
        tests = [_site_test(matcher, place, rule, spec) for spec in rule.specs]
        if binding:
            enforced = facts.enforced(place.name, rule, cause)
            _require(matcher, place, rule, enforced, tests, Requester.USER)
        elif any(tests):
            at_hand = any(_has_compilers(matcher.pool, place, spec) for spec in rule.specs)
            cause = cause if at_hand or rule.policy == "none_of" else FALSE
            met = facts.maybe(cause)
            _require(matcher, place, rule, met, tests, Requester.USER)
            facts.penalize(facts.unless(cause, met), "site_wishes", len(tests))
            cause = met
        if rule.policy != "none_of":
            _rank(matcher, cause, [test for test in tests if test], "site_wishes")


def _has_compilers(pool: PackagePool, place: Slot | Virtual, wish: Spec) -> bool:
    """Whether each compiler that a preference names exists, or is planned in any case.

    No preference gets a compiler built. If each node paid for missing it, the solver would turn
    features off to have fewer nodes.
    """
    named = [wish] if place.name in LANGUAGES else [each.spec for each in wish.edges if each.direct]
    compilers = (spec for spec in named if pool.is_compiler(spec.name))
    return all(any(c.satisfies(spec) for c in pool[spec.name].candidates) for spec in compilers)


def _site_test(matcher: Matcher, place: Slot | Virtual, rule: Requirement, spec: Spec) -> int:
    facts = matcher.facts
    if rule.policy == "none_of":
        return matcher.test(place, spec)
    offers = place.offers if isinstance(place, Virtual) else {place: TRUE}
    excused = (
        facts.both(offer, pick)
        for slot, offer in offers.items()
        for pick, candidate in slot.picks
        if _is_excused(matcher.pool, candidate, spec)
    )
    return facts.any_of([matcher.test(place, spec), *excused])


def _is_excused(pool: PackagePool, candidate: Concrete, spec: Spec) -> bool:
    """Whether an external or a compiler meets as much of a site's rule as it could."""
    if candidate.node.external:
        return candidate.satisfies(relaxed_for_external(spec, candidate.node))
    if not (spec.edges and pool.is_compiler(candidate.name)):
        return False
    exempt = [edge.spec for edge in spec.edges if candidate.satisfies(edge.spec)]
    if pool.judge_of(candidate) is not pool:
        exempt += (each for rule in pool.compiler_rules for each in rule.compilers)
    return candidate.satisfies(without_compilers(spec, exempt))


def _require(
    matcher: Matcher,
    place: Slot | Virtual,
    rule: Requirement,
    cause: int,
    tests: list[int],
    by: Requester,
) -> None:
    facts = matcher.facts
    if rule.policy == "none_of":
        facts.forbid(cause, facts.any_of(tests))
        return
    facts.demand(cause, facts.any_of(tests))
    if rule.policy == "one_of":
        for first, second in combinations(tests, 2):
            facts.forbid(facts.both(cause, first), second)
    possible = [(spec, test) for spec, test in zip(rule.specs, tests) if test]
    if possible[1:] and by is Requester.DEFAULT:
        by = Requester.OTHER  # the alternative that is nearest to the defaults must win
    for spec, test in possible:
        if spec.variants or spec.flags or spec.edges or spec.has_git:
            chosen = facts.maybe(cause) if possible[1:] else cause
            facts.demand(chosen, test)
            request_spec(matcher, chosen, place, spec, by)
        if possible[1:] and by is Requester.USER:
            cause = facts.unless(cause, test)


def _rank(matcher: Matcher, cause: int, tests: list[int], criterion: str) -> None:
    """Add a cost of one for each alternative that is skipped."""
    for test in tests[:-1]:
        cause = matcher.facts.unless(cause, test)
        matcher.facts.penalize(cause, criterion)
