"""Declares hpcpkg's installs as externals that fit Spack's recipes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.config.entry import Entry
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Dependency, External, Node
from hpcpkg.model.policy import ExternalDecl, ExternalEdge
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import LANGUAGES, MachineRequest, Spec, VariantRequest
from hpcpkg.model.version import VersionSet
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.recipe.repository import Repository, format_named
from hpcpkg.solver.candidates import allows_value, standalone
from hpcpkg.spack_interop.declarations import external_id, spec_of
from hpcpkg.spack_interop.omissions import short_list
from hpcpkg.spack_interop.scopes import SpackConfig
from hpcpkg.workspace import Workspace


def spack_recipes(workspace: Workspace, spack: SpackConfig) -> Catalog:
    """The repositories that Spack uses and that are on disk, and those added to hpcpkg."""
    roots, spack_format = [], format_named("spack")
    for folder in (*_repository_folders(spack), *workspace.config.repos):
        with suppress(HpcpkgError):  # an older Package API
            if spack_format and (location := spack_format.locate(folder)):
                roots.append(folder if folder in workspace.config.repos else location.root)
    paths, index = tuple(dict.fromkeys(roots)), workspace.cache_dir / "index"
    return Catalog([Repository(path, index, workspace.reporter, paths) for path in paths])


def _repository_folders(spack: SpackConfig) -> Iterator[Path]:
    section = spack.section("repos")
    for entry in section.mapping().values() if isinstance(section.value, dict) else section.items():
        place = (
            entry.mapping().get("destination", Entry()) if isinstance(entry.value, dict) else entry
        )
        if place.value:
            yield spack.context.path(place)
    # Where Spack clones a repository that has no destination, such as its builtin one.
    yield from sorted(Path(spack.context.variables["user_cache_path"]).glob("package_repos/*/"))


def export_externals(
    workspace: Workspace, receipts: Sequence[Receipt], recipes: Catalog, *, linked: bool = True
) -> list[ExternalDecl]:
    """Declare ``receipts`` and their runtime dependencies; ``linked`` adds the edges among them."""
    graph = Graph.union(receipt.graph for receipt in receipts)
    nodes = graph.closure(graph.root_nodes, RUNTIME_TYPES)
    if not recipes.repositories:
        workspace.reporter.warn(
            "Spack's recipes were not found, so names and variants are not checked against them; "
            "set SPACK_ROOT, or `hpcpkg repo add` them"
        )
    # Spack fails every solve if there is a dependency on an external that it has no recipe for.
    elif unknown := {node.name for node in nodes if node.name not in recipes}:
        workspace.reporter.warn(f"left out, since Spack has no recipe: {short_list(unknown)}")
        nodes = [node for node in nodes if node.name not in unknown]
    kept = {node.hash: node for node in sorted(nodes, key=lambda node: (node.name, node.hash))}
    decls = []
    for node in kept.values():
        decl = ExternalDecl(_exported_spec(workspace, node, recipes), _as_external(workspace, node))
        if linked:
            edges = (edge for edge in node.dependencies if edge.hash in kept)
            needs = (_as_dependency(edge, kept[edge.hash], recipes) for edge in edges)
            runtime = tuple(need for need in needs if need.types)
            decl = decl._replace(id=external_id("hpcpkg", node), dependencies=runtime)
        decls.append(decl)
    return decls


def _readable_recipe(recipes: Catalog, name: str) -> RecipeInfo | None:
    with suppress(BrokenRecipe):
        return recipes.info(name) if name in recipes else None
    return None


def _exported_spec(workspace: Workspace, node: Node, recipes: Catalog) -> Spec:
    """The node's spec without the variants that Spack's recipe lacks, or Spack would ignore it."""
    spec, info = spec_of(node), _readable_recipe(recipes, node.name)
    variants = [each for each in spec.variants if not info or _accepts_variant(info, node, each)]
    if dropped := [str(request) for request in spec.variants if request not in variants]:
        workspace.reporter.warn(f"{node.label}: Spack's recipe has no {' '.join(dropped)}")
    platform = node.platform
    machine = (MachineRequest("os", platform.os), MachineRequest("target", platform.target))
    return spec._replace(
        versions=VersionSet.exactly(node.version),
        variants=tuple(variants),
        machine=() if node.external else machine,
    )


def _accepts_variant(info: RecipeInfo, node: Node, request: VariantRequest) -> bool:
    # A variant that only Spack's recipe has, such as build_system, is at its default there.
    defaults = {decl.name: decl.default for decl in info.variants}
    seen = standalone(node._replace(variants={**defaults, **node.variants}, dependencies=()))
    return any(
        decl.name == request.name
        and seen.holds(tuple(spec._replace(edges=()) for spec in decl.when))
        and (decl.multi or len(request.values) == 1)
        and all(allows_value(decl, word) for word in request.values)
        for decl in info.variants
    )


def _as_external(workspace: Workspace, node: Node) -> External:
    if node.external:
        return node.external
    receipt = workspace.store.receipt(node)
    if receipt is None:
        raise HpcpkgError(f"{node.label} is needed, but not installed", command=Command("verify"))
    compilers = {role: path for role, path in receipt.offer.commands.items() if role in LANGUAGES}
    return External(str(receipt.prefix), (), {"compilers": compilers} if compilers else {})


def _as_dependency(edge: Dependency, other: Node, recipes: Catalog) -> ExternalEdge:
    info = _readable_recipe(recipes, other.name)
    provided = {v.name for decl in info.provides for v in decl.virtuals} if info else edge.virtuals
    virtuals = tuple(v for v in edge.virtuals if v in provided and v not in LANGUAGES)
    types = tuple(kind for kind in edge.types if kind in RUNTIME_TYPES)
    return ExternalEdge(Spec(), external_id("hpcpkg", other), types, virtuals)
