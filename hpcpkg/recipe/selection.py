"""Picks the source, patches and resources that one node of a graph is built from."""

from __future__ import annotations

from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Inputs, Node
from hpcpkg.model.source import Artifact, Source
from hpcpkg.recipe.catalog import BrokenRecipe, Catalog, UnknownPackage
from hpcpkg.recipe.info import DependencyDecl, PatchDecl, RecipeInfo, ResourceDecl


class RecipeChanged(HpcpkgError):
    """A recipe would no longer build what a node's hash stands for."""


class OldHash(RecipeChanged):
    """A node that the first release hashed would have to be built."""


class Ingredients(NamedTuple):
    """What goes into one node's source tree."""

    code: Artifact | None = None
    resources: tuple[tuple[ResourceDecl, Artifact], ...] = ()
    patches: tuple[tuple[PatchDecl, Artifact | None], ...] = ()  # a local patch has no artifact

    @property
    def artifacts(self) -> list[Artifact]:
        """All that has to be fetched."""
        extras = [artifact for _, artifact in (*self.resources, *self.patches)]
        return [artifact for artifact in (self.code, *extras) if artifact]


def node_inputs(catalog: Catalog, graph: Graph, node: Node, environment: str = "") -> Inputs:
    """The digests that the hash of ``node`` covers. The graph's hashes may be placeholders.

    ``environment`` is that of what the site adds to the environment of builds.
    """
    if node.external:
        return Inputs()
    info, spec = _info(catalog, node), Concrete(graph, node)
    patches = [patch for patch in info.patches if spec.holds(patch.when)]
    for dependent in sorted(graph.nodes.values(), key=lambda each: each.name):
        patches += _patches_from(catalog, Concrete(graph, dependent), spec)
    return _inputs(info, spec, patches)._replace(environment=environment)


def ingredients_of(catalog: Catalog, graph: Graph, node: Node) -> Ingredients:
    """What to build ``node`` from, provided that its recipe still matches its hash."""
    if node.has_old_digest:
        raise OldHash(
            f"{node.label} has a hash of an earlier release, which cannot be built again",
            hint="`install --fresh` builds it under a new hash",
        )
    return sources_of(catalog, graph, node)


def sources_of(catalog: Catalog, graph: Graph, node: Node) -> Ingredients:
    """As ``ingredients_of``. For a hash of the first release, they are those of its successor."""
    if node.external:
        return Ingredients()
    info, spec = _info(catalog, node), Concrete(graph, node)
    own = [patch for patch in info.patches if spec.holds(patch.when)]
    patches = _distinct(own + _borrowed_patches(catalog, graph, node, own))
    now = _inputs(info, spec, patches)._replace(environment=node.inputs.environment)
    if now != node.inputs and not node.has_old_digest:
        parts = zip(("build code or files", "source", "patches", "resources"), now, node.inputs)
        changed = " and ".join(part for part, new, old in parts if new != old)
        raise RecipeChanged(
            f"the recipe of {node.name} has changed since {node.label} was solved: its {changed}",
            details=[info.file],
            hint="solve again with --fresh, or go back to the recipe as it was",
        )

    version, decl = node.version.text, info.declared(node.version)
    has_code = decl and decl.sources and not node.dev_path
    return Ingredients(
        Artifact(node.name, version, decl.sources) if decl and has_code else None,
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
    """All that has to be fetched to build every node of ``graph``."""
    nodes = graph.in_order()
    return [each for node in nodes for each in sources_of(catalog, graph, node).artifacts]


def _info(catalog: Catalog, node: Node) -> RecipeInfo:
    return catalog.info(node.name, node.namespace)


def _resources(info: RecipeInfo, spec: Concrete) -> list[ResourceDecl]:
    return [resource for resource in info.resources if spec.holds(resource.when)]


def _inputs(info: RecipeInfo, spec: Concrete, patches: list[PatchDecl]) -> Inputs:
    decl = info.declared(spec.version)
    return Inputs(
        recipe=info.digest,
        source=_source_identity(decl.sources[0]) if decl and decl.sources else "",
        patches=tuple(map(_identity, _distinct(patches))),
        resources=tuple(map(_resource_identity, _resources(info, spec))),
    )


def _source_identity(source: Source) -> str:
    """The checksum, and how the source is laid out where that is not the usual way."""
    how = ["" if source.expand else source.filename, source.submodules or ""]
    return ":".join(map(str, (source.digest, *how))) if any(how) else source.digest


def _resource_identity(resource: ResourceDecl) -> str:
    place = (resource.name, resource.destination, resource.placement)
    return ":".join([_source_identity(resource.sources[0]), *place])


def _identity(patch: PatchDecl) -> str:
    """The patch's checksum, and how it is applied where that is not the usual way."""
    how = (patch.level, patch.working_dir, patch.reverse)
    return patch.sha256 if how == (1, ".", False) else ":".join(map(str, (patch.sha256, *how)))


def _distinct(patches: list[PatchDecl]) -> list[PatchDecl]:
    return list({_identity(patch): patch for patch in patches}.values())


def _patches_from(catalog: Catalog, dependent: Concrete, spec: Concrete) -> list[PatchDecl]:
    """The patches that ``dependent`` wants applied to its dependency ``spec``."""
    node = dependent.node
    if all(edge.hash != spec.node.hash for edge in node.dependencies):
        return []
    return [
        patch
        for decl in _dependency_patches(catalog, node)
        if decl.spec.name == spec.name and dependent.holds(decl.when)
        for patch in decl.patches
        if spec.holds(patch.when)
    ]


def _borrowed_patches(
    catalog: Catalog, graph: Graph, node: Node, own: list[PatchDecl]
) -> list[PatchDecl]:
    """The patches in the hash of ``node`` that its dependents brought."""
    wanted = [each for each in node.inputs.patches if each not in set(map(_identity, own))]
    if not wanted:
        return []
    known = {
        _identity(patch): patch
        for dependent in graph.nodes.values()
        for decl in _dependency_patches(catalog, dependent)
        for patch in decl.patches
    }
    return [known[each] for each in wanted if each in known]


def _dependency_patches(catalog: Catalog, node: Node) -> list[DependencyDecl]:
    try:
        return [decl for decl in _info(catalog, node).dependencies if decl.patches]
    except (UnknownPackage, BrokenRecipe):
        return []  # a reused node may have outlived its recipe
