"""Turns specs into conditions, with the meaning that ``model/concrete.py`` gives them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.spec import ANY_VALUE, LANGUAGES, Edge, MachineRequest, Spec, VariantRequest, When
from hpcpkg.model.version import VersionSet
from hpcpkg.solver.candidates import override_conditions
from hpcpkg.solver.encode.facts import FALSE, TRUE
from hpcpkg.solver.encode.slots import Slot, Slots, Virtual
from hpcpkg.solver.git_versions import offers_git


class Matcher:
    """Makes the condition that the node in a slot matches a spec."""

    def __init__(self, slots: Slots, tools: Collection[str], searched: Collection[str]) -> None:
        self.slots = slots
        self.facts = slots.facts
        self.pool = slots.pool
        self.tools = tools  # the names that a request's ^ looks for below build dependencies too
        self.searched = searched  # the request's ^names whose possible paths are all expanded
        self.leaf_guesses: list[tuple[int, str]] = []  # that a leaf leads to a request's ^name
        self.deferred: list[Callable[[], None]] = []  # steps to run once all slots are known
        # Not when explaining, or the explanation would list what keeps each leaf out of the graph.
        self._guessing = slots.expanded is not None and not self.facts.explaining
        self._paths: dict[tuple[str, int, int], int] = {}
        self._machine: dict[MachineRequest, frozenset[str]] = {}

    def test(self, place: Slot | Virtual, spec: Spec, request: bool = False) -> int:
        """That ``place`` is in the graph and matches ``spec``, as a user's spec if ``request``."""
        request = request and bool(spec.edges)
        if not request and id(spec) in place.tests:
            return place.tests[id(spec)][0]
        if spec.name in ("", place.name) and is_bare(spec):
            return place.present
        if isinstance(place, Virtual):
            found = self.facts.any_of(
                self.facts.both(offer, self.test(slot, spec, request))
                for slot, offer in place.offers.items()
                if spec.name in ("", place.name, slot.name)
            )
        elif not place.picks:
            found = self.built(place, spec, request)
        else:
            matches = Concrete.matches if request else Concrete.satisfies
            picked = [pick for pick, candidate in place.picks if matches(candidate, spec)]
            found = self.facts.any_of([*picked, self.built(place, spec, request)])
        if not request:
            place.tests[id(spec)] = (found, spec)
        return found

    def when(self, slot: Slot, when: When) -> int:
        """That the node in ``slot`` is built, and meets the conditions of a directive."""
        if len(when) < 2:
            return self.built(slot, when[0]) if when else slot.built
        if self.is_ruled_out(slot, when):
            return FALSE
        return self.facts.all_of(self.built(slot, spec) for spec in when)

    def is_ruled_out(self, slot: Slot, specs: Iterable[Spec]) -> bool:
        """Whether it is plain, with no condition made, that a built node fails one of ``specs``.

        Most directives of a large recipe are about other GPUs and other compilers.
        """
        if slot.is_leaf:
            return False
        package = slot.package
        for spec in specs:
            for request in spec.variants if not self.facts.explaining else ():
                possible = package.possible_values.get(request.name)
                if not (
                    possible is None or request.propagate or possible.issuperset(request.values)
                ):
                    return True
            for edge in spec.edges:
                is_plain = edge.direct and edge.when is None and not edge.virtuals
                if is_plain and edge.spec.name not in package.dependency_names:
                    return True
        return False

    def built(self, slot: Slot, spec: Spec, request: bool = False) -> int:
        """That the node in ``slot`` is built from its recipe, and matches ``spec``."""
        known = slot.built_tests.get(id(spec))
        if known and not request:
            return known[0]
        if spec.hash or not slot.built:
            found = FALSE
        elif slot.is_leaf:
            found = self._leaf_matches(slot, spec)
        else:
            if spec.name in ("", slot.name) and not any(spec[2:]):  # as most conditions are
                found = self._has_version(slot, spec.versions)
            elif self.is_ruled_out(slot, (spec,)):
                found = FALSE
            else:
                found = self.facts.all_of(self._parts(slot, spec, request))
            found = slot.built if found == TRUE else found
        if not request:
            slot.built_tests[id(spec)] = (found, spec)
        return found

    def _leaf_matches(self, slot: Slot, spec: Spec) -> int:
        """That a leaf is built and matches ``spec``: a free choice, except for known versions."""
        if spec.name not in ("", slot.name) or not (slot.has_versions or spec.versions.is_any):
            return self.facts.maybe(slot.built)
        in_range = TRUE if spec.versions.is_any else self._has_version(slot, spec.versions)
        known = slot.built if in_range == TRUE else in_range
        return self.facts.maybe(known) if any(spec[2:]) else known

    def _parts(self, slot: Slot, spec: Spec, request: bool) -> Iterator[int]:
        """The conditions of a match. Each is constant, or holds only of a built node."""
        if spec.namespace not in ("", slot.package.info.namespace):
            yield FALSE
        for wanted in spec.machine:
            yield self._on_machine(slot, wanted)
        if spec.name not in ("", slot.name):
            yield self._provides(slot, spec)
        elif not spec.versions.is_any:
            yield self._has_version(slot, spec.versions)
        if spec.ref or spec.commit:
            yield self._has_git(slot, spec)
        for edge in spec.edges:
            yield self._has_edge(slot, edge, request)
        for variant in spec.variants:
            yield (self._everywhere if variant.propagate else self.has_variant)(slot, variant)
        for flags in spec.flags:
            yield from (slot.flag_tests[flags.name, word] for word in flags.words)

    def _provides(self, slot: Slot, spec: Spec) -> int:
        facts, info, found = self.facts, slot.package.info, []
        for decl in info.provides:
            for virtual in (each for each in decl.virtuals if each.name == spec.name):
                if virtual.versions & spec.versions:
                    whens = () if spec.versions.is_any else override_conditions(info, decl, virtual)
                    overridden = facts.any_of(self.when(slot, when) for when in whens)
                    found.append(facts.unless(self.when(slot, decl.when), overridden))
        return facts.any_of(found)

    def _has_version(self, slot: Slot, versions: VersionSet) -> int:
        keys, found = slot.package.version_keys, []
        for wanted in versions.ranges:
            span = (bisect_left(keys, wanted.lower), bisect_right(keys, wanted.upper))
            if span == (0, len(keys)):
                return TRUE
            if span[0] < span[1]:
                found.append(slot.spans[span])
        return found[0] if len(found) == 1 else self.facts.any_of(found)

    def _has_git(self, slot: Slot, spec: Spec) -> int:
        package = slot.package
        return self.facts.any_of(
            slot.spans[position, position + 1]
            for position, decl in enumerate(package.versions)
            if offers_git(decl, spec) and package.checkout_of(decl) == decl.checkout
        )

    def _on_machine(self, slot: Slot, wanted: MachineRequest) -> int:
        problem, lineage = self.pool.problem, self.pool.lineage
        if wanted.key != "target":
            return TRUE if problem.host.meets(wanted) else FALSE
        if wanted not in self._machine:
            fitting = (t for t in lineage if problem.targets.matches(t, wanted.value))
            self._machine[wanted] = frozenset(fitting)
        targets = self._machine[wanted]
        if len(targets) in (0, len(lineage)):
            return TRUE if targets else FALSE
        return slot.target_tests[targets]

    def has_variant(self, slot: Slot, wanted: VariantRequest) -> int:
        """That the node built in an expanded slot has the variant, with the values wanted."""
        decls = slot.package.variants.get(wanted.name)
        if not decls:
            return FALSE
        if wanted.values == (ANY_VALUE,):
            return self.facts.any_of(self.when(slot, decl.when) for decl in decls)
        variant, found = slot.variants[wanted.name], TRUE
        for word in wanted.values:
            if word not in variant.values and not slot.package.has_value(wanted.name, word):
                return FALSE
            found = self.facts.both(found, variant.values[word])
        if wanted.exact:
            found = self.facts.unless(found, variant.has_other[wanted.values])
        return found

    def has_other_values(self, slot: Slot, wanted: VariantRequest) -> int:
        """That the node in ``slot`` has the variant, with other values than those wanted."""
        found = [
            pick
            for pick, candidate in slot.picks
            if wanted.name in candidate.variants
            and not candidate.node.external
            and not wanted.accepts(candidate.variants[wanted.name])
        ]
        if not slot.is_leaf and wanted.name in slot.package.variants:
            exists = self.has_variant(slot, VariantRequest(wanted.name, (ANY_VALUE,)))
            differs = self.facts.negation(self.has_variant(slot, wanted))
            found.append(self.facts.both(exists, differs))
        return self.facts.any_of(found)

    def _everywhere(self, slot: Slot, wanted: VariantRequest) -> int:
        """That no node which ``slot`` links or runs has other values of the variant."""
        mismatch = self.facts.new()

        def find_mismatches() -> None:
            for other in self.slots.nodes.values():
                if differs := self.has_other_values(other, wanted):
                    self.facts.follows(mismatch, self.facts.both(differs, self.linked(slot, other)))

        self.deferred.append(find_mismatches)
        return self.facts.unless(slot.built, mismatch)

    def linked(self, slot: Slot, other: Slot) -> int:
        """That ``other`` is ``slot``, or is linked or run by it at any depth."""
        return slot.present if other is slot else self._path("linked", slot, other)

    def _path(self, relation: str, start: Slot, end: Slot | Virtual | None = None) -> int:
        key = (relation, start.present, end.present if end else 0)
        if key not in self._paths:
            self._paths[key] = self.facts.new()
            self.facts.add(f"path({self._paths[key]},{relation},{key[1]},{key[2]}).")
        return self._paths[key]

    def _has_edge(self, slot: Slot, edge: Edge, request: bool) -> int:
        facts = self.facts
        found = self._is_direct(slot, edge, request)
        names = edge.virtuals or (edge.spec.name,)
        if not edge.direct and not any(name in LANGUAGES for name in names):
            deeper = facts.all_of(self._reaches(slot, name, edge.spec, request) for name in names)
            if request and not (edge.virtuals or edge.types):
                # Otherwise the solver would change the graph until it ran a tool's second node.
                deeper = facts.unless(deeper, self._depends_directly(slot, edge.spec.name))
            found = facts.any_of([found, deeper])
            if request and not edge.virtuals and edge.spec.name in self.tools:
                found = facts.any_of([found, self._is_tool_below(slot, edge.spec)])
        if edge.when is not None:
            found = facts.any_of([found, facts.negation(self.built(slot, edge.when))])
        return facts.both(slot.built, found) if found != TRUE else found

    def _depends_directly(self, slot: Slot, name: str) -> int:
        return self._is_direct(slot, Edge(Spec(name), direct=True), False)

    def _is_direct(self, slot: Slot, edge: Edge, request: bool) -> int:
        def through(name: str) -> int:
            if name not in slot.package.dependencies:
                return FALSE
            link = self.slots.link(slot, name)
            ends = link.ends.items()
            found = self.facts.any_of(
                self.facts.both(end, self.test(place, edge.spec, request)) for place, end in ends
            )
            for wanted in edge.types:
                decls = [decl for decl in slot.package.dependencies[name] if wanted in decl.types]
                typed = self.facts.any_of(self.slots.kind(link, decl.types) for decl in decls)
                found = self.facts.both(found, typed)
            return found

        if edge.virtuals:
            return self.facts.all_of(map(through, edge.virtuals))
        names = slot.package.dependency_names.get(edge.spec.name, ())
        return self.facts.any_of(map(through, names))

    def _reaches(self, slot: Slot, name: str, spec: Spec, request: bool) -> int:
        """That ``slot`` links or runs a matching ``name``, or may do so behind a leaf."""
        facts = self.facts
        if self.slots.may_guess_paths(slot):
            places = self.slots.places(name)
            return facts.maybe(facts.any_of(self.test(place, spec, request) for place in places))
        has_leaf = self._has_leaf("reaches_leaf", slot, spec, request)
        if not (self.pool.is_virtual(name) or self.slots.is_known(name)):
            return facts.maybe(has_leaf)
        found = []
        for place in self.slots.places(name):
            if matches := self.test(place, spec, request):
                hidden = self._behind_leaf(has_leaf, place)
                # A provider of several virtuals may serve the leaf one that is not encoded yet.
                if request and hidden and len(self.pool.virtuals_of(place.name)) < 2:
                    facts.add(f"runtime_edge({hidden},{slot.present},{place.present}).")
                seen = facts.any_of([self._path("reaches", slot, place), hidden])
                found.append(facts.both(seen, matches))
        return facts.any_of(found)

    def _is_tool_below(self, slot: Slot, spec: Spec) -> int:
        """That a match is below a build tool, and no node of its name or role is linked or run."""
        facts, places = self.facts, self.slots.places(spec.name)
        near = [self._path("reaches", slot, place) for place in places]
        near.append(self._depends_directly(slot, spec.name))
        virtuals = self.pool.virtuals_of(spec.name)
        if len(virtuals) == 1 and virtuals[0] not in LANGUAGES:
            near.append(self._path("reaches", slot, self.slots.virtual(virtuals[0])))
        has_leaf = self._has_leaf("leaf_below", slot, spec, True)
        below = []
        for place in places:
            paths = [self._path("below", slot, place), self._behind_leaf(has_leaf, place)]
            below.append(facts.both(facts.any_of(paths), self.test(place, spec, True)))
        return facts.unless(facts.any_of(below), facts.any_of(near))

    def _has_leaf(self, relation: str, slot: Slot, spec: Spec, request: bool) -> int:
        """That there is a leaf below ``slot``, which may depend on ``spec``."""
        if not self._guessing or (request and spec.name in self.searched):
            return FALSE
        if not request:
            return self._path(relation, slot)
        self.leaf_guesses.append((self.facts.maybe(self._path(relation, slot)), spec.name))
        return self.leaf_guesses[-1][0]

    def _behind_leaf(self, has_leaf: int, place: Slot | Virtual) -> int:
        """The guess that a leaf depends on ``place``, which puts it in the graph."""
        key = ("hidden", has_leaf, place.present)
        if key not in self._paths:
            self._paths[key] = self.facts.maybe(has_leaf)
            self.facts.follows(place.present, self._paths[key])
        return self._paths[key]


def is_bare(spec: Spec) -> bool:
    """Whether ``spec`` asks for nothing but a name."""
    return spec.versions.is_any and not any(spec[2:])
