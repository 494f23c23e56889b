"""Finds the requirements in packages.yaml that only a compiler of hpcpkg's own can meet.

Such a compiler has to be built with another, so they do not apply to what it is made from.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.policy import Policy, Requirement
from hpcpkg.model.spec import LANGUAGES, Edge, Spec
from hpcpkg.solver.context import RequestContext
from hpcpkg.solver.requirements import relaxed_for_external


class CompilerRule(NamedTuple):
    """A requirement of which each alternative names a compiler that is not an external."""

    key: str  # a package, a language or "all"
    rule: Requirement
    alternatives: tuple[tuple[Spec, ...], ...]  # for each of the rule's specs, those compilers

    @property
    def compilers(self) -> list[Spec]:
        """The compilers of all alternatives."""
        return [spec for specs in self.alternatives for spec in specs]

    @property
    def is_own(self) -> bool:
        """Whether the rule is in a compiler's own entry, as in ``gcc: {require: "@14"}``."""
        return self.key == self.compilers[0].name


def compiler_rules(
    context: RequestContext, externals_of: Callable[[str], Sequence[Concrete]]
) -> list[CompilerRule]:
    """The site's requirements that no external compiler meets."""

    def is_external(spec: Spec) -> bool:
        return any(e.satisfies(relaxed_for_external(spec, e.node)) for e in externals_of(spec.name))

    def named(key: str, spec: Spec) -> Iterator[Spec]:
        if key in LANGUAGES:
            yield from [spec] if context.is_compiler(spec.name) else []
        elif context.is_compiler(key) and not spec.versions.is_any and externals_of(key):
            yield spec._replace(name=key, edges=())
        else:
            yield from (edge.spec for edge in spec.edges if names_compiler(context, edge))

    found = []
    for key, entry in context.problem.policy.packages.items():
        for rule in (each for each in entry.requirements if each.policy != "none_of"):
            alternatives = tuple(
                tuple(each for each in named(key, spec) if not is_external(each))
                for spec in rule.specs
            )
            if alternatives and all(alternatives):
                found.append(CompilerRule(key, rule, alternatives))
    return found


def names_compiler(context: RequestContext, edge: Edge) -> bool:
    """Whether ``edge`` chooses a compiler, as ``%gcc`` and ``^[virtuals=c] gcc`` do."""
    is_meant = edge.direct or not set(edge.virtuals).isdisjoint(LANGUAGES)
    return is_meant and context.is_compiler(edge.spec.name)


def without_rules(policy: Policy, lifted: Sequence[CompilerRule]) -> Policy:
    """``policy`` with the compilers of ``lifted`` no longer required. All else in them stays."""
    entries = dict(policy.packages)
    for each in lifted:
        specs = tuple(without_compilers(spec, each.compilers) for spec in each.rule.specs)
        rest = each.rule._replace(specs=specs, policy="any_of")
        # An empty rule still stands in for those of `all`.
        rest = rest._replace(specs=(Spec(),)) if each.key in LANGUAGES or each.is_own else rest
        rules = (rest if rule is each.rule else rule for rule in entries[each.key].requirements)
        entries[each.key] = entries[each.key]._replace(requirements=tuple(rules))
    return policy._replace(packages=entries)


def without_compilers(spec: Spec, compilers: Sequence[Spec]) -> Spec:
    """``spec`` without the edges that lead to one of ``compilers``."""
    return spec._replace(edges=tuple(edge for edge in spec.edges if edge.spec not in compilers))
