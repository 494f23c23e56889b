"""Adapts the requirements of packages.yaml to the package that they are applied to."""

from __future__ import annotations

from collections.abc import Iterable

from hpcpkg.model.node import Node
from hpcpkg.model.policy import Requirement
from hpcpkg.model.spec import ANY_VALUE, LANGUAGES, Edge, Spec
from hpcpkg.solver.recipe import ConfiguredRecipe


def rules_for(
    recipe: ConfiguredRecipe, own: Iterable[Requirement], shared: Iterable[Requirement]
) -> list[Requirement]:
    """The package's ``own`` rules, or else the ``shared`` rules of ``all`` that apply to it."""
    adapted = (_adapted(recipe, rule) for rule in shared)
    return list(own) or [rule for rule in adapted if rule.specs]


def relaxed_for_external(spec: Spec, node: Node) -> Spec:
    """``spec`` without the flags, target and compiler that an external does not record."""
    compiled = any(each in LANGUAGES for edge in node.dependencies for each in edge.virtuals)
    edges = (edge for edge in spec.edges if node.dependencies and (compiled or not edge.direct))
    return spec._replace(flags=(), machine=(), edges=tuple(edges))


def _adapted(recipe: ConfiguredRecipe, rule: Requirement) -> Requirement:
    specs = [spec for spec in rule.specs if _has_variants(recipe, spec)]
    if rule.policy != "none_of":
        specs = [_with_conditional_edges(recipe, spec) for spec in specs]
    # A package that compiles nothing meets every alternative compiler, so "exactly one" would fail.
    several = rule.policy == "one_of" and any(spec.edges for spec in specs)
    return rule._replace(specs=tuple(specs), policy="any_of" if several else rule.policy)


def _has_variants(recipe: ConfiguredRecipe, spec: Spec) -> bool:
    return all(
        name in recipe.variants if word == ANY_VALUE else recipe.has_value(name, word)
        for name, words, *_ in spec.variants
        for word in words
    )


def _with_conditional_edges(recipe: ConfiguredRecipe, spec: Spec) -> Spec:
    """``spec`` with each edge required only of nodes that have such a dependency."""
    providers = recipe.problem.catalog.providers
    edges: list[Edge] = []
    for edge in spec.edges:
        name = edge.spec.name
        offered = [virtual for virtual in providers if name in providers[virtual]]
        if edge.when is not None:
            edges.append(edge)
            continue
        # Many C compilers come without Fortran, so it is required only where it is named.
        languages = [virtual for virtual in offered if virtual in LANGUAGES[:2]]
        for virtual in edge.virtuals or languages or offered:
            needed = Spec(edges=(Edge(Spec(virtual), edge.direct),))
            edges.append(edge._replace(virtuals=(virtual,), when=needed))
        if not (edge.virtuals or offered):
            edges.append(edge._replace(when=Spec(edges=(Edge(Spec(name), edge.direct),))))
    return spec._replace(edges=tuple(edges))
