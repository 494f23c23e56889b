"""Restates a graph of Spack's as choices that a solve here can make.

A choice that cannot be kept is replaced by the nearest that can. Otherwise its cost would fall on
the package being there at all, and the solver would switch variants to be rid of it.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Checkout, Dependency, Node
from hpcpkg.model.spec import LANGUAGES, value_words
from hpcpkg.model.version import Version
from hpcpkg.solver.candidates import allows_value
from hpcpkg.solver.encode.upgrade import versions_by_rank
from hpcpkg.solver.pool import Package, PackagePool


def translated(pool: PackagePool, graph: Graph) -> Graph:
    """``graph`` with this site's externals, and with only the packages that are known here."""
    used = {node.hash for node in graph.closure(graph.root_nodes, RUNTIME_TYPES)}
    counterparts = {}
    for node in graph.nodes.values():
        with suppress(HpcpkgError):  # its recipe is broken
            if found := _counterpart(pool, node, node.hash in used):
                counterparts[node.hash] = found
    nodes = {}
    for key, node in counterparts.items():
        edges = [] if node.external else list(_edges(pool, graph.nodes[key], counterparts))
        name, _, version = ("" if node.external else node.compiler).partition("@")
        if name in pool.problem.catalog and (compiler := _external(pool[name], version)):
            nodes[compiler.hash] = compiler._replace(dependencies=())
            edges.append(Dependency(name, compiler.hash, ("build",), LANGUAGES))
        nodes[node.hash] = node._replace(dependencies=tuple(edges))
    roots = (nodes[counterparts[root].hash] for root in graph.roots if root in counterparts)
    return Graph((), nodes).below(*roots)


def is_deprecated(pool: PackagePool, node: Node) -> bool:
    """Whether ``node`` is a build of a version that its recipe has deprecated."""
    decl = None if node.external else pool[node.name].info.declared(node.version)
    return bool(decl and decl.deprecated)


def _counterpart(pool: PackagePool, node: Node, is_used: bool) -> Node | None:
    if node.name not in pool.problem.catalog or pool.is_virtual(node.name):
        return None
    package = pool[node.name]
    is_compiler = not set(pool.virtuals_of(node.name)).isdisjoint(LANGUAGES)
    if node.external or package.site_ban:
        external = _external(package, node.version.text, node)
        # A library of the other site is built here. Its compilers and tools are not.
        if external or package.site_ban or is_compiler or not is_used:
            return external
        node = node._replace(external=None, variants={})
    elif is_compiler and (same := [e for e in package.externals if e.version == node.version]):
        return same[0].node
    variants = {
        name: value
        for name, value in node.variants.items()
        for decls in [package.variants.get(name, ())]
        if all(any(allows_value(decl, word) for decl in decls) for word in value_words(value))
    }
    targets = [node.platform.target, *package.policy.targets, *pool.target_order]
    target = next(each for each in targets if each in pool.target_order)
    return node._replace(
        version=_nearest_version(package, node.version),
        variants=variants,
        platform=node.platform._replace(target=target),
        git=_checkout(package, node),
    )


def _external(package: Package, version: str, like: Node | None = None) -> Node | None:
    """The site's install of a package: if possible, of that version and in that place."""
    prefix = like.external.prefix if like and like.external else None

    def distance(node: Node) -> tuple[bool, bool]:
        return node.version.text != version, not node.external or node.external.prefix != prefix

    return min((each.node for each in package.externals), key=distance, default=None)


def _nearest_version(package: Package, wanted: Version) -> Version:
    """``wanted``; or the best of its series, the next after it, or the best of all."""
    sound = [each for each in versions_by_rank(package) if not package.blocking_fault(each)]
    deprecated = {decl.version for decl in package.versions if decl.deprecated}
    versions = [each for each in sound if each not in deprecated]
    if wanted in sound or not versions:
        return wanted
    series = [each for each in versions if each.text.split(".")[:2] == wanted.text.split(".")[:2]]
    unreleased = {decl.version for decl in package.versions if decl.is_unreleased}
    later = sorted(v for v in versions if v > wanted and not (v.is_prerelease or v in unreleased))
    return [*series, *later, *versions][0]


def _checkout(package: Package, node: Node) -> Checkout | None:
    """The node's commit, with the branch or tag that it is of."""
    decl = package.info.declared(node.version)
    if not node.git or node.git.ref or not (decl and decl.sources):
        return node.git
    return node.git._replace(ref=decl.sources[0].ref, declared=True)


def _edges(pool: PackagePool, node: Node, counterparts: dict[str, Node]) -> Iterator[Dependency]:
    needed = pool[node.name].dependencies
    for edge in (edge for edge in node.dependencies if edge.hash in counterparts):
        # Old lockfiles do not say what an edge provides, and the recipes here may differ.
        offered = (each for each in pool.virtuals_of(edge.name) if each not in LANGUAGES)
        virtuals = edge.virtuals or tuple(each for each in offered if each in needed)
        yield edge._replace(hash=counterparts[edge.hash].hash, virtuals=virtuals)
