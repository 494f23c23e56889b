"""The costs of an upgrade, which moves some packages and keeps the others as they were.

A pin keeps only a whole node. These costs also keep the version, variants, providers and compilers
of a node that has to be built again, because a dependency of it has moved.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import Node
from hpcpkg.model.spec import LANGUAGES, MachineRequest, Spec, VariantRequest, value_words
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.info import VersionDecl
from hpcpkg.solver.encode.matching import Matcher
from hpcpkg.solver.encode.requested_values import Requester, request_values
from hpcpkg.solver.encode.slots import Slot
from hpcpkg.solver.pool import Package
from hpcpkg.solver.recipe import NO_VALUE
from hpcpkg.solver.upgrade import Upgrade


def versions_by_rank(package: Package) -> list[Version]:
    """The versions that can be built or reused, the best first."""
    declared = {decl.version: decl for decl in package.versions}
    for version in package.candidate_versions:  # a candidate needs no source
        declared[version] = declared.get(version, VersionDecl(version))._replace(sources=())
    return sorted(sorted(declared, reverse=True), key=lambda v: package.version_rank(declared[v]))


class UpgradeCosts:
    """Adds the costs of ``problem.upgrade``, in two steps around the choices of built nodes."""

    def __init__(self, matcher: Matcher, upgrade: Upgrade) -> None:
        self.matcher, self.facts, self.pool = matcher, matcher.facts, matcher.pool
        old = self.graph = upgrade.old
        self.old: dict[str, list[Node]] = {}
        for node in old.nodes.values():
            self.old.setdefault(node.name, []).append(node)
        used = (*old.closure(old.root_nodes, RUNTIME_TYPES), *old.unified())
        self.used = {node.name: node for node in used}  # a compiler's own build gives way
        self.roots = {node.name for node in old.root_nodes}
        self.held = upgrade.held
        built = {name for name, node in self.used.items() if not node.external} - self.held
        self.moving = upgrade.names or built
        self.first = upgrade.names or self.roots & built
        tops = [node for node in old.nodes.values() if node.name in self.first]
        self.may_go_down = {node.name for node in old.closure(tops)} - self.first - self.roots

    def keep_choices(self) -> None:
        """Add the cost of each change but that of a version. Every slot must be known."""
        for slot in self._old_slots():
            olds = self.old[slot.name]
            for version in {node.version for node in olds}:
                # The solver is offered a version only if some condition tells it from the best.
                self.matcher.built(slot, Spec(versions=VersionSet.exactly(version)))
            self._keep_origin(slot, olds)
            if built := [node for node in olds if not node.external]:
                self._keep_variants(slot, built)
                self._keep_toolchain(slot, built)
        self._keep_providers()

    def rank_versions(self) -> None:
        """Add the cost of each version, once the versions on offer are known."""
        for slot in self._old_slots():
            package, olds = slot.package, {node.version for node in self.old[slot.name]}
            choices = [(pick, each.version) for pick, each in slot.picks]
            built = slot.version.each() if slot.version else ()
            choices += [(chosen, package.versions[position].version) for chosen, position in built]
            is_sound = not any(_is_unsound(package, version) for version in olds)
            for chosen, version in choices:
                if is_sound and version < min(olds):
                    is_allowed = slot.name in self.may_go_down
                    self.facts.penalize(chosen, "downgrades" if is_allowed else "losses")
                if version not in olds:
                    is_held = slot.name in self.held
                    self.facts.penalize(chosen, "losses" if is_held else "changed_versions")
            if slot.name in self.moving:
                self._move(slot, choices)
        if tools := self.moving - self.used.keys():
            self._rebuild_with(tools)

    def _old_slots(self) -> Iterator[Slot]:
        return (slot for slot in list(self.matcher.slots.nodes.values()) if slot.name in self.old)

    def _move(self, slot: Slot, choices: Sequence[tuple[int, Version]]) -> None:
        rank = _ranking(slot.package)
        criterion = "upgraded_first" if slot.name in self.first else "upgraded_others"
        old = self.used.get(slot.name)
        if old and slot.key[1]:
            return  # the second node of a tool only builds others
        for chosen, version in choices:
            self.facts.penalize(chosen, criterion, rank(version))
        if old:  # or dropping a package that cannot move would count as an upgrade
            self.facts.penalize(self.facts.negation(slot.present), criterion, rank(old.version))

    def _rebuild_with(self, tools: set[str] | frozenset[str]) -> None:
        """Make a reused node pay for the named tools that built it, which may have no slot."""
        ranks = {name: _ranking(self.pool[name]) for name in tools if name in self.old}
        for slot in self.matcher.slots.nodes.values():
            for pick, each in slot.picks:
                below = [n for n in each.graph.closure([each.node])[:-1] if n.name in ranks]
                weight = sum(ranks[node.name](node.version) for node in below)
                self.facts.penalize(pick, "upgraded_first", weight)

    def _keep_origin(self, slot: Slot, olds: Sequence[Node]) -> None:
        """Keep what the site installed from being built, and the reverse."""
        if len(origins := {bool(node.external) for node in olds}) > 1:
            return
        was_external = origins.pop()
        others = [pick for pick, each in slot.picks if bool(each.node.external) != was_external]
        changed = self.facts.any_of([*others, slot.built] if was_external else others)
        is_held = was_external and not slot.key[1]
        is_held = is_held and (slot.name in self.used or slot.name in self.moving)
        self.facts.penalize(changed, "losses" if is_held else "changed_choices")

    def _keep_variants(self, slot: Slot, olds: Sequence[Node]) -> None:
        for name, value in olds[0].variants.items():
            if any(node.variants.get(name) != value for node in olds):
                continue
            words = value_words(value)
            same = VariantRequest(name, words, exact=isinstance(value, tuple))
            request_values(self.matcher, slot.built, slot, same, Requester.DEFAULT)
            self.facts.penalize(self.matcher.has_other_values(slot, same), "changed_choices")
            if value is True or (isinstance(value, tuple) and words != (NO_VALUE,)):
                lost = self.matcher.has_other_values(slot, same._replace(exact=False))
                self.facts.penalize(lost, "losses")

    def _keep_toolchain(self, slot: Slot, olds: Sequence[Node]) -> None:
        """Keep the compilers, their flags and the CPU target."""
        facts = self.facts
        known = [_toolchain(node) for node in olds]
        for pick, each in slot.picks:
            if not each.node.external and _toolchain(each.node) not in known:
                facts.penalize(pick, "changed_choices")
        if slot.is_leaf:
            return
        targets = (MachineRequest("target", node.platform.target) for node in olds)
        same = facts.any_of(self.matcher.built(slot, Spec(machine=(each,))) for each in targets)
        facts.penalize(facts.unless(slot.built, same), "changed_choices")
        for language, compiler, offer in slot.compilers():
            edges = [e for node in olds for e in node.dependencies if language in e.virtuals]
            if edges and all(edge.name != compiler.name for edge in edges):
                facts.penalize(offer, "changed_versions")
            if edges:
                kept = facts.any_of(compiler.pick_of.get(edge.hash, 0) for edge in edges)
                facts.penalize(facts.unless(offer, kept), "changed_choices")

    def _keep_providers(self) -> None:
        providers: dict[str, set[str]] = {}
        for edge in (edge for node in self.graph.nodes.values() for edge in node.dependencies):
            for name in edge.virtuals:
                providers.setdefault(name, set()).add(edge.name)
        for spec in self.pool.problem.specs:
            if names := {n.name for n in self.graph.root_nodes if spec.name in n.provides}:
                providers.setdefault(spec.name, names)
        for virtual in self.matcher.slots.virtuals.values():
            if virtual.name in providers and virtual.name not in LANGUAGES:
                for slot, offer in virtual.offers.items():
                    if slot.name not in providers[virtual.name]:
                        self.facts.penalize(offer, "losses")


def _ranking(package: Package) -> Callable[[Version], int]:
    ranks = {version: rank for rank, version in enumerate(versions_by_rank(package))}
    return lambda version: ranks.get(version, len(ranks))


def _is_unsound(package: Package, version: Version) -> bool:
    """Whether an older version is better than ``version``."""
    decl = package.info.declared(version)
    return bool(package.info.fault_of(version) or (decl and decl.deprecated))


def _toolchain(node: Node) -> object:
    compilers = {edge.hash for edge in node.dependencies if set(edge.virtuals) & set(LANGUAGES)}
    return compilers, node.flags, node.platform.target
