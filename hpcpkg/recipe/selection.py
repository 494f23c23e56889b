"""Picks the source, patches and resources that one node of a graph is built from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Inputs, Node
from hpcpkg.model.pip import distribution_of, is_pip
from hpcpkg.model.source import Artifact, Source
from hpcpkg.recipe.catalog import Catalog, UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.info import DependencyDecl, PatchDecl, RecipeInfo, ResourceDecl


class RecipeChanged(HpcpkgError):
    """A recipe has changed, and no longer matches a node's hash."""


class OldHash(RecipeChanged):
    """A node with a hash of the first release needs to be built, which is impossible."""


class BuildSources(NamedTuple):
    """The code, resources and patches that one node is built from."""

    code: Artifact | None = None
    resources: tuple[tuple[ResourceDecl, Artifact], ...] = ()
    patches: tuple[tuple[PatchDecl, Artifact | None], ...] = ()  # a local patch has no artifact

    @property
    def artifacts(self) -> list[Artifact]:
        """Everything that must be fetched."""
        extras = [artifact for _, artifact in (*self.resources, *self.patches)]
        return [artifact for artifact in (self.code, *extras) if artifact]


def node_inputs(
    catalog: Catalog, graph: Graph, node: Node, dependents: Iterable[Node], environment: str = ""
) -> Inputs:
    """The digests that the hash of ``node`` covers. The graph's hashes may be placeholders.

    ``dependents`` are the nodes that depend on it directly, and no others: each may patch it.
    ``environment`` is the digest of the site's additions to the build environment.
    """
    if node.external:
        return Inputs()
    info, spec = catalog.info(node.name, node.namespace), Concrete(graph, node)
    patches = [patch for patch in info.patches if spec.holds(patch.when)]
    for dependent in sorted(dependents, key=lambda each: each.name):
        patches += _patches_from(catalog, Concrete(graph, dependent), spec)
    return _inputs(info, spec, patches)._replace(environment=environment)


def sources_for_build(catalog: Catalog, graph: Graph, node: Node) -> BuildSources:
    """As ``sources_of``, but refuses a hash of the first release, which cannot be built."""
    if node.has_old_digest:
        raise OldHash(
            f"{node.label} has a hash of an earlier release, which cannot be built again",
            hint="`install --fresh` builds it under a new hash",
        )
    return sources_of(catalog, graph, node)


def sources_of(catalog: Catalog, graph: Graph, node: Node) -> BuildSources:
    """The sources of ``node``. Fails if its recipe has changed since it was solved.

    For a hash of the first release, these are the sources of the node that replaces it.
    """
    if node.external:
        return BuildSources()
    if is_pip(node):
        sources = distribution_of(node).sources
        return BuildSources(Artifact(node.name, node.version.text, sources) if sources else None)
    info, spec = catalog.info(node.name, node.namespace), Concrete(graph, node)
    own = [patch for patch in info.patches if spec.holds(patch.when)]
    patches = _distinct(own + _patches_from_dependents(catalog, graph, node, own))
    now = _inputs(info, spec, patches)._replace(environment=node.inputs.environment)
    if now != node.inputs and not node.has_old_digest:
        parts = zip(("build code or files", "source", "patches", "resources"), now, node.inputs)
        changed = " and ".join(part for part, new, old in parts if new != old)
        raise RecipeChanged(
            f"the recipe of {node.name} has changed since {node.label} was solved: its {changed}",
            details=[info.file],
            hint="solve again with --fresh, or go back to the recipe as it was",
        )

    version, code = node.version.text, code_sources(info, node)
    # What the site declares equivalent to a release must not stand in for a commit.
    title = f"git.{node.git.ref or node.git.commit}={version}" if node.git else version
    return BuildSources(
        Artifact(node.name, title, code) if code and not node.dev_path else None,
        tuple(
            (resource, Artifact(node.name, version, resource.sources, resource.name))
            for resource in _resources(info, spec)
        ),
        tuple(
            (p, p.source and Artifact(node.name, version, (p.source,), p.source.filename))
            for p in patches
        ),
    )


def all_artifacts(catalog: Catalog, graph: Graph) -> list[Artifact]:
    """Everything that must be fetched to build every node of ``graph``."""
    return [a for node in graph.in_order() for a in sources_of(catalog, graph, node).artifacts]


def code_sources(info: RecipeInfo, node: Node) -> tuple[Source, ...]:
    """The equivalent sources of a node's own code. That of an unresolved ref has no digest."""
    if node.git:
        return (info.repository(node.version, node.git.ref)._replace(digest=node.git.commit),)
    decl = info.declared(node.version)
    return decl.sources if decl else ()


def with_commit(node: Node, commit: str) -> Node:
    """An unresolved node with the commit of its ref. Its hash has yet to be computed again."""
    assert node.git is not None
    # The identity of a source begins with its digest, which was empty.
    inputs = node.inputs._replace(source=commit + node.inputs.source)
    return node._replace(git=node.git._replace(commit=commit), inputs=inputs)


def _resources(info: RecipeInfo, spec: Concrete) -> list[ResourceDecl]:
    return [resource for resource in info.resources if spec.holds(resource.when)]


def _inputs(info: RecipeInfo, spec: Concrete, patches: list[PatchDecl]) -> Inputs:
    code = code_sources(info, spec.node)
    return Inputs(
        recipe=info.digest,
        source=_source_identity(code[0]) if code else "",
        patches=tuple(map(_patch_identity, _distinct(patches))),
        resources=tuple(map(_resource_identity, _resources(info, spec))),
    )


def _source_identity(source: Source) -> str:
    """The checksum, and how the source is laid out where that is not the usual way."""
    how = ["" if source.expand else source.filename, source.submodules or ""]
    return ":".join(map(str, (source.digest, *how))) if any(how) else source.digest


def _resource_identity(resource: ResourceDecl) -> str:
    place = (resource.name, resource.destination, resource.placement)
    return ":".join([_source_identity(resource.sources[0]), *place])


def _patch_identity(patch: PatchDecl) -> str:
    """The patch's checksum, and how it is applied where that is not the usual way."""
    how = (patch.level, patch.working_dir, patch.reverse)
    return patch.sha256 if how == (1, ".", False) else ":".join(map(str, (patch.sha256, *how)))


def _distinct(patches: list[PatchDecl]) -> list[PatchDecl]:
    return list({_patch_identity(patch): patch for patch in patches}.values())


def _patches_from(catalog: Catalog, dependent: Concrete, spec: Concrete) -> list[PatchDecl]:
    """The patches that ``dependent`` wants applied to its dependency ``spec``."""
    return [
        patch
        for decl in _dependencies_with_patches(catalog, dependent.node)
        if decl.spec.name == spec.name and dependent.holds(decl.when)
        for patch in decl.patches
        if spec.holds(patch.when)
    ]


def _patches_from_dependents(
    catalog: Catalog, graph: Graph, node: Node, own: list[PatchDecl]
) -> list[PatchDecl]:
    """The patches in the hash of ``node`` that its dependents declared."""
    wanted = [each for each in node.inputs.patches if each not in set(map(_patch_identity, own))]
    if not wanted:
        return []
    known = {
        _patch_identity(patch): patch
        for dependent in graph.nodes.values()
        for decl in _dependencies_with_patches(catalog, dependent)
        for patch in decl.patches
    }
    return [known[each] for each in wanted if each in known]


def _dependencies_with_patches(catalog: Catalog, node: Node) -> list[DependencyDecl]:
    try:
        info = catalog.info(node.name, node.namespace)
    except (UnknownPackage, BrokenRecipe):
        return []  # a reused node may have outlived its recipe
    return [decl for decl in info.dependencies if decl.patches]
