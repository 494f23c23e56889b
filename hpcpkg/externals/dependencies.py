"""Resolves the dependencies of externals to other externals."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from hpcpkg.config import ConfigError
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.host import Platform
from hpcpkg.model.policy import ExternalDecl, ExternalEdge, UnusableExternal
from hpcpkg.model.spec import LANGUAGES, Edge, Spec
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.solver.candidates import external_node

Externals = Mapping[str, tuple[ExternalDecl, ...]]


def by_package(decls: Iterable[ExternalDecl]) -> Externals:
    """Group ``decls`` by package, keeping their order."""
    found: dict[str, list[ExternalDecl]] = {}
    for decl in decls:
        found.setdefault(decl.spec.name, []).append(decl)
    return {name: tuple(own) for name, own in found.items()}


def matching_externals(
    spec: Spec, decls: Iterable[ExternalDecl], catalog: Catalog
) -> list[ExternalDecl]:
    """The ``decls`` that match the name or virtual, the version and the variants of ``spec``."""
    names = (spec.name, *catalog.providers.get(spec.name, ()))
    wanted = Spec(spec.name, spec.versions, spec.variants)
    return [d for d in decls if d.spec.name in names and node_of(d, catalog).satisfies(wanted)]


def with_options_moved(decl: ExternalDecl, catalog: Catalog) -> ExternalDecl:
    """``decl`` with the options after its compiler moved to it: ``openmpi@4%gcc@12 +cuda``.

    Before Spack 1.0 those were the package's, and sites' files are still written so. A variant
    stays with the compiler only if its recipe has it and the package's does not.
    """
    spec, edges = decl.spec, []
    for edge in decl.spec.edges:
        other = edge.spec
        is_compiler = other.name in catalog.compilers
        if edge == Edge(other, direct=True) and (is_compiler or other.name not in catalog):
            theirs = variant_names(other.name, catalog) - variant_names(spec.name, catalog)
            kept = tuple(v for v in other.variants if v.name in theirs or spec.variant(v.name))
            spec = spec._replace(
                variants=tuple(sorted({*spec.variants, *set(other.variants).difference(kept)})),
                flags=spec.flags or other.flags,
                machine=spec.machine or other.machine,
            )
            other = other._replace(variants=kept, flags=(), machine=())
        edges.append(edge._replace(spec=other))
    return decl._replace(spec=spec._replace(edges=tuple(edges)))


def with_caret_dependencies(
    decl: ExternalDecl, others: Sequence[ExternalDecl], catalog: Catalog
) -> ExternalDecl:
    """``decl`` with a dependency for each ``^x`` that matches exactly one of ``others``."""
    needs = tuple(
        ExternalEdge(edge.spec, "", edge.types, edge.virtuals)
        for edge in decl.spec.edges
        if not edge.direct and len(matching_externals(edge.spec, others, catalog)) == 1
    )
    return decl._replace(dependencies=decl.dependencies or needs)


def resolve_dependencies(
    externals: Externals, catalog: Catalog
) -> tuple[Externals, list[UnusableExternal]]:
    """Give each external an id, and each of its dependencies a name, an id and types.

    Externals with an unresolved link or run dependency are returned separately, as unusable: the
    solver could otherwise combine them with any MPI.
    """
    decls = [d._replace(id=d.id or _default_id(d)) for own in externals.values() for d in own]
    resolver = _Resolver(decls, catalog)
    return by_package(filter(None, map(resolver.resolve, range(len(decls))))), resolver.unusable


def _default_id(decl: ExternalDecl) -> str:
    text = " ".join([str(decl.spec), decl.external.prefix, *decl.external.modules])
    return f"{decl.spec.name}-{zlib.crc32(text.encode('utf-8', 'surrogateescape')):08x}"


def _recipe_or_empty(name: str, catalog: Catalog) -> RecipeInfo:
    with suppress(BrokenRecipe):
        if name in catalog:
            return catalog.info(name)
    return RecipeInfo(name)


def variant_names(name: str, catalog: Catalog) -> set[str]:
    """The variants of the recipe ``name``; none if it is missing or broken."""
    return {variant.name for variant in _recipe_or_empty(name, catalog).variants}


def node_of(decl: ExternalDecl, catalog: Catalog) -> Concrete:
    """An external as a node without a platform, to match specs against."""
    return external_node(decl, _recipe_or_empty(decl.spec.name, catalog), Platform("", "", "", ""))


class _Resolver:
    """Resolves each external once, after its dependencies."""

    def __init__(self, decls: Sequence[ExternalDecl], catalog: Catalog) -> None:
        self.decls, self.catalog = decls, catalog
        self.unusable: list[UnusableExternal] = []
        self._position_of: dict[str, int] = {}  # of the first external with each id
        for position, decl in enumerate(decls):
            self._position_of.setdefault(decl.id, position)
        self._resolved: dict[int, ExternalDecl | None] = {}

    def resolve(self, position: int) -> ExternalDecl | None:
        if position not in self._resolved:
            decl, self._resolved[position] = self.decls[position], None
            try:
                if self._position_of[decl.id] != position:
                    first = self.decls[self._position_of[decl.id]]
                    raise ConfigError(decl.origin, f"its id {decl.id} is taken by {first.origin}")
                needs = tuple(filter(None, (self._resolve_one(decl, n) for n in decl.dependencies)))
                self._resolved[position] = decl._replace(dependencies=needs)
            except ConfigError as error:
                self.unusable.append(UnusableExternal(decl, error.problem))
        return self._resolved[position]

    def _resolve_one(self, decl: ExternalDecl, need: ExternalEdge) -> ExternalEdge | None:
        ids = [need.id] if need.id in self._position_of else []
        if not need.id:
            # One install may be declared in two layers.
            found = reversed(matching_externals(need.spec, self.decls, self.catalog))
            places = {(d.spec.name, d.spec.versions, d.external.prefix): d.id for d in found}
            ids = list(places.values())
        other = self.resolve(self._position_of[ids[0]]) if len(ids) == 1 else None
        if other:
            return self._with_recipe_defaults(decl, need, other)
        if need.types == ("build",):
            return None
        problem = f"matches {len(ids) or 'no'} externals"
        if len(ids) == 1:
            problem = "is unusable, or is in a dependency cycle"
        raise ConfigError(decl.origin, f"its dependency {need.id or need.spec} {problem}")

    def _with_recipe_defaults(
        self, decl: ExternalDecl, need: ExternalEdge, other: ExternalDecl
    ) -> ExternalEdge:
        """``need``, resolved to ``other``. Missing types and virtuals come from the recipe."""
        name, provided = other.spec.name, node_of(other, self.catalog).node.provides
        declared = _recipe_or_empty(decl.spec.name, self.catalog).dependencies
        possible = [each for each in declared if each.spec.name in (name, *provided)]
        dependent = node_of(decl, self.catalog)
        uses = [each for each in possible if dependent.holds(each.when)] or possible
        virtuals = {*need.virtuals} or {need.spec.name, *(u.spec.name for u in uses)} - {"", name}
        usual = {"build"} if provided.keys() & set(LANGUAGES) else {"build", "link"}
        types = {*need.types} or {kind for use in uses for kind in use.types} - {"test"} or usual
        return ExternalEdge(Spec(name), other.id, tuple(sorted(types)), tuple(sorted(virtuals)))
