"""The facts of a built node's own choices: version, variants, flags and target.

These are added last, when every condition on them is known. Among options that no condition
distinguishes, only the best is offered to the solver.
"""

from __future__ import annotations

from bisect import bisect_right

from hpcpkg.model.graph import is_runtime
from hpcpkg.model.spec import MachineRequest, Spec
from hpcpkg.recipe.info import FaultDecl, VariantDecl
from hpcpkg.solver.candidates import allows_value
from hpcpkg.solver.encode.facts import FALSE, TRUE
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.slots import Slot, Variant, Virtual
from hpcpkg.solver.recipe import NO_VALUE


def define_variants(matcher: Matcher, slot: Slot) -> None:
    """Add the condition under which each definition of each variant applies."""
    facts = matcher.facts
    for name, decls in slot.package.variants.items():
        variant, overridden = slot.variants[name], FALSE
        for decl in reversed(decls):
            applies = matcher.when(slot, decl.when)
            if facts.explaining and len(decls) == 1 and decl.when:
                text = f"exists only when {' '.join(map(str, decl.when))}"
                enforced = facts.builtin(slot.name, "variant", text, decl.origin, name)
                applies = facts.any_of([applies, facts.unless(slot.built, enforced)])
            if active := facts.unless(applies, overridden):
                variant.definitions.append((decl, active))
                _restrict_values(matcher, slot, variant, decl, active)
            overridden = facts.any_of([overridden, applies]) if len(decls) > 1 else FALSE


def _restrict_values(
    matcher: Matcher, slot: Slot, variant: Variant, decl: VariantDecl, active: int
) -> None:
    facts = matcher.facts
    for word in dict.fromkeys(each.value for each in decl.values or () if each.when):
        whens = [each.when for each in decl.values or () if each.value == word]
        allowed = facts.any_of(matcher.when(slot, when) for when in whens)
        text = f"can be {word} only when {' or '.join(' '.join(map(str, w)) for w in whens)}"
        chosen = facts.both(active, variant.values[word])
        enforced = facts.builtin(slot.name, "variant", text, decl.origin, decl.name, when=chosen)
        facts.demand(enforced, allowed)
        if word in slot.package.default(decl):
            invalid = facts.unless(active, allowed)
            facts.add(f"default_invalid({invalid},{variant.number}).")
            variant.asked.update(each.value for each in decl.values or ())


def encode_variants(matcher: Matcher, slot: Slot) -> None:
    """Add the choice of values for the variants that some condition tests."""
    facts = matcher.facts
    for variant in slot.variants.values():
        if not variant.values:
            continue
        tested = set(variant.values)
        for decl, active in variant.definitions:
            number, default = facts.new(), slot.package.default(decl)
            facts.add(f"definition({number},{variant.number},{active},{slot.scope}_variants).")
            words = _options(decl, default, tested, variant.asked, facts.explaining)
            for word in words:
                relation = "default" if word in default else "option"
                facts.add(f"{relation}({number},{variant.values[word]}).")
            if decl.multi:
                facts.add(f"multi({number}).")
                for group, members in enumerate(_groups(decl, words)):
                    for word in members:
                        facts.add(f"group({number},{group},{variant.values[word]}).")
            if decl.sticky:
                text = f"stays {','.join(default)} unless it is asked for"
                enforced = facts.builtin(slot.name, "sticky", text, decl.origin, decl.name)
                facts.add(f"sticky({number},{enforced}).")
        for listed, has_other in variant.has_other.items():
            for word, value in variant.values.items():
                facts.follows(has_other, FALSE if word in listed else value)


def _options(
    decl: VariantDecl, default: tuple[str, ...], tested: set[str], asked: set[str], explaining: bool
) -> list[str]:
    declared = sorted(tested) if decl.values is None else [each.value for each in decl.values]
    if decl.sticky and not explaining:
        return list(dict.fromkeys([*default, *(word for word in declared if word in asked)]))
    spare = [word for word in declared if word not in tested and word not in default]
    # Untested values are interchangeable, except "none", which excludes all others.
    spare = [word for word in spare if word != NO_VALUE][:1] or spare
    kept = [word for word in declared if word in tested or word in spare]
    return [word for word in dict.fromkeys([*default, *kept]) if allows_value(decl, word)]


def _groups(decl: VariantDecl, words: list[str]) -> list[list[str]]:
    """The sets of ``words`` that may be chosen together; none if all may."""
    groups = [[word for word in words if word in group] for group in decl.groups]
    rest = [word for word in words if not any(word in group for group in groups)]
    groups += [[word for word in rest if word != NO_VALUE], [w for w in rest if w == NO_VALUE]]
    groups = [group for group in groups if group]
    return groups if len(groups) > 1 else []


def encode_versions(matcher: Matcher, slot: Slot) -> None:
    """Add the choice of a version: the best one in each interval between the tested bounds."""
    facts, package = matcher.facts, slot.package
    bounds = sorted({0, len(package.versions)}.union(*slot.spans))
    taken = set()
    faulty: dict[FaultDecl, list[int]] = {}
    for rank, position in enumerate(package.version_order):
        interval, decl = bisect_right(bounds, position) - 1, package.versions[position]
        if interval not in taken:
            taken.add(interval)
            chosen = facts.new()
            slot.versions[chosen] = decl
            cost = f"rank({slot.scope}_version,{rank})"
            facts.add(f"version({slot.built},{interval},{chosen},{cost}).")
            if decl.deprecated:
                facts.penalize(chosen, "deprecated")
            if fault := package.blocking_fault(decl.version):
                faulty.setdefault(fault, []).append(chosen)
    for fault, choices in faulty.items():
        text = f"would have to be @{fault.versions}, which is faulty: {fault.message}"
        facts.forbid(facts.builtin(slot.name, "faulty", text, fault.origin), facts.any_of(choices))
    if not package.may_be_deprecated:
        old = facts.any_of(chosen for chosen, decl in slot.versions.items() if decl.deprecated)
        facts.forbid(facts.builtin(slot.name, "deprecated", when=old))
    intervals = {bound: interval for interval, bound in enumerate(bounds)}
    for (start, end), test in slot.spans.items():
        facts.add(f"span({test},{slot.built},{intervals[start]},{intervals[end]}).")


def encode_flags(matcher: Matcher, slot: Slot) -> None:
    """Make each test of a flag hold where it is requested, and reuse no node with other flags."""
    asked = dict.fromkeys(flags._replace(propagate=False) for _, flags in slot.flags)
    for cause, flags in slot.flags:
        joined = tuple(word for f in reversed(asked) if f.name == flags.name for word in f.words)
        for pick, candidate in slot.picks:
            # Order matters, and so does an extra flag: "-O2 -O0" is not "-O2".
            words = candidate.node.flags.get(flags.name, ())
            if not candidate.node.external and words not in (flags.words, joined):
                matcher.facts.forbid(cause, pick)
    for (name, word), test in slot.flag_tests.items():
        for cause, flags in slot.flags:
            if flags.name == name and word in flags.words:
                matcher.facts.follows(test, matcher.facts.both(cause, slot.built))


def encode_targets(matcher: Matcher, built: list[Slot]) -> None:
    """Add the choice of a target for each built node, among those that its compilers support."""
    facts, pool = matcher.facts, matcher.pool
    compilers: dict[Slot, None] = {}
    for slot in built:
        facts.add(f"needs_target({slot.built}).")
        _prefer_target(matcher, slot)
        for language, compiler, offer in slot.compilers():
            facts.add(f"compiled_by({offer},{slot.built},{language},{compiler.present}).")
            compilers[compiler] = None
    tested = sorted({targets for slot in built for targets in slot.target_tests}, key=sorted)
    known, offered = set(), []
    for rank, target in enumerate(pool.target_order):
        support = [_supports(matcher, compiler, target) for compiler in compilers]
        signature = (*support, *(target in targets for targets in tested))
        if signature in known:
            continue
        known.add(signature)
        offered.append(target)
        facts.add(f"target({rank}).")
        for compiler, supports in zip(compilers, support):
            if supports != TRUE:
                text = f"is too old for target={target}"
                enforced = facts.builtin(compiler.name, "target", text)
                lacks = facts.unless(enforced, supports)
                facts.add(f"unsupported({lacks},{compiler.present},{rank}).")
        for slot in built:
            for targets, test in slot.target_tests.items():
                if target in targets:
                    facts.add(f"target_test({test},{slot.built},{rank}).")
    if offered != [pool.lineage[0]]:
        _limit_targets_below(matcher, built, offered)


def _limit_targets_below(matcher: Matcher, built: list[Slot], offered: list[str]) -> None:
    """Keep each built node from linking or running code for a newer CPU than its own."""
    facts, pool = matcher.facts, matcher.pool
    ranks = {target: rank for rank, target in enumerate(pool.target_order)}
    for target in offered:
        for runnable in filter(ranks.__contains__, pool.problem.targets.lineage(target)):
            facts.add(f"target_runs({ranks[target]},{ranks[runnable]}).")
    text = "cannot link or run what is built for a newer target than its own"
    for slot in built:
        for link in slot.links.values():
            kinds = (kind for types, kind in link.kinds.items() if is_runtime(types))
            used = facts.both(slot.built, facts.any_of(kinds))
            used = facts.builtin(slot.name, "target", text, when=used)
            for place, end in link.ends.items() if used else ():
                offers = place.offers if isinstance(place, Virtual) else {place: end}
                for other, offer in offers.items():
                    edge = facts.all_of([used, end, offer])
                    if other.built and not other.is_leaf:
                        facts.add(f"uses_built({edge},{slot.built},{other.built}).")
                    for pick, each in other.picks:
                        if not each.node.external and each.target in ranks:
                            taken = facts.both(edge, pick)
                            facts.add(f"uses_target({taken},{slot.built},{ranks[each.target]}).")


def _prefer_target(matcher: Matcher, slot: Slot) -> None:
    lineage = matcher.pool.lineage
    if best := next((target for target in slot.package.policy.targets if target in lineage), ""):
        met = matcher.built(slot, Spec(machine=(MachineRequest("target", best),)))
        missed = matcher.facts.unless(slot.built, met)
        matcher.facts.penalize(missed, "target", len(lineage))


def _supports(matcher: Matcher, compiler: Slot, target: str) -> int:
    versions = matcher.pool.problem.targets.supporting(compiler.name, target)
    picks = [pick for pick, candidate in compiler.picks if candidate.version in versions]
    built = compiler.built if compiler.is_leaf else matcher.built(compiler, Spec(versions=versions))
    if len(picks) == len(compiler.picks) and built == compiler.built:
        return TRUE
    return matcher.facts.any_of([*picks, built])
