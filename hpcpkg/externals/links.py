"""Works out which external each of an external's dependencies means."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from hpcpkg.config import ConfigError
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.host import Platform
from hpcpkg.model.policy import ExternalDecl, ExternalNeed, UnusableExternal
from hpcpkg.model.spec import LANGUAGES, Edge, Spec
from hpcpkg.recipe.catalog import BrokenRecipe, Catalog
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.solver.candidates import external_node

Externals = Mapping[str, tuple[ExternalDecl, ...]]


def by_name(decls: Iterable[ExternalDecl]) -> Externals:
    """``decls`` by package, in their order."""
    found: dict[str, list[ExternalDecl]] = {}
    for decl in decls:
        found.setdefault(decl.spec.name, []).append(decl)
    return {name: tuple(own) for name, own in found.items()}


def meeting(spec: Spec, decls: Iterable[ExternalDecl], catalog: Catalog) -> list[ExternalDecl]:
    """Those of ``decls`` that have the name or the virtual, the version and the variants asked."""
    names = (spec.name, *catalog.providers.get(spec.name, ()))
    wanted = Spec(spec.name, spec.versions, spec.variants)
    return [d for d in decls if d.spec.name in names and node_of(d, catalog).satisfies(wanted)]


def with_own_options(decl: ExternalDecl, catalog: Catalog) -> ExternalDecl:
    """``decl`` with the options that follow its compiler, as in ``openmpi@4%gcc@12 +cuda``.

    Before Spack 1.0 those were the package's, and sites' files are still written so. A variant
    stays with the compiler only if its recipe has it and the package's does not.
    """
    spec, edges = decl.spec, []
    for edge in decl.spec.edges:
        other = edge.spec
        is_compiler = any(other.name in catalog.providers.get(each, ()) for each in LANGUAGES)
        if edge == Edge(other, direct=True) and (is_compiler or other.name not in catalog):
            theirs = _variants(other.name, catalog) - _variants(spec.name, catalog)
            kept = tuple(v for v in other.variants if v.name in theirs or spec.variant(v.name))
            spec = spec._replace(
                variants=tuple(sorted({*spec.variants, *set(other.variants).difference(kept)})),
                flags=spec.flags or other.flags,
                machine=spec.machine or other.machine,
            )
            other = other._replace(variants=kept, flags=(), machine=())
        edges.append(edge._replace(spec=other))
    return decl._replace(spec=spec._replace(edges=tuple(edges)))


def with_carets_bound(
    decl: ExternalDecl, others: Sequence[ExternalDecl], catalog: Catalog
) -> ExternalDecl:
    """``decl`` depending on each ``^x`` of its spec that just one of ``others`` matches."""
    needs = tuple(
        ExternalNeed(edge.spec, "", edge.types, edge.virtuals)
        for edge in decl.spec.edges
        if not edge.direct and len(meeting(edge.spec, others, catalog)) == 1
    )
    return decl._replace(dependencies=decl.dependencies or needs)


def linked(externals: Externals, catalog: Catalog) -> tuple[Externals, list[UnusableExternal]]:
    """``externals``, each with an id, and each need with a name, an id and its types.

    One that lacks what it links or runs is returned apart: unbound, it could meet any other MPI.
    """
    decls = [d._replace(id=d.id or _made_up_id(d)) for own in externals.values() for d in own]
    linker = _Linker(decls, catalog)
    return by_name(filter(None, map(linker.linked, range(len(decls))))), linker.unusable


def _made_up_id(decl: ExternalDecl) -> str:
    text = " ".join([str(decl.spec), decl.external.prefix, *decl.external.modules])
    return f"{decl.spec.name}-{zlib.crc32(text.encode('utf-8', 'surrogateescape')):08x}"


def _info(name: str, catalog: Catalog) -> RecipeInfo:
    with suppress(BrokenRecipe):
        if name in catalog:
            return catalog.info(name)
    return RecipeInfo(name)


def _variants(name: str, catalog: Catalog) -> set[str]:
    return {variant.name for variant in _info(name, catalog).variants}


def node_of(decl: ExternalDecl, catalog: Catalog) -> Concrete:
    """An external as a node without a platform, to match specs against."""
    return external_node(decl, _info(decl.spec.name, catalog), Platform("", "", "", ""))


class _Linker:
    """Decides on each external once, after those that it depends on."""

    def __init__(self, decls: Sequence[ExternalDecl], catalog: Catalog) -> None:
        self.decls, self.catalog = decls, catalog
        self.unusable: list[UnusableExternal] = []
        self._positions: dict[str, list[int]] = {}
        for position, decl in enumerate(decls):
            self._positions.setdefault(decl.id, []).append(position)
        self._decided: dict[int, ExternalDecl | None] = {}

    def linked(self, position: int) -> ExternalDecl | None:
        if position not in self._decided:
            decl, self._decided[position] = self.decls[position], None
            try:
                if self._positions[decl.id][0] != position:
                    first = self.decls[self._positions[decl.id][0]]
                    raise ConfigError(decl.origin, f"its id {decl.id} is taken by {first.origin}")
                needs = tuple(filter(None, (self._need(decl, n) for n in decl.dependencies)))
                self._decided[position] = decl._replace(dependencies=needs)
            except ConfigError as error:
                self.unusable.append(UnusableExternal(decl, error.problem))
        return self._decided[position]

    def _need(self, decl: ExternalDecl, need: ExternalNeed) -> ExternalNeed | None:
        keys = [need.id] if need.id in self._positions else []
        if not need.id:
            # One install may be declared in two layers.
            found = reversed(meeting(need.spec, self.decls, self.catalog))
            places = {(d.spec.name, d.spec.versions, d.external.prefix): d.id for d in found}
            keys = list(places.values())
        other = self.linked(self._positions[keys[0]][0]) if len(keys) == 1 else None
        if other:
            return self._completed(decl, need, other)
        if need.types == ("build",):
            return None
        fault = f"matches {len(keys) or 'no'} externals"
        if len(keys) == 1:
            fault = "is left out, or depends on it in turn"
        raise ConfigError(decl.origin, f"its dependency {need.id or need.spec} {fault}")

    def _completed(
        self, decl: ExternalDecl, need: ExternalNeed, other: ExternalDecl
    ) -> ExternalNeed:
        """What a need leaves open is as the dependent's recipe has it."""
        name, provided = other.spec.name, node_of(other, self.catalog).node.provides
        declared = _info(decl.spec.name, self.catalog).dependencies
        possible = [each for each in declared if each.spec.name in (name, *provided)]
        user = node_of(decl, self.catalog)
        uses = [each for each in possible if user.holds(each.when)] or possible
        virtuals = {*need.virtuals} or {need.spec.name, *(u.spec.name for u in uses)} - {"", name}
        usual = {"build"} if provided.keys() & set(LANGUAGES) else {"build", "link"}
        types = {*need.types} or {kind for use in uses for kind in use.types} - {"test"} or usual
        return ExternalNeed(Spec(name), other.id, tuple(sorted(types)), tuple(sorted(virtuals)))
