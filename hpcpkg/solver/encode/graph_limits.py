"""The facts of ``concretizer:compiler_mixing`` and ``concretizer:duplicates``."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator

from hpcpkg.model.policy import CompilerMixing, NodeLimit
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.solver.encode.slots import Slot, Slots


def encode_graph_limits(slots: Slots, single: Iterable[str]) -> None:
    """Add the limits on compilers, and that a root has one node of each package in ``single``."""
    facts, limits = slots.facts, slots.pool.problem.graph_limits
    if limits.compiler_mixing:
        _encode_mixing(slots, limits.compiler_mixing)
    for name in sorted(single):
        for slot in (each for each in slots.nodes.values() if each.name == name):
            facts.add(f'counts({slot.present},{slot.present},all("{name}"),{slot.present}).')
        _limit_nodes(slots, name, limits.max_dupes.get(name) or limits.max_dupes["default"])
    for language in (each for each in LANGUAGES if each in limits.max_dupes):
        for virtual in (each for each in slots.virtuals.values() if each.name == language):
            for slot, offer in virtual.offers.items():
                facts.add(f'counts({offer},{virtual.present},all("{language}"),{slot.present}).')
        _limit_nodes(slots, language, limits.max_dupes[language])


def limited_duplicates(slots: Slots, true: Container[int]) -> set[str]:
    """The packages that a model has twice, and that a root may have only once."""
    limits = slots.pool.problem.graph_limits.max_dupes
    twice = (
        name for (name, second), slot in slots.nodes.items() if second and slot.present in true
    )
    found = {name: limits.get(name) or limits.get("default") for name in twice}
    return {name for name, limit in found.items() if limit and limit.most < 2}


def _limit_nodes(slots: Slots, name: str, limit: NodeLimit) -> None:
    noun = "compiler" if name in LANGUAGES else "node"
    text = f"may have {limit.most} {noun}{'s' * (limit.most != 1)} below a root"
    switch = slots.facts.builtin(name, "duplicates", text, limit.origin)
    slots.facts.add(f'at_most(all("{name}"),{limit.most},{switch}).')


def _encode_mixing(slots: Slots, mixing: CompilerMixing) -> None:
    facts = slots.facts
    text = "must have one compiler in all that a root links or runs"
    for language in LANGUAGES:
        switch = facts.builtin(language, "mixing", text, mixing.origin)
        facts.add(f"at_most(linked({language}),1,{switch}).")
    for slot in (each for each in slots.nodes.values() if each.name not in mixing.allowed):
        for condition, language, compiler in _compilers_of(slots, slot):
            facts.add(f'counts({condition},{slot.present},linked({language}),"{compiler}").')


def _compilers_of(slots: Slots, slot: Slot) -> Iterator[tuple[int, str, str]]:
    """Each condition under which a language of a node has a compiler, with that one's release."""
    both = slots.facts.both
    for language, compiler, offer in slot.compilers():
        for pick, each in compiler.picks:
            if language in each.node.provides:
                yield both(offer, pick), language, f"{each.name}@{each.version}"
        if compiler.built and compiler.name in slots.pool.buildable_compilers:
            yield both(offer, compiler.built), language, f"new {compiler.present}"
    for pick, each in slot.picks:
        for edge in () if each.node.external else each.node.dependencies:
            for language in (name for name in LANGUAGES if name in edge.virtuals):
                yield pick, language, f"{edge.name}@{each.across(edge).version}"
