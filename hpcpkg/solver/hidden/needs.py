"""Finds what a request or a recipe needs of a package that only its hidden recipe has."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph, is_runtime
from hpcpkg.model.spec import ANY_VALUE, LANGUAGES, Edge, Spec, VariantRequest
from hpcpkg.model.version import VersionSet
from hpcpkg.recipe.catalog import SHIPPED
from hpcpkg.recipe.info import DependencyDecl
from hpcpkg.solver.errors import InvalidRequest
from hpcpkg.solver.explain.reasons import Reason
from hpcpkg.solver.pool import Package, PackagePool
from hpcpkg.solver.prediction import LikelyNode, Prediction
from hpcpkg.solver.problem import Problem, Solution

REQUEST, SITE = "the request", "packages.yaml"


class Need(NamedTuple):
    """A reason to use the hidden recipe of ``package``."""

    package: str
    user: str  # the package that has the need, or REQUEST or SITE
    lacking: Spec  # the part that the shipped recipe does not have

    def __str__(self) -> str:
        return f"{self.user} needs {self.lacking}"


class Needs:
    """Compares the shipped recipes with those that they hide."""

    def __init__(self, shipped: PackagePool) -> None:
        self.shipped = shipped
        self.problem: Problem = shipped.problem
        catalog = self.problem.catalog
        # A namespace in the request settles which recipe is meant.
        settled = {n for n, specs in shipped.requested.items() if any(s.namespace for s in specs)}
        self.names = frozenset(catalog.hidden).difference(settled)

    @cached_property
    def _hidden(self) -> PackagePool:
        catalog = self.problem.catalog.revealing(self.names)
        return PackagePool(self.problem._replace(catalog=catalog))

    def of_request(self) -> Iterator[Need]:
        """The needs that the request states."""
        for spec in self.problem.specs:
            yield from self._in(spec, REQUEST)

    def of_prediction(self, prediction: Prediction) -> Iterator[Need]:
        """The needs of the packages that are likely to be built, as they are likely to be."""
        yield from self._of_site(prediction.reached)
        for name, guess in prediction.likely.items():
            yield from self._of_guess(prediction.pool[name], guess)

    def of_graph(self, graph: Graph) -> Iterator[Need]:
        """The needs that ``graph`` meets."""
        yield from self.of_request()
        yield from self._of_site({n for e in graph.nodes.values() for n in (e.name, *e.provides)})
        for name, decl in self._directives_in_force(graph):
            yield from self._in(decl.spec, name)
            yield from self._below(decl, self.shipped[name])

    def forgone(self, prediction: Prediction, solution: Solution) -> Iterator[Need]:
        """The needs that the new nodes would have with default variants, or at a better version."""
        graph = solution.graph
        asked: dict[str, list[Spec]] = {}
        for _, decl in self._directives_in_force(graph):
            asked.setdefault(decl.spec.name, []).append(decl.spec)
        for node in (node for node in graph.in_order() if node.hash in solution.built):
            package = prediction.pool[node.name]
            specs = [*package.requested, *package.policy.required_specs, *asked.get(node.name, ())]
            specs = list(filter(Concrete(graph, node).satisfies, specs))
            for position in package.version_order if node.namespace != SHIPPED else ():
                version = package.versions[position].version
                if all(version in spec.versions for spec in specs):
                    exact = Spec(versions=VersionSet.exactly(version))
                    guess = LikelyNode(prediction, package, [exact, *specs])
                    yield from self._of_guess(package, guess)
                if version == node.version:
                    break

    def of_conflict(self, conflict: Iterable[Reason]) -> Iterator[Need]:
        """The needs among the constraints of a failed solve."""
        for name, constraint in conflict:
            if isinstance(constraint, DependencyDecl):
                yield from self._in(constraint.spec, name)

    def involved(self, conflict: Iterable[Reason]) -> set[str]:
        """The packages with a hidden recipe that a failed solve's constraints are about."""
        names = set()
        for name, constraint in conflict:
            names.add(name)
            if isinstance(constraint, DependencyDecl):
                names.update(spec.name for spec in constraint.spec.walk())
        providers = self._hidden.problem.catalog.providers
        virtuals = names.difference(LANGUAGES)
        return names.union(*(providers.get(name, ()) for name in virtuals)) & self.names

    def _directives_in_force(self, graph: Graph) -> Iterator[tuple[str, DependencyDecl]]:
        for node in reversed(graph.in_order()):
            package = self.shipped[node.name]
            if node.name in self.names and node.namespace != SHIPPED:
                package = self._hidden[node.name]
            spec = Concrete(graph, node)
            for name in {name: None for e in node.dependencies for name in (e.name, *e.virtuals)}:
                for decl in () if node.external else package.dependencies.get(name, ()):
                    # The graph cannot tell whether a condition on the machine holds.
                    if spec.holds(tuple(each._replace(machine=()) for each in decl.when)):
                        yield node.name, decl

    def _of_site(self, names: Iterable[str]) -> Iterator[Need]:
        policy = self.problem.policy
        for name in sorted(policy.packages.keys() & names):
            for spec in policy.of(name).required_specs:
                yield from self._in(spec._replace(name=spec.name or name), SITE)

    def _of_guess(self, package: Package, guess: LikelyNode) -> Iterator[Need]:
        # Shipped recipes are written for each other, and their graphs must stay as they are.
        if package.info.namespace == SHIPPED:
            return
        for decls in package.dependencies.values():
            for decl in (decl for decl in decls if guess.holds(decl.when)):
                needs = self._in(decl.spec, package.name)
                yield from (need for need in needs if not self._outruns_wheels(need.lacking))
                yield from self._below(decl, package)

    def _below(self, decl: DependencyDecl, user: Package) -> Iterator[Need]:
        """What the code of ``user`` expects below a dependency whose shipped recipe lacks it."""
        name = decl.spec.name
        if name not in self.names or not is_runtime(decl.types):
            return
        for expected in user.info.undeclared:
            hidden = self._hidden[name].dependencies.get(expected, ())
            if expected not in self.shipped[name].dependencies and any(map(_is_usual, hidden)):
                yield Need(name, user.name, Spec(name, edges=(Edge(Spec(expected)),)))

    def _outruns_wheels(self, lacking: Spec) -> bool:
        """Whether all that is lacking is a newer release of a package that ships as wheels.

        Its dependents had better stay a release behind than have it compiled for hours.
        """
        if lacking.variants or lacking.versions.is_any or lacking.name not in self.names:
            return False
        info, lowest = self.shipped[lacking.name].info, lacking.versions.ranges[0].lower
        files = [source.filename for decl in info.versions for source in decl.sources]
        files += (source.filename for decl in info.resources for source in decl.sources)
        is_newer = all(decl.version.key < lowest for decl in info.versions)
        return is_newer and any(name.endswith(".whl") for name in files)

    def _in(self, spec: Spec, user: str) -> Iterator[Need]:
        if spec.name in self.names:
            if lacking := self._lacking(spec):
                yield Need(spec.name, user, lacking)
        elif provider := self._hidden_provider(spec.name):
            yield Need(provider, user, Spec(spec.name))
        for edge in (edge for edge in spec.edges if edge.when is None):
            yield from self._in(edge.spec, user)
            for virtual in edge.virtuals:
                if self._only_hidden_provides(edge.spec.name, virtual):
                    yield Need(edge.spec.name, user, Spec(virtual))

    def _hidden_provider(self, virtual: str) -> str:
        """The preferred provider of ``virtual``, if it provides that only by its hidden recipe."""
        if virtual in LANGUAGES or virtual not in self.problem.catalog.hidden_providers:
            return ""
        rules = self.problem.policy.of(virtual).required_specs
        names = [*(spec.name for spec in rules if spec.name), *self._hidden.providers(virtual)]
        return next((n for n in names[:1] if self._only_hidden_provides(n, virtual)), "")

    def _only_hidden_provides(self, name: str, virtual: str) -> bool:
        return name in self.names and name in self.problem.catalog.hidden_providers.get(virtual, ())

    def _lacking(self, spec: Spec) -> Spec | None:
        """The part of ``spec`` that only the hidden recipe has; None if there is none."""
        shipped = self.shipped[spec.name]
        variants = [v for v in spec.variants if not v.propagate]
        release = Spec(spec.name, spec.versions, ref=spec.ref, commit=spec.commit)
        bare = release._replace(variants=tuple(variants))
        if spec.hash or any(external.satisfies(bare) for external in shipped.externals):
            return None
        variants = [v for v in variants if not _has_variant(shipped, v)]
        has_version = _has_release(shipped, release)
        if has_version and not variants:
            return None
        hidden = self._hidden[spec.name]
        lacking = Spec(spec.name, variants=tuple(v for v in variants if _has_variant(hidden, v)))
        if not has_version and _has_release(hidden, release):
            return release._replace(variants=lacking.variants)
        return lacking if lacking.variants else None


def _is_usual(decl: DependencyDecl) -> bool:
    """Whether a dependency is linked or run whatever the variants are."""
    return is_runtime(decl.types) and not any(each.variants or each.edges for each in decl.when)


def _has_release(package: Package, wanted: Spec) -> bool:
    """Whether a version in the range of ``wanted``, or its git ref, may be built."""
    if wanted.has_git:
        try:
            package.git_version(wanted)
        except InvalidRequest:
            return False
        return not package.build_blocker()
    return not package.build_blocker() and any(
        (package.may_be_deprecated or not decl.deprecated)
        and not package.blocking_fault(decl.version)
        for decl in package.versions
        if decl.version in wanted.versions
    )


def _has_variant(package: Package, wanted: VariantRequest) -> bool:
    words = (word for word in wanted.values if word != ANY_VALUE)
    return wanted.name in package.variants and all(package.has_value(wanted.name, w) for w in words)
