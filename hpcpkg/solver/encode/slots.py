"""Slots: the places for a graph's nodes and edges, each with the conditions that describe it."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Container, Iterator
from typing import NamedTuple

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.spec import LANGUAGES, FlagRequest, Spec
from hpcpkg.model.version import Version
from hpcpkg.recipe.info import VariantDecl
from hpcpkg.solver.encode.facts import FALSE, Facts
from hpcpkg.solver.encode.ranked_choice import RankedChoice
from hpcpkg.solver.pool import Package, PackagePool

SlotKey = tuple[str, bool]  # a package's name, and whether this is its second node


class Variant:
    """The conditions on one variant of one node."""

    def __init__(self, facts: Facts) -> None:
        self.number = facts.new()
        self.definitions: list[tuple[VariantDecl, int]] = []  # each with when it applies
        self.values: dict[str, int] = defaultdict(facts.new)  # that it has a value
        self.asked: set[str] = set()
        self.has_other: dict[tuple[str, ...], int] = defaultdict(facts.new)  # that it has any other


class Slot:
    """A place for one node: one of a package's candidates, or one built from its recipe."""

    def __init__(self, facts: Facts, package: Package, is_second: bool, expanded: bool) -> None:
        self.package = package
        self.name = package.name
        self.key: SlotKey = (package.name, is_second)
        self.scope = "root" if self.name in package.pool.roots and not is_second else "other"
        self.has_guesses = not expanded  # a model that uses it may be no real graph
        self.build_blocker = package.build_blocker(read=expanded or is_second)
        # A leaf is a slot whose recipe is left unread: if it is built, it may be anything.
        self.is_leaf = not expanded or self.build_blocker is not None
        self.present = facts.new()  # that the node is in the graph
        # Each candidate, with the condition that the node is that one.
        self.picks: list[tuple[int, Concrete]] = [(facts.new(), c) for c in package.candidates]
        self.pick_of = {candidate.node.hash: pick for pick, candidate in self.picks}
        self.built = facts.new() if self.picks else self.present
        if self.build_blocker and not facts.explaining:
            self.built = FALSE
        # Without versions, a tool's second node would meet every range and be tried in every solve.
        self.has_versions = not self.is_leaf or (is_second and not self.build_blocker)
        self.matches_anything = not (self.has_versions or self.picks)
        self.links: dict[str, Link] = {}
        # Made last: the choice of a position in the package's versions, and that of a target.
        self.version: RankedChoice[int] | None = None
        self.target: RankedChoice[str] | None = None
        self.flags: list[tuple[int, FlagRequest]] = []
        self.variants: dict[str, Variant] = defaultdict(lambda: Variant(facts))
        # Made on first use: the conditions that the version is between two positions, that the
        # flags include a word, and that the target is in a set.
        self.spans: dict[tuple[int, int], int] = defaultdict(facts.new)
        self.flag_tests: dict[tuple[str, str], int] = defaultdict(facts.new)
        self.target_tests: dict[frozenset[str], int] = defaultdict(facts.new)
        # By the id of a spec, which is kept alive here: hashing one costs more than most tests.
        self.built_tests: dict[int, tuple[int, Spec]] = {}
        self.tests: dict[int, tuple[int, Spec]] = {}

    def reused(self, true: Container[int]) -> Concrete | None:
        """The candidate that a model takes, if any."""
        return next((candidate for pick, candidate in self.picks if pick in true), None)

    def version_in(self, true: Container[int]) -> Version | None:
        """The version of the node in a model; None for a leaf that may have any."""
        if reused := self.reused(true):
            return reused.version
        return self.package.versions[self.version.taken(true)].version if self.version else None

    def compilers(self) -> Iterator[tuple[str, Slot, int]]:
        """Each language and compiler that the node may use, with the condition that it does."""
        for language in LANGUAGES:
            for place in self.links[language].ends if language in self.links else ():
                assert isinstance(place, Virtual)
                yield from ((language, slot, offer) for slot, offer in place.offers.items())


class Virtual:
    """A place for a virtual's provider: one for the graph, but for a language one per node."""

    def __init__(self, facts: Facts, name: str) -> None:
        self.name = name
        self.present = facts.new()
        self.offers: dict[Slot, int] = {}  # that the slot is the provider
        self.tests: dict[int, tuple[int, Spec]] = {}


class Link(NamedTuple):
    """A node's dependency on one name."""

    needed: int
    kinds: dict[tuple[str, ...], int]  # that it is needed with these types
    ends: dict[Slot | Virtual, int]  # that it leads there


class Slots:
    """Makes each slot on first use, and queues it to be encoded."""

    def __init__(
        self, pool: PackagePool, facts: Facts, expanded: Collection[SlotKey] | None, reads_all: bool
    ) -> None:
        self.pool = pool
        self.facts = facts
        self.expanded = None if reads_all else expanded  # None for all
        self._exact = expanded
        self.nodes: dict[SlotKey, Slot] = {}
        self.virtuals: dict[tuple[str, int], Virtual] = {}
        self.waiting: deque[Slot | Virtual] = deque()

    def is_known(self, name: str) -> bool:
        """Whether a package is expanded or has candidates, so that more than its name is known."""
        if self.expanded is None or (name, False) in self.expanded:
            return True
        return bool(self.pool[name].candidates)

    def may_guess_paths(self, slot: Slot) -> bool:
        """Whether what lies below ``slot`` is left to guesses, since only ``reads_all`` read it.

        Among all recipes, the paths between nodes take most of a solve. If this is true, the slot
        is marked, so that a model that uses it has it expanded as a leaf would be.
        """
        slot.has_guesses = self._exact is not None and slot.key not in self._exact
        return slot.has_guesses

    def node(self, name: str, is_second: bool = False) -> Slot:
        """The first or the second slot of a package."""
        slot = self.nodes.get((name, is_second))
        if slot is None:
            expanded = self.expanded is None or (name, is_second) in self.expanded
            slot = Slot(self.facts, self.pool[name], is_second, expanded)
            self.nodes[slot.key] = slot
            self.waiting.append(slot)
        return slot

    def virtual(self, name: str, user: Slot | None = None) -> Virtual:
        """The place for the provider of ``name`` to ``user``."""
        key = (name, user.present if user and name in LANGUAGES else 0)
        if key not in self.virtuals:
            virtual = self.virtuals[key] = Virtual(self.facts, name)
            for provider in self.pool.providers(name):
                for slot in self._compilers(provider) if key[1] else [self.node(provider)]:
                    virtual.offers[slot] = self.facts.new()
            self.waiting.append(virtual)
        return self.virtuals[key]

    def _compilers(self, name: str) -> list[Slot]:
        several = name in self.pool.buildable_compilers or len(self.pool[name].candidates) > 1
        return [self.node(name), self.node(name, True)] if several else [self.node(name)]

    def copies(self, name: str) -> list[Slot]:
        """The slots of a package. One leaf can stand for both nodes of a tool."""
        if self.is_known(name) and self.pool[name].is_tool:
            return [self.node(name), self.node(name, True)]
        return [self.node(name)]

    def places(self, name: str, user: Slot | None = None) -> list[Slot] | list[Virtual]:
        """The places that a dependency of ``user`` on ``name`` may lead to."""
        return [self.virtual(name, user)] if self.pool.is_virtual(name) else self.copies(name)

    def link(self, user: Slot, name: str) -> Link:
        """The dependency of ``user`` on ``name``."""
        if name not in user.links:
            facts = self.facts
            needed, places = facts.new(), self.places(name, user)
            link = user.links[name] = Link(needed, {}, {})
            for place in places:
                link.ends[place] = end = needed if len(places) == 1 else facts.new()
                facts.add(f"edge({end},{user.present},{place.present}).")
            if len(places) > 1:
                facts.choose_one(needed, link.ends.values())
        return user.links[name]

    def kind(self, link: Link, types: tuple[str, ...]) -> int:
        """The condition that ``link`` is needed with ``types``. The caller adds its causes."""
        if types not in link.kinds:
            link.kinds[types] = self.facts.new()
            self.facts.follows(link.needed, link.kinds[types])
        return link.kinds[types]
