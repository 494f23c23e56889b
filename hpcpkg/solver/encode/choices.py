"""The facts of a built node's own choices: version, variants and flags.

These are added last, when every condition on them is known. Among options that no condition
distinguishes, only the best is offered to the solver.
"""

from __future__ import annotations

from bisect import bisect_right

from hpcpkg.recipe.info import FaultDecl, VariantDecl
from hpcpkg.solver.candidates import allows_value
from hpcpkg.solver.encode.facts import FALSE
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.ranked_choice import RankedChoice
from hpcpkg.solver.encode.slots import Slot, Variant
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
    bounds, decls = sorted({0}.union(*slot.spans)), package.versions
    best: dict[int, tuple[int, int]] = {}  # by interval, a version's position and its rank
    for rank, position in enumerate(package.version_order):
        best.setdefault(bisect_right(bounds, position), (position, rank))
    choice = RankedChoice(facts, slot.built, [*best.values()], f"{slot.scope}_version")
    slot.version = choice
    for (start, end), test in slot.spans.items():
        choice.define(test, range(start, end).__contains__)
    if deprecated := choice.among(lambda position: decls[position].deprecated):
        facts.penalize(deprecated, "deprecated")
        if not package.may_be_deprecated:
            facts.forbid(facts.builtin(slot.name, "deprecated", when=deprecated))
    faulty: dict[FaultDecl, list[int]] = {}
    for position in choice.options if package.info.faults else ():
        if fault := package.blocking_fault(decls[position].version):
            faulty.setdefault(fault, []).append(position)
    for fault, positions in faulty.items():
        text = f"would have to be @{fault.versions}, which is faulty: {fault.message}"
        enforced = facts.builtin(slot.name, "faulty", text, fault.origin)
        facts.forbid(enforced, choice.among(positions.__contains__))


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
