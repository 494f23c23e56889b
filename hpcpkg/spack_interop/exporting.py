"""Declares hpcpkg's installs as externals, in the terms of the recipes that Spack has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config.entry import Entry
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Dependency, External, Node
from hpcpkg.model.policy import ExternalDecl, ExternalNeed
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import LANGUAGES, MachineRequest, Spec, VariantRequest
from hpcpkg.model.version import VersionSet
from hpcpkg.recipe.catalog import BrokenRecipe, Catalog
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.recipe.repository import Repository
from hpcpkg.solver.candidates import allows, alone
from hpcpkg.spack_interop.declarations import id_of, spec_of
from hpcpkg.spack_interop.omissions import some_of
from hpcpkg.spack_interop.scopes import Scopes
from hpcpkg.workspace import Workspace
from hpcpkg_spack.format import SpackFormat


def spack_recipes(workspace: Workspace, scopes: Scopes) -> Catalog:
    """The repositories that Spack uses, as far as they are on disk, and those added to hpcpkg."""
    roots = []
    for folder in (*_repository_folders(scopes), *workspace.config.repos):
        with suppress(HpcpkgError):  # an older Package API
            if location := SpackFormat().locate(folder):
                roots.append(folder if folder in workspace.config.repos else location.root)
    paths, index = tuple(dict.fromkeys(roots)), workspace.cache_dir / "index"
    return Catalog([Repository(path, index, workspace.reporter, paths) for path in paths])


def _repository_folders(scopes: Scopes) -> Iterator[Path]:
    section = scopes.section("repos")
    for entry in section.mapping().values() if isinstance(section.value, dict) else section.items():
        place = (
            entry.mapping().get("destination", Entry()) if isinstance(entry.value, dict) else entry
        )
        if place.value:
            yield scopes.context.path(place)
    # Where Spack clones a repository that has no destination, as its own has none.
    yield from sorted(Path(scopes.context.environ["user_cache_path"]).glob("package_repos/*/"))


def exported(
    workspace: Workspace, receipts: Sequence[Receipt], recipes: Catalog, *, bound: bool = True
) -> list[ExternalDecl]:
    """``receipts`` and all that they link or run. If ``bound``, each names its dependencies."""
    graph = Graph.union(receipt.graph for receipt in receipts)
    nodes = graph.closure(graph.root_nodes, RUNTIME_TYPES)
    if not recipes.repositories:
        workspace.reporter.warn(
            "Spack's recipes were not found, so names and variants are not checked against them; "
            "set SPACK_ROOT, or `hpcpkg repo add` them"
        )
    # Spack stops every solve at a dependency on an external that it has no recipe for.
    elif unknown := {node.name for node in nodes if node.name not in recipes}:
        workspace.reporter.warn(f"left out, since Spack has no recipe: {some_of(unknown)}")
        nodes = [node for node in nodes if node.name not in unknown]
    kept = {node.hash: node for node in sorted(nodes, key=lambda node: (node.name, node.hash))}
    decls = []
    for node in kept.values():
        decl = ExternalDecl(_spec(workspace, node, recipes), _place(workspace, node))
        edges = (edge for edge in node.dependencies if edge.hash in kept)
        needs = tuple(n for edge in edges if (n := _need(edge, kept[edge.hash], recipes)).types)
        decls.append(decl._replace(id=id_of("hpcpkg", node), dependencies=needs) if bound else decl)
    return decls


def _info(recipes: Catalog, name: str) -> RecipeInfo | None:
    with suppress(BrokenRecipe):
        return recipes.info(name) if name in recipes else None
    return None


def _spec(workspace: Workspace, node: Node, recipes: Catalog) -> Spec:
    """Spack passes over an external with a variant or a value that its recipe lacks."""
    spec, info = spec_of(node), _info(recipes, node.name)
    variants = [request for request in spec.variants if not info or _has(info, node, request)]
    if lacking := [str(request) for request in spec.variants if request not in variants]:
        workspace.reporter.warn(f"{node.label}: Spack's recipe has no {' '.join(lacking)}")
    platform = node.platform
    machine = (MachineRequest("os", platform.os), MachineRequest("target", platform.target))
    return spec._replace(
        versions=VersionSet.exactly(node.version),
        variants=tuple(variants),
        machine=() if node.external else machine,
    )


def _has(info: RecipeInfo, node: Node, request: VariantRequest) -> bool:
    # A variant that only Spack's recipe has, such as build_system, is at its default there.
    defaults = {decl.name: decl.default for decl in info.variants}
    seen = alone(node._replace(variants={**defaults, **node.variants}, dependencies=()))
    return any(
        decl.name == request.name
        and seen.holds(tuple(spec._replace(edges=()) for spec in decl.when))
        and (decl.multi or len(request.values) == 1)
        and all(allows(decl, word) for word in request.values)
        for decl in info.variants
    )


def _place(workspace: Workspace, node: Node) -> External:
    if node.external:
        return node.external
    receipt = workspace.store.receipt(node)
    if receipt is None:
        raise HpcpkgError(f"{node.label} is needed, and is not installed", command="hpcpkg verify")
    compilers = {role: path for role, path in receipt.offer.commands.items() if role in LANGUAGES}
    return External(str(receipt.prefix), (), {"compilers": compilers} if compilers else {})


def _need(edge: Dependency, other: Node, recipes: Catalog) -> ExternalNeed:
    info = _info(recipes, other.name)
    provided = {v.name for decl in info.provides for v in decl.virtuals} if info else edge.virtuals
    virtuals = tuple(v for v in edge.virtuals if v in provided and v not in LANGUAGES)
    types = tuple(kind for kind in edge.types if kind in RUNTIME_TYPES)
    return ExternalNeed(Spec(), id_of("hpcpkg", other), types, virtuals)
