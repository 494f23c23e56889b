"""Applies the requirements of packages.yaml: to a recipe in a solve, and to an existing node."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, is_runtime
from hpcpkg.model.node import External, Node
from hpcpkg.model.policy import Requirement
from hpcpkg.model.spec import ANY_VALUE, LANGUAGES, Edge, Spec
from hpcpkg.solver.problem import Problem
from hpcpkg.solver.recipe import ConfiguredRecipe


def applicable_rules(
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


def build_violations(problem: Problem, spec: Concrete) -> Iterator[str]:
    """How a node's build differs from what the site allows. The rules in ``rules/`` skip this."""
    node = spec.node
    if not node.has_old_digest and not node.inputs.has_environment(problem.environment):
        yield (
            "it was built with another config:build_environment, keep_variables or"
            " build_modules (unhashed_variables lists those that do not matter)"
        )
    yield from _wrong_providers(problem, spec, LANGUAGES)
    yield from _wrong_flags(problem, spec)
    runnable = problem.targets.lineages.get(spec.target, [spec.target])
    for child in spec.graph.children(node, RUNTIME_TYPES):
        if not child.external and child.platform.target not in runnable:
            yield f"it is for {spec.target}, and needs {child.name} for {child.platform.target}"


def site_flags(external: External) -> Mapping[str, str]:
    """The flags that a compiler's entry in packages.yaml adds to every build."""
    return {name: text for name, text in external.attributes.get("flags", {}).items() if text}


def _wrong_flags(problem: Problem, spec: Concrete) -> Iterator[str]:
    edges = (e for e in spec.node.dependencies if not set(e.virtuals).isdisjoint(LANGUAGES))
    for compiler in (spec.graph.nodes[edge.hash] for edge in edges):
        if compiler.external:
            listed = problem.policy.externals_of(compiler.name)
            same = [decl for decl in listed if compiler.version in decl.spec.versions]
            allowed = [site_flags(decl.external) for decl in same or listed] or [{}]
            if site_flags(compiler.external) not in allowed:
                yield f"it was built with other flags of {compiler.name} than this site sets"


def requirement_violations(recipe: ConfiguredRecipe, spec: Concrete) -> Iterator[str]:
    """The requirements in packages.yaml that a node or its providers violate."""
    policy = recipe.problem.policy
    if recipe.site_ban and not spec.node.external:
        yield f"only externals may be used ({recipe.site_ban})"
    for rule in applicable_rules(recipe, recipe.policy.requirements, policy.of("all").requirements):
        if not _is_met(rule, spec):
            yield f"it breaks the requirement at {rule.origin}"
    if not spec.node.external:
        edges = (e for e in spec.node.dependencies if is_runtime(e.types))
        virtuals = [virtual for edge in edges for virtual in edge.virtuals]
        yield from _wrong_providers(recipe.problem, spec, virtuals)


def _wrong_providers(problem: Problem, spec: Concrete, virtuals: Sequence[str]) -> Iterator[str]:
    for edge in spec.node.dependencies:
        for virtual in (each for each in edge.virtuals if each in virtuals):
            provider = spec.across(edge)
            own = problem.policy.of(edge.name).requirements if virtual in LANGUAGES else ()
            for rule in (*problem.policy.of(virtual).requirements, *own):
                if not _is_met(rule, provider):
                    yield f"its {virtual} is {provider.node.label}, against {rule.origin}"


def _is_met(rule: Requirement, spec: Concrete) -> bool:
    is_lenient = spec.node.external and rule.policy != "none_of"
    wanted = (relaxed_for_external(each, spec.node) if is_lenient else each for each in rule.specs)
    count = sum(map(spec.satisfies, wanted))
    is_one = count == 1 or (count > 1 and bool(spec.node.external))
    met = {"one_of": is_one, "any_of": count > 0, "none_of": count == 0}[rule.policy]
    return met or not spec.holds(rule.when)
