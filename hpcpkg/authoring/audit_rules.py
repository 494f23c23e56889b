"""The audit's checks that need no solve: names, conditions, defaults and checksums."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, reduce
from itertools import combinations, islice
from operator import and_
from typing import NamedTuple

from hpcpkg.authoring.conditions import Condition, conditions_of, is_in_recipe, quote_conditions
from hpcpkg.base.errors import Command
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.model.host import UnknownTarget, target_lineage
from hpcpkg.model.origin import Origin
from hpcpkg.model.source import Source
from hpcpkg.model.spec import ANY_VALUE, LANGUAGES, Spec, VariantRequest
from hpcpkg.recipe.catalog import SHIPPED, Catalog
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.recipe.variants import invalid_default_error
from hpcpkg.solver.candidates import allows_value


class Finding(NamedTuple):
    """One fault of a recipe."""

    origin: Origin
    fault: str
    fix: str
    details: tuple[str, ...] = ()


class Rules:
    """Checks one recipe against the catalog."""

    def __init__(self, catalog: Catalog, info: RecipeInfo) -> None:
        self.catalog, self.info = catalog, info

    def findings(self) -> Iterator[Finding]:
        """Yield each fault. A condition with an unknown name is not reported as impossible too."""
        for condition in conditions_of(self.info):
            name, (when, origin, _) = self.info.name, condition
            unknown = [each for spec in when for each in self._check_names(spec, name, origin)]
            yield from unknown or self._check_possible(condition)
        for decl in self.info.dependencies:
            if is_in_recipe(decl.origin):
                faults = self._check_dependency(decl.spec, decl.origin)
                if faults and self._with_hidden._check_dependency(decl.spec, decl.origin):
                    yield from faults
        for variant in self.info.variants:
            if fault := invalid_default_error(variant):
                yield Finding(variant.origin, fault.cause, fault.hint)
        yield from self._check_checksums()

    @cached_property
    def _with_hidden(self) -> Rules:
        """These rules, with the hidden recipes. A shipped recipe has to do without them."""
        names = () if self.info.namespace == SHIPPED else self.catalog.hidden
        return Rules(self.catalog.revealing(names), self.info)

    def _check_dependency(self, spec: Spec, origin: Origin) -> list[Finding]:
        return list(self._check_names(spec, "", origin)) or list(self._check_version(spec, origin))

    def _check_names(self, spec: Spec, default: str, origin: Origin) -> Iterator[Finding]:
        name, catalog = spec.name or default, self.catalog
        if name and name not in catalog and name not in (*catalog.providers, *LANGUAGES):
            fix = did_you_mean(name, [*catalog.names(), *catalog.providers])
            fix = fix or "write its recipe, as with `hpcpkg create`"
            yield Finding(origin, f"there is no package or virtual named {name}", fix)
        elif info := self._recipe(name):
            for request in spec.variants:
                yield from _check_variant(info, request, origin)
        for target in (each.value for each in spec.machine if each.key == "target"):
            for word in set(target.replace(",", ":").split(":")) - {"", ANY_VALUE}:
                try:
                    target_lineage(word)
                except UnknownTarget as error:
                    yield Finding(origin, error.cause, error.hint or "use archspec's name for it")
        for edge in spec.edges:
            for virtual in set(edge.virtuals).difference(catalog.providers):
                fix = did_you_mean(virtual, catalog.providers) or "see `hpcpkg providers`"
                yield Finding(origin, f"there is no virtual named {virtual}", fix)
            yield from self._check_names(edge.spec, "", origin)

    def _recipe(self, name: str) -> RecipeInfo | None:
        with suppress(BrokenRecipe):  # it is reported in its own audit
            if name in self.catalog and not self.catalog.is_virtual(name):
                return self.catalog.info(name)
        return None

    def _check_possible(self, condition: Condition) -> Iterator[Finding]:
        for reason, fix in islice(self._obstacles(condition), 1):
            fault = f"{quote_conditions(condition.when)} can never hold: {reason}"
            yield Finding(condition.origin, fault, f"{fix}, or remove it")

    def _obstacles(self, condition: Condition) -> Iterator[tuple[str, str]]:
        """Why the specs cannot hold together, each with its fix."""
        info, specs = self.info, condition.when
        for spec in specs:
            if spec.name not in ("", info.name):
                yield f"it is about {info.name}", f"write ^{spec.name} for a dependency"
        versions = reduce(and_, (spec.versions for spec in specs))
        if not versions:
            yield "no version is in all of its ranges", "widen a range"
        # An external may have any version, though it is never built and has no dependencies.
        any_version = _may_be_external(info) and condition.role != "when"
        any_version = any_version or not info.buildable or condition.role == "provides"
        if not (any_version or any(decl.version in versions for decl in info.versions)):
            yield f"{info.name} has no version in @{versions}", "correct the range"
        multi_valued = {decl.name for decl in info.variants if decl.multi}
        for one, other in combinations((r for spec in specs for r in spec.variants), 2):
            differ = one.values != other.values and (ANY_VALUE,) not in (one.values, other.values)
            if one.name == other.name and differ and one.name not in multi_valued:
                yield f"{one} contradicts {other}", "drop one of them"
        for edge in (edge for spec in specs for edge in spec.edges if edge.spec.name):
            name = edge.spec.name
            if name not in (self._direct if edge.direct else self._reachable):
                how = "directly " if edge.direct else ""
                yield f"{info.name} never depends {how}on {name}", "add its depends_on"

    @cached_property
    def _direct(self) -> set[str]:
        return self._children(self.info)

    @cached_property
    def _reachable(self) -> set[str]:
        found, pending = set(self._direct), list(self._direct)
        while pending:
            if info := self._recipe(pending.pop()):
                pending += self._children(info) - found
                found.update(pending)
        return found

    def _children(self, info: RecipeInfo) -> set[str]:
        names = {decl.spec.name for decl in info.dependencies}
        return names.union(*(self.catalog.providers.get(name, ()) for name in names))

    def _check_version(self, spec: Spec, origin: Origin) -> Iterator[Finding]:
        other = self._recipe(spec.name)
        if other is None or _may_be_external(other):
            return
        if not any(decl.version in spec.versions for decl in other.versions):
            fix = f"correct the range, or add one with `hpcpkg checksum {spec.name} VERSION`"
            yield Finding(origin, f"{spec.name} has no version in @{spec.versions}", fix)

    def _check_checksums(self) -> Iterator[Finding]:
        info = self.info
        earlier: dict[str, Source] = {}  # by checksum, of the versions above this one
        for decl in info.versions:
            command = Command("checksum", info.name, str(decl.version))
            for source in decl.sources:
                if decl.follows_branch:
                    continue  # it is meant to move, and each solve pins it
                if not source.digest:
                    fix = _how_to_pin(source) if decl.version.is_branch else f"run `{command}`"
                    yield Finding(decl.origin, f"version {decl.version} has no checksum", fix)
                elif source.kind == "url" and earlier.get(source.digest, source) != source:
                    fault = f"version {decl.version} has the checksum of another version's file"
                    yield Finding(decl.origin, fault, f"delete the checksum, and run `{command}`")
            earlier.update({each.digest: each for each in decl.sources if each.kind == "url"})
        patches = [*info.patches, *(patch for d in info.dependencies for patch in d.patches)]
        others = [("the patch", patch.source, patch.origin) for patch in patches if patch.source]
        for each in info.resources:
            others += [(f"the resource {each.name}", s, each.origin) for s in each.sources]
        for what, source, origin in others:
            if not source.digest:
                yield Finding(origin, f"{what} has no checksum", _how_to_pin(source))


def _how_to_pin(source: Source) -> str:
    if source.kind == "git":
        return "add commit=, as `git ls-remote` shows it"
    return "add sha256=, as `sha256sum` shows it for the file"


def _may_be_external(info: RecipeInfo) -> bool:
    return bool(info.executables or info.libraries or not info.buildable)


def _check_variant(info: RecipeInfo, request: VariantRequest, origin: Origin) -> Iterator[Finding]:
    decls = [decl for decl in info.variants if decl.name == request.name]
    if not decls and not request.propagate:
        fix = did_you_mean(request.name, {decl.name for decl in info.variants})
        fault = f"{info.name} has no variant {request.name}"
        yield Finding(origin, fault, fix or f"declare it in {info.name}, or remove it here")
    values = dict.fromkeys(each.value for decl in decls for each in decl.values or ())
    for word in request.values if decls else ():
        if word != ANY_VALUE and not any(allows_value(decl, word) for decl in decls):
            fault = f"{word} is not a value of {info.name}'s variant {request.name}"
            fix = did_you_mean(word, values) or f"choose from {', '.join(values)}"
            yield Finding(origin, fault, fix)
