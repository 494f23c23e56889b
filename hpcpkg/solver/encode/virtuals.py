"""The facts of virtuals and of compilers, which are the providers of languages."""

from __future__ import annotations

from hpcpkg.model.spec import LANGUAGES, Spec
from hpcpkg.solver.encode.facts import FALSE
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.slots import Slot, Virtual


class Providers:
    """Adds each virtual's choice of a provider, and finally the cost of those choices."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.facts = matcher.facts
        self.pool = matcher.pool
        self.serving: dict[tuple[str, Slot], list[int]] = {}
        self._specs: dict[str, Spec] = {}
        self._any_compiler: dict[str, int] = {}  # by language

    def encode(self, virtual: Virtual) -> None:
        """Add the choice of a provider for ``virtual``."""
        facts, name = self.facts, virtual.name
        facts.add(f'virtual({virtual.present},"{name}").')
        if name not in LANGUAGES and len(virtual.offers) > 1:
            sole = facts.builtin(name, "provider", "has one provider in a graph")
            facts.add(f"exclusive({virtual.present},{sole}).")
        for slot, offer in virtual.offers.items():
            facts.add(f"offer({offer},{virtual.present},{slot.present}).")
            self.serving.setdefault((name, slot), []).append(offer)
            if slot.is_leaf and not slot.picks:
                continue
            able = self._can_provide(slot, name)
            facts.demand(offer, able)
            if name not in LANGUAGES:
                facts.add(f"can_provide({able},{virtual.present},{slot.present}).")
        if name in LANGUAGES and facts.explaining:
            # With this switched off, a compiler that is not installed is accepted.
            if name not in self._any_compiler:
                self._any_compiler[name] = facts.negation(facts.builtin(name, "compilers"))
            facts.add(f"may_lack_provider({virtual.present},{self._any_compiler[name]}).")

    def _can_provide(self, slot: Slot, virtual: str) -> int:
        """That the node in ``slot`` provides ``virtual``."""
        spec = self._specs.setdefault(virtual, Spec(virtual))
        if virtual in LANGUAGES and slot.name not in self.pool.buildable_compilers:
            picks = (pick for pick, each in slot.picks if virtual in each.node.provides)
            return self.facts.any_of(picks)
        return self.matcher.test(slot, spec)

    def rank(self) -> None:
        """Add the cost of each provider."""
        facts = self.facts
        compiling: dict[Slot, list[int]] = {}
        for (name, slot), offers in self.serving.items():
            used, rank = facts.any_of(offers), self.pool.providers(name).index(slot.name)
            listed = set(self.pool.site_providers(name)) & set(self.pool.providers(name))
            facts.penalize(used, "site_providers", min(rank, len(listed)))
            if name in LANGUAGES:
                facts.penalize(used, "compiler", rank)
                able = self._can_provide(slot, name)
                facts.add(f"compiles({used},{name},{slot.present},{able}).")
                compiling.setdefault(slot, []).append(used)
            elif rank:
                built = used if slot.built == slot.present else facts.both(used, slot.built)
                reused = FALSE if built == used else facts.unless(used, slot.built)
                facts.penalize(built, "providers", rank)
                facts.penalize(reused, "reused_providers", rank)
        compiles = {slot: facts.any_of(uses) for slot, uses in compiling.items()}
        roots = (*self.pool.problem.specs, *self.pool.problem.other_roots)
        # A root is built in any case.
        extra = {
            key for key, each in self.pool.planned.items() if not any(map(each.matches, roots))
        }
        for slot, used in compiles.items():
            planned = (pick for key, pick in slot.pick_of.items() if key in extra)
            is_new = facts.any_of([slot.built, *planned])
            facts.penalize(facts.both(used, is_new), "compiler_builds")
            if slot.name in self.pool.roots and slot.name not in self.pool.chosen_compilers:
                self._rank_versions(slot, used)
        self._match_externals(compiles)
        for slot in self.matcher.slots.nodes.values() if len(compiles) > 1 else ():
            for language, compiler, offer in () if slot.is_leaf else slot.compilers():
                facts.add(f"compiled_by({offer},{slot.built},{language},{compiler.present}).")

    def _rank_versions(self, compiler: Slot, used: int) -> None:
        """Prefer to compile with a compiler's best version, even if another version is a root."""
        for pick, candidate in compiler.picks:
            rank = compiler.package.candidate_versions.index(candidate.version)
            self.facts.penalize(self.facts.both(used, pick), "compiler", rank)

    def _match_externals(self, compiles: dict[Slot, int]) -> None:
        """Among externals that differ in their compiler, prefer one whose compiler is in use."""
        facts = self.facts
        for slot in self.matcher.slots.nodes.values():
            for pick, candidate in slot.picks:
                if name := candidate.node.compiler.partition("@")[0]:
                    same = facts.any_of(use for each, use in compiles.items() if each.name == name)
                    others = facts.unless(facts.any_of(compiles.values()), same)
                    facts.penalize(facts.both(pick, others), "reused_providers")
