"""Checks an existing node against the site's constraints, which a solve applies to new ones."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, is_runtime
from hpcpkg.model.node import External
from hpcpkg.model.policy import Requirement
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.solver.problem import Problem
from hpcpkg.solver.site_rules import relaxed_for_external, rules_for

if TYPE_CHECKING:
    from hpcpkg.solver.universe import Universe


def how_it_was_built(problem: Problem, spec: Concrete) -> Iterator[str]:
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


def broken_requirements(pool: Universe, spec: Concrete) -> Iterator[str]:
    """The requirements in packages.yaml that a node or its providers violate."""
    policy, package = pool.problem.policy, pool[spec.name]
    if package.site_ban and not spec.node.external:
        yield f"only externals may be used ({package.site_ban})"
    for rule in rules_for(package, package.policy.requirements, policy.of("all").requirements):
        if not _is_met(rule, spec):
            yield f"it breaks the requirement at {rule.origin}"
    if not spec.node.external:
        edges = (e for e in spec.node.dependencies if is_runtime(e.types))
        virtuals = [virtual for edge in edges for virtual in edge.virtuals]
        yield from _wrong_providers(pool.problem, spec, virtuals)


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
