"""Solves again, with other versions, when the sources of the first answer are unavailable.

Only versions change. The variants and providers of the first answer become requirements, as do
the versions that a lockfile holds; the request keeps whatever it names.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from hpcpkg.buildcache.lookup import BinaryCaches
from hpcpkg.concretize.git_refs import at_commits_of, with_commits_of
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.problem import problem_behind
from hpcpkg.concretize.solving import concretize
from hpcpkg.fetch import Unavailable
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.policy import Requirement
from hpcpkg.model.source import Artifact
from hpcpkg.model.spec import ANY_VALUE, Spec, VariantRequest, value_words
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.selection import RecipeChanged, all_artifacts
from hpcpkg.schedule.plan import make_plan
from hpcpkg.solver.engine import Deadline
from hpcpkg.solver.errors import UnreachableDependency
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.problem import Problem
from hpcpkg.solver.requirements import applicable_rules
from hpcpkg.solver.solve import best_solution
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.fetch.retriever import Retriever

Rules = list[tuple[str, Requirement]]  # each with the package or virtual that it is about
# Whose sources count: those that an install builds, the same without the roots, or every node's.
Needed = Literal["install", "dependencies", "all"]


def concretize_with_fallback(
    workspace: Workspace,
    specs: Sequence[Spec],
    options: SolveOptions,
    *,
    retriever: Retriever,
    needed: Needed = "install",
) -> Graph:
    """As ``concretize``, but a version whose source is unavailable is replaced, with a warning.

    One that cannot be replaced stays in the graph, for the install to report.
    """
    first = concretize(workspace, specs, options)
    caches = options.caches or BinaryCaches(workspace)
    had_new_lists = retriever.has_new_lists
    fallback = _FallbackSearch(workspace, first, retriever, caches, needed)
    if workspace.sources.offline and retriever.has_new_lists != had_new_lists:
        # The lists decide which versions come first, so this gives what every later solve will.
        options = options._replace(shared=None)
        first = concretize(workspace, specs, options)
        fallback = _FallbackSearch(workspace, first, retriever, caches, needed)
    if not fallback.absent:
        return first
    graph = fallback.best_graph(problem_behind(workspace, specs, options, first))
    before, after = _by_name_and_version(first), _by_name_and_version(graph)
    if lost := [name for name in before if name in fallback.absent and name not in after]:
        known = {node.name for node in first.nodes.values()}
        new = [name for name, node in after.items() if name not in before and node.name in known]
        workspace.reporter.warn(
            f"{', '.join(lost)} cannot be fetched; using {', '.join(new) or 'others'} instead\n"
            f"  {''.join(fallback.absent[lost[0]].failures[:1])}"
        )
    return graph


class _FallbackSearch:
    """The search for a graph like ``first`` whose sources are available."""

    def __init__(
        self,
        workspace: Workspace,
        first: Graph,
        retriever: Retriever,
        caches: BinaryCaches,
        needed: Needed,
    ) -> None:
        self._workspace, self._retriever, self._caches = workspace, retriever, caches
        self._needed = needed
        self._first = _by_name_and_version(first)
        self._graph = first
        self._rules = [*_same_variants(first), *_same_providers(first)]
        missing = self._missing(first)
        self.absent = {name: each for name, each in missing.items() if each.is_absent}

    def best_graph(self, problem: Problem) -> Graph:
        """The graph in which as many absent versions as possible are replaced."""
        problem = at_commits_of(self._workspace, problem, self._graph)
        locked = self._first.keys() & _by_name_and_version(problem.pinned).keys()
        self._rules += _same_versions(self._graph, {self._first[each].name for each in locked})
        absent = [node for name, node in self._first.items() if name in self.absent.keys() - locked]
        # Usually each has an alternative, and one solve replaces them all.
        likely = [node for node in absent if self._alternatives(node)]
        if likely[1:]:
            self._replace(problem, likely)
        for node in absent:
            if _name_and_version(node) in _by_name_and_version(self._graph):
                is_root = node.name in (spec.name for spec in problem.specs)
                if (is_root and node not in likely) or not self._replace(problem, [node]):
                    self._rules += _same_versions(self._graph, [node.name])
        return self._graph

    def _replace(self, problem: Problem, nodes: Sequence[Node]) -> bool:
        """Move to a graph without ``nodes`` that adds nothing unobtainable, if there is one."""
        rules, rejected = list(self._rules), list(nodes)
        while rejected:
            rules += [(node.name, self._excluding_rule(node)) for node in rejected]
            graph = _solve(problem, rules)
            if graph is None:
                return False
            graph = with_commits_of(graph, self._graph)
            missing = self._missing(graph)
            rejected = [
                node
                for name, node in _by_name_and_version(graph).items()
                if self._is_rejected(node, missing.get(name))
            ]
        self._rules, self._graph = rules, graph or self._graph
        return True

    def _is_rejected(self, node: Node, missing: Unavailable | None) -> bool:
        if _name_and_version(node) in self.absent or node.external:
            return False  # missing versions are replaced one by one
        if node.git:  # another version from git would have to be resolved first
            return _name_and_version(node) not in self._first
        if _name_and_version(node) not in self._first and not self._is_usable_release(
            node.name, node.version
        ):
            return True
        # A busy server or a wrong checksum is left in the graph, to be reported as an error.
        return bool(missing and (missing.is_absent or not missing.artifact.sources[0].digest))

    def _is_usable_release(self, name: str, version: Version) -> bool:
        """Whether a version is a release with no known wrong result."""
        catalog = self._workspace.catalog
        is_faulty = name in catalog and catalog.info(name).fault_of(version)
        return not (is_faulty or version.is_branch or version.is_prerelease)

    def _alternatives(self, node: Node) -> list[Version]:
        """The other versions of a package that may be available, or are built already."""
        return [
            decl.version
            for decl in self._workspace.catalog.info(node.name, node.namespace).versions
            if decl.version != node.version and self._is_usable_release(node.name, decl.version)
            if self._retriever.may_be_available(
                Artifact(node.name, decl.version.text, decl.sources)
            )
            or self._is_built(node.name, decl.version)
        ]

    def _is_built(self, name: str, version: Version) -> bool:
        installed = (receipt.spec for receipt in self._workspace.store.named(name))
        return any(
            each.version == version for each in (*installed, *self._caches.specs_named(name))
        )

    def _excluding_rule(self, node: Node) -> Requirement:
        """A rule that excludes the version of ``node``, and all others that cannot be obtained."""
        catalog, excluded = self._workspace.catalog, [node.version]
        if node.name in catalog:
            candidates = self._alternatives(node)
            declared = catalog.info(node.name, node.namespace).versions
            excluded += [decl.version for decl in declared if decl.version not in candidates]
        return Requirement((_exactly(excluded),), "none_of")

    def _missing(self, graph: Graph) -> dict[str, Unavailable]:
        """By ``NAME@VERSION``, a needed source that is unavailable; errors before mere absence."""
        try:
            artifacts = self._needed_artifacts(graph)
        except RecipeChanged:
            return {}  # of a locked node; the install reports it
        _, missing = self._retriever.locate_all(artifacts)
        missing.sort(key=lambda each: not each.is_absent)
        return {f"{each.artifact.package}@{each.artifact.version}": each for each in missing}

    def _needed_artifacts(self, graph: Graph) -> Sequence[Artifact]:
        wanted, store, catalog = graph.root_nodes, self._workspace.store, self._workspace.catalog
        if self._needed == "all":
            return all_artifacts(catalog, graph)
        if self._needed == "dependencies":
            wanted = [child for root in wanted for child in graph.children(root)]
        return make_plan(graph, wanted, store, catalog, self._caches.find).artifacts


def _name_and_version(node: Node) -> str:
    return f"{node.name}@{node.version}"


def _by_name_and_version(graph: Graph) -> dict[str, Node]:
    """The nodes by ``NAME@VERSION``, dependents first."""
    return {_name_and_version(node): node for node in reversed(graph.in_order())}


def _exactly(versions: Collection[Version]) -> Spec:
    return Spec(versions=VersionSet.parse(",".join(f"={version}" for version in versions)))


def _by_name(graph: Graph) -> Mapping[str, list[Node]]:
    grouped = defaultdict(list)
    for node in graph.nodes.values():
        grouped[node.name].append(node)
    return grouped


def _same_versions(graph: Graph, names: Collection[str]) -> Iterator[tuple[str, Requirement]]:
    for name, nodes in _by_name(graph).items():
        if name in names:
            yield name, Requirement((_exactly([node.version for node in nodes]),))


def _same_providers(graph: Graph) -> Iterator[tuple[str, Requirement]]:
    """Rules that keep each virtual's provider. An external also keeps its version."""
    providers = defaultdict(set)
    for edge in (edge for node in graph.nodes.values() for edge in node.dependencies):
        for virtual in edge.virtuals:
            providers[virtual].add(edge.name)
    for virtual, names in providers.items():
        yield virtual, Requirement(tuple(map(Spec, sorted(names))), "any_of")
    built = {node.name for node in graph.nodes.values() if not node.external}
    yield from _same_versions(graph, set().union(*providers.values()) - built)


def _same_variants(graph: Graph) -> Iterator[tuple[str, Requirement]]:
    """Rules that keep the value of each variant of the packages that hpcpkg builds."""
    for name, nodes in _by_name(graph).items():
        for variant in sorted({v for node in nodes if not node.external for v in node.variants}):
            values = {node.variants.get(variant) for node in nodes}
            known = (value for value in values if value is not None)
            requests = (VariantRequest(variant, value_words(v), type(v) is tuple) for v in known)
            specs = tuple(Spec(variants=(request,)) for request in sorted(requests))
            # Another version need not have the variant at all, unless that would lose a feature.
            has_it = Spec(variants=(VariantRequest(variant, (ANY_VALUE,)),))
            yield name, Requirement(specs, "any_of", () if values == {True} else (has_it,))


def _solve(problem: Problem, rules: Rules) -> Graph | None:
    """The best graph that also meets ``rules``. A failure needs no explanation, which is slow."""
    policy, pool = problem.policy, PackagePool(problem)
    entries = dict(policy.packages)
    for name, rule in rules:
        entry = entries.get(name, policy.of(name))
        held = list(entry.requirements)
        if name in problem.catalog:  # a package's own rules replace those of `all`
            held = applicable_rules(pool[name], held, policy.of("all").requirements)
        entries[name] = entry._replace(requirements=(*held, rule))
    narrowed = problem._replace(policy=policy._replace(packages=entries))
    with suppress(UnreachableDependency):
        if solution := best_solution(narrowed, Deadline(problem.time_limit)):
            return solution.graph
    return None
