"""Removes the module files of packages that are being uninstalled."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from hpcpkg.base.ownership import remove_if_empty
from hpcpkg.base.report import Reporter
from hpcpkg.config.entry import ConfigError
from hpcpkg.config.modules.sets import COMPILER, KINDS, ModuleSet
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.modules.files import remove_file
from hpcpkg.modules.hierarchy import Levels
from hpcpkg.modules.names import module_name
from hpcpkg.modules.tree import ModuleTree, owner_id
from hpcpkg.modules.tree_records import recorded_trees
from hpcpkg.store import Home
from hpcpkg.workspace import Workspace


class ModuleRemover:
    """Removes files from every tree: the site's, and those of environments."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def remove(self, home: Home) -> None:
        """Remove a package's module files. Call it before the receipt is removed."""
        store, owner = self._workspace.store.own, owner_id(home)
        receipts = store.receipts_of([home])
        for tree in self._configured:
            plain = tree.file(module_name(home))
            if tree.owner_of(plain) in ("", owner):
                remove_file(tree, plain)
            locations = (at for each in receipts for at in tree.possible_locations(each.spec))
            expected = (path for at in locations for path in (at.default_file, at.path) if path)
            for path in tree.owners() if home in store.unreadable else expected:
                if tree.owner_of(path) == owner:
                    remove_file(tree, path)
        for tree, path in self._recorded.get(owner, ()):
            try:
                remove_file(tree, path)
            except PermissionError:  # in a shared store, the environment may be another user's
                tree.warn(f"cannot remove {path}, the module of {home.label}")

    @cached_property
    def _configured(self) -> Sequence[ModuleTree]:
        workspace = self._workspace
        sets = [*workspace.config.modules.sets.values()]
        sets += [each for each in site_sets(workspace) if each not in sets]
        return [ModuleTree(workspace, kind, each) for each in sets for kind in KINDS]

    @cached_property
    def _recorded(self) -> dict[str, list[tuple[ModuleTree, Path]]]:
        """By owner, the files in the trees of environments."""
        files: dict[str, list[tuple[ModuleTree, Path]]] = {}
        records = recorded_trees(self._workspace.store)
        for record in {each._replace(environment="") for each in records}:
            tree = record.open(self._workspace)
            for path, owner in tree.owners().items():
                files.setdefault(owner, []).append((tree, path))
        return files


def remove_trees_within(workspace: Workspace, folder: Path) -> None:
    """Remove the module files that an environment has written into its own ``folder``."""
    for record in recorded_trees(workspace.store):
        root = Path(record.root)
        if record.environment == str(folder) and root.is_relative_to(folder):
            tree = record.open(workspace)
            for path in tree.owners():
                remove_file(tree, path)
            for each in (each for each in (root, *root.parents) if folder in each.parents):
                remove_if_empty(each)


def site_sets(workspace: Workspace) -> list[ModuleSet]:
    """The module sets as they are outside the active environment."""
    if not workspace.environment:
        return [*workspace.config.modules.sets.values()]
    with suppress(ConfigError):  # a root with $env exists only in environments
        return site_sets(workspace.replace(reporter=Reporter()).in_environment(None))
    return []


def compilers_in_hierarchy(workspace: Workspace, graph: Graph) -> set[str]:
    """The hashes of the compilers whose modules unlock the modules of ``graph``."""
    hashes = set()
    for each in workspace.config.modules.sets.values():
        if "lmod" in each.enable and (hierarchy := each.schemes["lmod"].hierarchy):
            levels, nodes = Levels(hierarchy), graph.closure(graph.root_nodes, RUNTIME_TYPES)
            compilers = (levels.level_of(Concrete(graph, node)).get(COMPILER) for node in nodes)
            hashes |= {compiler.hash for compiler in compilers if compiler}
    return hashes
