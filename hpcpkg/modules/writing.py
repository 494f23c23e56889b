"""Writes the modules of packages into one tree, and keeps the files that name them in step."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config.modules.sets import COMPILER, DEFAULT_SET
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.envops import UnsafeValue
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.modules.contents import dependencies, module_of
from hpcpkg.modules.files import remove_file, update_file
from hpcpkg.modules.rendering import blocks, default_text, module_text
from hpcpkg.modules.templates import BrokenTemplate
from hpcpkg.modules.tree import ModuleLocation, ModuleTree, owner_id
from hpcpkg.modules.tree_records import record_tree
from hpcpkg.shell.loading import MissingDependency
from hpcpkg.store.explicit import recorded_hashes


class NameClash(HpcpkgError):
    """The name that a package's module should have is taken."""

    def __init__(self, tree: ModuleTree, name: str, holder: str) -> None:
        own_set = tree.module_set.name
        key = tree.kind if own_set == DEFAULT_SET else f"{own_set}:{tree.kind}"
        super().__init__(
            f"its {tree.kind} name, {name}, is taken by {holder}",
            hint=f"make the names differ with modules:{key}:projections or hash_length, "
            "and give each store its own modules:roots",
        )


_FAULTS = (UnsafeValue, MissingDependency, NameClash, BrokenTemplate)


class ModuleWriter:
    """Brings module files in ``tree`` up to date."""

    def __init__(self, tree: ModuleTree) -> None:
        self.tree = tree
        self._is_recorded = False
        self._tried: set[str] = set()  # the hashes of the dependencies that it has tried to write
        self._written_early: set[str] = set()  # those that it has written
        self._displaced: set[str] = set()  # those of packages that a name no longer leads to

    def write(self, receipt: Receipt) -> HpcpkgError | None:
        """Write, move or remove the module of a package. Return the reason if it cannot be written.

        The missing modules that it loads are written first. If its name changes, so do the files
        that have the name in them.
        """
        try:
            self._write_dependencies(receipt)
            self._write(receipt)
        except _FAULTS as error:
            return error
        finally:
            self.update_dependents()
        return None

    def update_dependents(self, hashes: Iterable[str] = ()) -> None:
        """Write again the files that depend on a module that has moved, or is among ``hashes``."""
        tree, displaced = self.tree, self._displaced.union(hashes)
        self._displaced.clear()
        if not (displaced and tree.scheme.rules):
            return
        users = (each for each in tree.store.all() if not displaced.isdisjoint(each.graph.nodes))
        for user in sorted(users, key=lambda each: len(each.graph.nodes)):
            location = tree.location(user)
            if location and tree.owner_of(location.path) == owner_id(user.node):
                try:
                    update_file(tree, location.path, self._text(user, location), user)
                except _FAULTS as error:
                    tree.warn(f"the module of {user.node.label} is out of date: {error.cause}")

    def _write_dependencies(self, receipt: Receipt) -> None:
        """Write the missing modules that a package's module loads, at any depth."""
        tree, graph = self.tree, receipt.graph
        if not (tree.names_dependencies and tree.location(receipt)):
            return
        wanted, pending = set[str](), [receipt.spec]
        while pending:
            rule = tree.rule(user := pending.pop())
            for each in (
                *dependencies(user, rule.autoload),
                *dependencies(user, rule.prerequisites),
            ):
                if each.node.hash not in wanted and each.node.hash not in self._tried:
                    wanted.add(each.node.hash)
                    pending += [each] if tree.location_of(each) else []
        self._tried |= wanted
        for node in graph.closure([receipt.node], RUNTIME_TYPES):
            location = node.hash in wanted and tree.location_of(Concrete(graph, node))
            if (
                location
                and not os.path.lexists(location.path)
                and (own := tree.store.receipt(node))
            ):
                with suppress(*_FAULTS):  # its dependents then set it up themselves
                    self._write(own)
                    self._written_early.add(node.hash)

    def _write(self, receipt: Receipt) -> None:
        tree, node = self.tree, receipt.node
        location = tree.location(receipt)
        if location:
            text = self._text(receipt, location)
            self._take_name(location, node)
            if not self._is_recorded:
                record_tree(tree)
                self._is_recorded = True
            update_file(tree, location.path, text, receipt)
            self._write_default(location, receipt)
            if (compiler := location.level.get(COMPILER)) and not tree.store.receipt(compiler):
                tree.warn(
                    f"the module of {node.label} needs that of {compiler.label}, which is not "
                    f"installed: run `hpcpkg install {compiler.name}@{compiler.version}`"
                )
        for other in tree.possible_locations(receipt.spec):
            is_left = not location or other.path != location.path
            if is_left and tree.owner_of(other.path) == owner_id(node):
                remove_file(tree, other.path)
                self._displaced.add(node.hash)
                if not location and other.default_file:
                    self._drop_default(other.default_file, node)

    def _text(self, receipt: Receipt, location: ModuleLocation) -> str:
        tree = self.tree
        module, body = module_of(tree, receipt, location), None
        if name := tree.templates.chosen_by(tree.rule(receipt.spec)):
            from hpcpkg.modules.template_context import template_context

            context = template_context(tree.kind, module, receipt, tree.prefix_of)
            body = tree.templates.render(name, context, blocks(tree.kind, module))
        return module_text(tree.kind, module, body)

    def _take_name(self, location: ModuleLocation, node: Node) -> None:
        """Raise ``NameClash``, or note the packages that the name will no longer lead to."""
        tree, name, path = self.tree, location.name, location.path
        owner = tree.owner_of(path)
        if owner == owner_id(node):
            return
        if owner is None and os.path.lexists(path):
            raise NameClash(tree, name, f"{path}, which this store did not write for this set")
        if blocking := next(filter(os.path.isfile, path.parents), None):
            raise NameClash(tree, name, f"the file {blocking}")
        holder = tree.holder_of(path)
        if holder and (theirs := tree.location(holder)) and theirs.path == path:
            if not self._gives_way(holder, node):
                raise NameClash(tree, name, holder.node.label)
            if location.default_file:
                self._drop_default(location.default_file, holder.node)
        if tree.names_dependencies:
            holders = filter(None, map(tree.holder_of, tree.namesakes(name, location)))
            self._displaced.update(each.node.hash for each in holders)

    def _gives_way(self, holder: Receipt, node: Node) -> bool:
        """Whether ``holder`` gives the name of its module to ``node``.

        It does so for a stronger claim if nothing uses it, or if it is this command's own: in the
        active environment, or written early for a dependent.
        """
        theirs = self._claim(holder.node)
        if theirs == 0:
            return self._claim(node) > 0
        environment = self.tree.workspace.environment
        locked = environment.graph.nodes if environment and environment.lockfile else ()
        is_own = holder.node.hash in locked or holder.node.hash in self._written_early
        return is_own and self._claim(node) > theirs and self.tree.default_rank(holder.spec) is None

    def _claim(self, node: Node) -> int:
        """3 for an explicit install, 2 for what one needs, 1 for other locked nodes, or else 0."""
        uses = (node in self.tree.explicit, node.hash in self._needed, node.hash in self._locked)
        return 3 - uses.index(True) if any(uses) else 0

    @cached_property
    def _locked(self) -> set[str]:
        return recorded_hashes(self.tree.store, "locked")

    @cached_property
    def _needed(self) -> set[str]:
        """The hashes of the explicit installs, and of what they link or run."""
        tree = self.tree
        graphs = (each.graph for each in tree.store.all() if each.node in tree.explicit)
        return {node.hash for node in Graph.joint_closure(graphs, RUNTIME_TYPES)}

    def _drop_default(self, path: Path, node: Node) -> None:
        if self.tree.owner_of(path) == owner_id(node):
            remove_file(self.tree, path)

    def _write_default(self, location: ModuleLocation, receipt: Receipt) -> None:
        """Make the module the default of its folder, unless the current default ranks higher."""
        tree, path = self.tree, location.default_file
        if path is None or (ours := tree.default_rank(receipt.spec)) is None:
            return
        if tree.owner_of(path) is None and os.path.lexists(path):
            tree.warn(f"{location.name} is not made the default: this store did not write {path}")
            return
        holder = tree.holder_of(path)
        theirs = tree.default_rank(holder.spec) if holder else None
        held = (-theirs, holder.node.version.key) if holder and theirs is not None else None
        if held and held > (-ours, receipt.node.version.key):
            return
        text = default_text(tree.kind, location.name, owner_id(receipt.node), tree.store_id)
        update_file(tree, path, text, receipt)
