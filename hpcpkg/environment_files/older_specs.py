"""Reads specs in the order of Spack before 1.0, where options may follow the compiler."""

from __future__ import annotations

from contextlib import suppress

from hpcpkg.model.spec import Edge, Spec, has_options_after_percent
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.formats import BrokenRecipe


def with_compiler_options_moved(spec: Spec, catalog: Catalog) -> Spec:
    """``hdf5 %gcc@12 +mpi`` as ``hdf5+mpi %gcc@12``, for the package and its dependencies.

    Flags move, and so does each variant that the compiler's recipe does not have.
    """
    if not has_options_after_percent(spec):
        return spec
    edges = []
    for edge in spec.edges:
        other = with_compiler_options_moved(edge.spec, catalog)
        if other.name in catalog.compilers and edge == Edge(edge.spec, direct=True):
            stay = _variants_of(other.name, catalog) | {each.name for each in spec.variants}
            moved = [each for each in other.variants if each.name not in stay]
            flags = [each for each in other.flags if each.name not in [f.name for f in spec.flags]]
            spec = spec._replace(
                variants=tuple(sorted([*spec.variants, *moved])),
                flags=tuple(sorted([*spec.flags, *flags])),
            )
            other = other._replace(
                variants=tuple(each for each in other.variants if each not in moved),
                flags=tuple(each for each in other.flags if each not in flags),
            )
        edges.append(edge._replace(spec=other))
    return spec._replace(edges=tuple(edges))


def _variants_of(name: str, catalog: Catalog) -> set[str]:
    """The variants of a package's recipe, and of the one that it hides."""
    names: set[str] = set()
    for each in (catalog, catalog.revealing([name])):
        with suppress(BrokenRecipe):
            names.update(variant.name for variant in each.info(name).variants)
    return names
