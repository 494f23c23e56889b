"""Assembles the facts of one round of a solve."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from hpcpkg.model.graph import is_runtime
from hpcpkg.solver.encode import choices
from hpcpkg.solver.encode.cpu_targets import encode_targets
from hpcpkg.solver.encode.directives import encode_provides, encode_recipe, encode_site_rules
from hpcpkg.solver.encode.facts import TRUE, Facts
from hpcpkg.solver.encode.graph_limits import encode_graph_limits
from hpcpkg.solver.encode.library_ranking import encode_library_ranking
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.request import encode_request
from hpcpkg.solver.encode.requested_values import Requester
from hpcpkg.solver.encode.reuse import encode_candidates, encode_planned
from hpcpkg.solver.encode.runtimes import encode_runtimes
from hpcpkg.solver.encode.slots import Slot, SlotKey, Slots, Virtual
from hpcpkg.solver.encode.upgrade import UpgradeCosts
from hpcpkg.solver.encode.virtuals import Providers
from hpcpkg.solver.engine import Deadline
from hpcpkg.solver.expansion import Expansion


class Program(NamedTuple):
    """The facts of a round, and what their numbers stand for."""

    facts: Facts
    slots: Slots
    roots: list[Slot | Virtual]
    root_switches: list[int]  # the condition under which each root is required
    leaf_guesses: list[tuple[int, str]]  # the guesses that a leaf leads to a request's ^name

    def leaves(self, true: Container[int]) -> list[SlotKey]:
        """The slots that a model uses although their recipes were not all in the program."""
        return [
            slot.key
            for slot in self.slots.nodes.values()
            if slot.has_guesses and (slot.present if slot.key[1] else slot.built) in true
        ]


def encode(
    expansion: Expansion, deadline: Deadline, explaining: bool = False, optional_roots: bool = False
) -> Program:
    """The program for the packages that are expanded so far.

    With ``explaining`` each constraint has a switch, and with ``optional_roots`` each root.
    """
    pool = expansion.pool
    for name in expansion.prediction.likely:  # finding these while encoding would take two passes
        needed = (decl.spec for decl in pool[name].info.dependencies if decl.types != ("test",))
        pool.git_requests.update({(s.name, s): None for s in needed if s.ref or s.commit})
    pool.add_git_requests()
    while True:
        program = _encode(expansion, deadline, explaining, optional_roots)
        # A recipe may ask a dependency for a git ref, or for a value that seemed out of reach.
        if not pool.add_git_requests() | pool.add_sticky_requests():
            return program


def _encode(
    expansion: Expansion, deadline: Deadline, explaining: bool, optional_roots: bool
) -> Program:
    pool, facts = expansion.pool, Facts(explaining)
    slots = Slots(pool, facts, expansion.expanded, expansion.reads_all)
    matcher = Matcher(slots, expansion.tools, expansion.searched)
    providers = Providers(matcher)
    specs = pool.problem.specs
    switches = [facts.maybe(TRUE) if optional_roots else TRUE for _ in specs]
    roots = [encode_request(matcher, n, spec, switches[n]) for n, spec in enumerate(specs)]
    while slots.waiting:
        deadline.check()
        place = slots.waiting.popleft()
        if isinstance(place, Virtual):
            providers.encode(place)
        else:
            _encode_slot(matcher, place, place.name in expansion.defaults)
        encode_site_rules(matcher, place)
    upgrade = (
        pool.problem.upgrade and not explaining and UpgradeCosts(matcher, pool.problem.upgrade)
    )
    if upgrade:
        upgrade.keep_choices()
    for step in matcher.deferred:
        step()
    encode_planned(slots)
    providers.rank()
    encode_library_ranking(matcher)
    encode_graph_limits(slots, expansion.single)
    if expansion.limits_runtimes:
        encode_runtimes(matcher)
    built = [slot for slot in slots.nodes.values() if not slot.is_leaf]
    encode_targets(matcher, built, expansion.limits_built_compilers)
    for slot in built:
        choices.encode_variants(matcher, slot)
        choices.encode_flags(matcher, slot)
    for slot in slots.nodes.values():
        if slot.has_versions:
            choices.encode_versions(matcher, slot)
        _encode_runtime_edges(facts, slot)
    if upgrade:
        upgrade.rank_versions()
    return Program(facts, slots, roots, switches, matcher.leaf_guesses)


def _encode_slot(matcher: Matcher, slot: Slot, is_default: bool) -> None:
    facts = matcher.facts
    encode_candidates(matcher.slots, slot)
    if slot.built:
        facts.add(f"{'leaf' if slot.is_leaf else 'recipe'}({slot.built},{slot.present}).")
        facts.penalize(slot.built, "builds")
    if slot.key[1]:
        first = matcher.slots.node(slot.name)
        single = facts.builtin(slot.name, "single", "can have only one node that is linked or run")
        facts.add(f"second_node({first.present},{slot.present},{single}).")
        if not matcher.slots.may_guess_paths(slot):
            facts.add(f"distinct({first.present},{slot.present},{single}).")
        for candidate, pick in slot.pick_of.items():
            facts.forbid(pick, first.pick_of[candidate])
    if not slot.matches_anything:
        encode_provides(matcher, slot)
    if not slot.is_leaf:
        choices.define_variants(matcher, slot)
        encode_recipe(matcher, slot, Requester.DEFAULT if is_default else Requester.OTHER)


def _encode_runtime_edges(facts: Facts, slot: Slot) -> None:
    for link in slot.links.values():
        kinds = [k for types, k in link.kinds.items() if is_runtime(types)]
        always = len(kinds) == len(link.kinds)
        for place, end in link.ends.items() if kinds else ():
            runs = end if always else facts.both(end, facts.any_of(kinds))
            facts.add(f"runtime_edge({runs},{slot.present},{place.present}).")
