"""`hpcpkg dependents` and `dependencies`: what is above and below a recipe or an install."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from hpcpkg.base.errors import UsageError
from hpcpkg.base.units import abridged
from hpcpkg.environments.spec_lookup import installed_in, resolve_in_environment
from hpcpkg.host.jobs import default_jobs
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.spec import DEPENDENCY_TYPES, Spec
from hpcpkg.model.version import VersionSet
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.indexing.dependencies import Need, dependency_table
from hpcpkg.workspace import Workspace

_MOST_NAMED = 5


class Reach(NamedTuple):
    """Which edges are followed, and how far."""

    transitive: bool = False
    types: Collection[str] = DEPENDENCY_TYPES

    def follows(self, types: Iterable[str]) -> bool:
        """Whether an edge of these ``types`` is followed."""
        return any(each in self.types for each in types)

    def extend(self, first: Iterable[str], step: Callable[[str], Iterable[str]]) -> set[str]:
        """``first`` and, if transitive, all that any number of ``step``s lead to from there."""
        found = set(first)
        pending = list(found) if self.transitive else []
        while pending:
            pending += (new := set(step(pending.pop())) - found)
            found |= new
        return found


def installed_dependencies(workspace: Workspace, spec: Spec, reach: Reach) -> list[Node]:
    """What the one install of ``spec`` was built with. gc may have removed its build tools."""
    receipt = workspace.store.one_matching(resolve_in_environment(workspace, spec))
    graph = receipt.graph
    direct = graph.children(receipt.node, reach.types)
    return _by_name(graph.closure(direct, reach.types) if reach.transitive else direct)


def installed_dependents(workspace: Workspace, spec: Spec, reach: Reach) -> list[Node]:
    """The installs above the one install of ``spec``: in an environment, only its own."""
    start = workspace.store.one_matching(resolve_in_environment(workspace, spec)).node
    receipts = installed_in(workspace) if workspace.environment else workspace.store.all()
    nodes, above = Graph.union(each.graph for each in receipts).nodes, dict[str, list[str]]()
    for node in nodes.values():
        for edge in (each for each in node.dependencies if reach.follows(each.types)):
            above.setdefault(edge.hash, []).append(node.hash)
    found = reach.extend(above.get(start.hash, ()), lambda each: above.get(each, ()))
    return _by_name(each.node for each in receipts if each.node.hash in found)


def possible_dependencies(
    workspace: Workspace, spec: Spec, reach: Reach, expand_virtuals: bool = True
) -> list[str]:
    """The packages that some build of ``spec`` may need. A virtual stands for all its providers.

    The versions and boolean variants of ``spec`` rule out the dependencies that they contradict.
    """
    catalog, broken = workspace.catalog, set()

    def meanings(name: str) -> Iterable[str]:
        return catalog.providers[name] if expand_virtuals and catalog.is_virtual(name) else [name]

    def needs(wanted: Spec) -> Iterable[str]:
        for decl in catalog.info(wanted.name, wanted.namespace).dependencies:
            if reach.follows(decl.types) and not any(_rules_out(wanted, c) for c in decl.when):
                yield from meanings(decl.spec.name)

    def step(name: str) -> Iterable[str]:
        try:
            return list(needs(Spec(name))) if name in catalog and name != spec.name else []
        except BrokenRecipe:
            broken.add(name)
            return []

    with catalog.quick_checks():
        _check_known(catalog, spec)
        first = catalog.providers[spec.name] if catalog.is_virtual(spec.name) else needs(spec)
        found = reach.extend(first, step)
    _warn_of_broken(workspace, broken)
    return sorted(found - {spec.name})


def possible_dependents(workspace: Workspace, spec: Spec, reach: Reach) -> list[str]:
    """The packages that may need ``spec``, by its name or as the provider of a virtual."""
    catalog = workspace.catalog
    with catalog.quick_checks():
        _check_known(catalog, spec)
        virtuals: dict[str, list[str]] = {}
        for virtual, providers in catalog.providers.items():
            for provider in providers:
                virtuals.setdefault(provider, []).append(virtual)
    users: dict[str, list[tuple[str, str]]] = {}  # each with the versions that it accepts
    for name, needs in _all_needs(workspace).items():
        for need in (each for each in needs if reach.follows(each.types)):
            users.setdefault(need.name, []).append((name, need.versions))

    def users_of(names: Iterable[str]) -> list[str]:
        return [user for name in names for user, _ in users.get(name, ())]

    first = [u for u, text in users.get(spec.name, ()) if VersionSet.parse(text) & spec.versions]
    first += users_of(virtuals.get(spec.name, ()))
    found = reach.extend(first, lambda name: users_of([name, *virtuals.get(name, ())]))
    return sorted(found - {spec.name})


def _all_needs(workspace: Workspace) -> dict[str, tuple[Need, ...]]:
    """The needs of every package, from the first repository that has it."""
    jobs = workspace.config.settings.build_jobs or default_jobs()
    found: dict[str, tuple[Need, ...] | None] = {}
    for repository in reversed(workspace.catalog.repositories):
        table = dependency_table(repository, jobs, workspace.reporter)
        found.update((name, table.get(name)) for name in repository.names())
    _warn_of_broken(workspace, [name for name, needs in found.items() if needs is None])
    return {name: needs or () for name, needs in found.items()}


def _check_known(catalog: Catalog, spec: Spec) -> None:
    if not spec.name:
        raise UsageError(f"{spec} names no package", hint="-i looks among the installs")
    if spec.name not in catalog.providers:
        catalog.file_of(spec.name, spec.namespace)


def _rules_out(spec: Spec, condition: Spec) -> bool:
    """Whether the versions or a boolean variant of ``spec`` contradict a recipe's ``condition``."""
    asked = {each.name: each.values for each in spec.variants if each.is_boolean}
    switches = (each for each in condition.variants if each.is_boolean)
    is_contrary = any(asked.get(each.name, each.values) != each.values for each in switches)
    return is_contrary or not spec.versions & condition.versions


def _warn_of_broken(workspace: Workspace, names: Collection[str]) -> None:
    if names:
        listed = abridged(sorted(names), _MOST_NAMED)
        cause = f"left out what these need, as they cannot be read: {listed}"
        workspace.reporter.warn(f"{cause} (`hpcpkg info` says why)")


def _by_name(nodes: Iterable[Node]) -> list[Node]:
    distinct = {node.hash: node for node in nodes}.values()
    return sorted(distinct, key=lambda node: (node.name, node.version.key, node.hash))
