"""The CPU target of each built node, which its compilers and its dependencies limit."""

from __future__ import annotations

from collections.abc import Collection, Container, Sequence

from hpcpkg.model.graph import is_runtime
from hpcpkg.model.spec import MachineRequest, Spec
from hpcpkg.solver.encode.facts import FALSE
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.ranked_choice import RankedChoice
from hpcpkg.solver.encode.slots import Slot, Slots, Virtual


def encode_targets(matcher: Matcher, built: Sequence[Slot], limits_built_compilers: bool) -> None:
    """Add the choice of a target for each built node, among those that its compilers support.

    Of the targets that no condition and no compiler tells apart, only the best is offered.
    Without ``limits_built_compilers``, a compiler that is to be built supports every target.
    """
    facts, pool = matcher.facts, matcher.pool
    for slot in built:
        _prefer_target(matcher, slot)
    compilers = dict.fromkeys(compiler for slot in built for _, compiler, _ in slot.compilers())
    tested = list({targets: None for slot in built for targets in slot.target_tests})
    offered: dict[tuple[int, ...], tuple[str, int]] = {}
    too_old: dict[Slot, list[tuple[str, int]]] = {compiler: [] for compiler in compilers}
    for rank, target in enumerate(pool.target_order):
        lacking = [_too_old(matcher, each, target, limits_built_compilers) for each in compilers]
        signature = (*lacking, *(target in targets for targets in tested))
        if signature not in offered:
            offered[signature] = target, rank
            for compiler, lacks in zip(compilers, lacking):
                text = f"is too old for target={target}"
                if enforced := facts.builtin(compiler.name, "target", text, when=lacks):
                    too_old[compiler].append((target, enforced))
    for slot in built:
        choice = slot.target = RankedChoice(facts, slot.built, [*offered.values()], "target")
        for targets, test in slot.target_tests.items():
            choice.define(test, targets.__contains__)
        for _, compiler, offer in slot.compilers():
            for target, lacks in too_old[compiler]:
                facts.forbid(offer, lacks, choice.among(target.__eq__))
    _limit_targets_below(matcher, built, [target for target, _ in offered.values()])


def has_unsupported_target(slots: Slots, true: Container[int]) -> bool:
    """Whether a model builds a node for a target that one of its compilers does not support."""
    used = {
        (compiler.name, compiler.version_in(true), slot.target.taken(true))
        for slot in slots.nodes.values()
        for _, compiler, offer in slot.compilers()
        if slot.target and offer in true and not compiler.is_leaf
    }
    supporting = slots.pool.problem.targets.supporting
    return any(version and version not in supporting(name, t) for name, version, t in used)


def _limit_targets_below(matcher: Matcher, built: Sequence[Slot], offered: Sequence[str]) -> None:
    """Keep each built node from linking or running code for a newer CPU than its own."""
    facts, pool = matcher.facts, matcher.pool
    text = "cannot link or run what is built for a newer target than its own"
    for target in offered:
        newer = set(pool.target_order).difference(pool.problem.targets.lineage(target))
        slots = matcher.slots.nodes.values() if newer else ()
        too_new = {slot: found for slot in slots if (found := _has_target(matcher, slot, newer))}
        for slot in built if too_new else ():
            assert slot.target
            has_it = slot.target.among(target.__eq__)
            for link in slot.links.values():
                used = facts.any_of(k for types, k in link.kinds.items() if is_runtime(types))
                used = facts.builtin(slot.name, "target", text, when=used)
                for place, end in link.ends.items() if used else ():
                    offers = place.offers if isinstance(place, Virtual) else {place: end}
                    for other, offer in offers.items():
                        facts.forbid(too_new.get(other, FALSE), has_it, used, end, offer)


def _has_target(matcher: Matcher, slot: Slot, targets: Collection[str]) -> int:
    """That the node in ``slot``, built or reused, is compiled for one of ``targets``."""
    picks = [pick for pick, each in slot.picks if not each.node.external and each.target in targets]
    built = slot.target.among(targets.__contains__) if slot.target else FALSE
    return matcher.facts.any_of([*picks, built])


def _prefer_target(matcher: Matcher, slot: Slot) -> None:
    lineage = matcher.pool.lineage
    if best := next((target for target in slot.package.policy.targets if target in lineage), ""):
        met = matcher.built(slot, Spec(machine=(MachineRequest("target", best),)))
        missed = matcher.facts.unless(slot.built, met)
        matcher.facts.penalize(missed, "target", len(lineage))


def _too_old(matcher: Matcher, compiler: Slot, target: str, also_if_built: bool) -> int:
    """That the node in ``compiler`` is of a version that cannot build for ``target``."""
    versions = matcher.pool.problem.targets.supporting(compiler.name, target)
    lacking = [pick for pick, candidate in compiler.picks if candidate.version not in versions]
    if also_if_built and not compiler.is_leaf:
        able = matcher.built(compiler, Spec(versions=versions))
        if able != compiler.built:
            lacking.append(matcher.facts.unless(compiler.built, able))
    return matcher.facts.any_of(lacking)
