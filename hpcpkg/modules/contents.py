"""Decides what a package's module contains: the modules that it loads, and its own changes.

Whatever part of the run-time closure no loaded module sets up is written into the file itself. So
loading it does what ``hpcpkg load`` does, even if a dependency is excluded, has lost its name to
another build, or is in a level that is closed. Only ``autoload: none`` leaves dependencies out.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.modules import variables
from hpcpkg.modules.names import expand_name
from hpcpkg.modules.rendering import Module
from hpcpkg.modules.tree import ModuleLocation, ModuleTree, owner_id
from hpcpkg.modules.variables import Changes
from hpcpkg.shell.loading import completed_ops, package_ops
from hpcpkg.store.python_hook import copy_hook_into


def module_of(tree: ModuleTree, receipt: Receipt, location: ModuleLocation) -> Module:
    """The content of the module of an installed package."""
    spec, node, rule = receipt.spec, receipt.node, tree.rule(receipt.spec)
    if uses_python(receipt):
        with suppress(OSError):  # in a store that is not this user's, hpcpkg's own copy serves
            copy_hook_into(tree.store)
    loaded = _loadable(tree, dependencies(spec, rule.autoload), location)
    required = _loadable(tree, dependencies(spec, rule.prerequisites), location)
    # The modules that unlock a level are loaded before those in it can be.
    unlocking = {each.hash for each in location.level.values()}
    covered = {h for each, _ in (*loaded, *required) for h in _set_up_by(tree, each)}
    remaining = [each for each in _set_up_by(tree, spec).values() if each.hash not in covered]
    changes = variables.joined(_changes_of(tree, receipt, each) for each in remaining)
    changes = changes.without(variables.excluded_variables(rule, spec))
    autoloads = [name for each, name in loaded if each.node.hash not in unlocking]
    conflicts = [expand_name(name, spec) for name in rule.conflicts]
    # Two flat files of one package would mix their closures. Lmod never loads both.
    conflicts += [node.name] if tree.kind == "tcl" and not rule.autoload else []
    description, homepage = _description(tree, node)
    return Module(
        name=node.name,
        version=node.version.text,
        summary=f"{node} in {tree.prefix_of(node)}",
        ops=completed_ops(tree.store, changes.ops),
        owner=owner_id(node),
        unlocked=tree.unlocked(spec),
        store=tree.store_id,
        removals=changes.removals,
        autoloads=_distinct([*autoloads, *(expand_name(name, spec) for name in rule.load)]),
        prerequisites=[name for _, name in required],
        conflicts=_distinct(conflicts),
        verbose=tree.scheme.verbose,
        description=description,
        homepage=homepage,
        joint_layers=tree.levels.joint_layers(spec) if tree.levels else (),
    )


def dependencies(spec: Concrete, depth: str) -> list[Concrete]:
    """The dependencies that a value of ``autoload`` or ``prerequisites`` stands for."""
    graph, node = spec.graph, spec.node
    if depth == "all":
        nodes = graph.closure([node], RUNTIME_TYPES)[:-1]
    else:
        nodes = graph.children(node, {"direct": RUNTIME_TYPES, "run": ("run",)}.get(depth, ()))
    return [Concrete(graph, each) for each in nodes]


def uses_python(receipt: Receipt) -> bool:
    """Whether a package's module may need the store's copy of the hook for Python."""
    return any(each.name == "python" for each in receipt.graph.nodes.values())


def _loadable(
    tree: ModuleTree, specs: Sequence[Concrete], user: ModuleLocation
) -> list[tuple[Concrete, str]]:
    """Those of ``specs`` that the module at ``user`` can load, each with its module's name."""
    found = ((spec, tree.location_of(spec)) for spec in specs)
    return [(spec, at.name) for spec, at in found if at and _is_loadable(tree, spec, at, user)]


def _is_loadable(
    tree: ModuleTree, spec: Concrete, location: ModuleLocation, user: ModuleLocation
) -> bool:
    """Whether the name of a dependency's module leads to that module wherever ``user`` is seen."""
    namesakes = tree.namesakes(location.name, user)
    tree.consulted.update(namesakes)
    if location.path not in namesakes or tree.owner_of(location.path) != owner_id(spec.node):
        return False
    if spec.node.hash in {each.hash for each in user.level.values()}:
        return True
    # Another compiler or MPI would swap out the one that the user has loaded.
    is_alone = [path for path in namesakes if os.path.lexists(path)] == [location.path]
    return is_alone and not tree.unlocked(spec).families


def _set_up_by(tree: ModuleTree, spec: Concrete) -> dict[str, Node]:
    """By hash, the packages that loading a package's module sets up, dependencies first."""
    if tree.rule(spec).autoload == "none":
        return {spec.node.hash: spec.node}
    return {node.hash: node for node in spec.graph.closure([spec.node], RUNTIME_TYPES)}


def _changes_of(tree: ModuleTree, user: Receipt, node: Node) -> Changes:
    """The changes for one package in the closure of ``user``."""
    ops = package_ops(tree.store, node, user)
    if not tree.has_policy:
        return Changes(ops)
    spec = Concrete(user.graph, node)
    has_module = tree.location_of(spec) is not None
    if (key := (node.hash, has_module, *ops)) not in tree.known_changes:
        tree.known_changes[key] = _with_policy(tree, spec, ops, has_module)
    return tree.known_changes[key]


def _with_policy(tree: ModuleTree, spec: Concrete, ops: list[EnvOp], has_module: bool) -> Changes:
    """A package's own ``ops``, as the site changes them.

    The site's additions are for packages that have a module, so that excluding one keeps it out
    of variables such as LD_LIBRARY_PATH.
    Without one, a package is inspected only for the variables that it changes anyway.
    """
    rule, inspections = tree.rule(spec), tree.module_set.inspections
    installed, shown = tree.store.prefix_for(spec.node), tree.prefix_of(spec.node)
    own = variables.without_replaced(inspections, installed, ops)
    found = variables.inspected(inspections, spec, installed)
    if not has_module:
        found = [op for op in found if op.name in {each.name for each in ops}]
    parts = [Changes(variables.moved([*found, *own], installed, shown))]
    parts += [variables.site_changes(rule, spec, tree.prefix_of)] if has_module else []
    return variables.joined(parts).without(variables.excluded_variables(rule, spec))


def _description(tree: ModuleTree, node: Node) -> tuple[str, str]:
    """What the recipe says of a package, and its home page; empty if it is out of reach."""
    with suppress(HpcpkgError, OSError):
        catalog = tree.workspace.catalog
        if node.name not in catalog:
            tree.consulted.update(each.path / "packages" for each in catalog.repositories)
            return "", ""
        info = catalog.info(node.name, node.namespace)
        tree.consulted.add(Path(info.file))
        return info.description, info.homepage
    return "", ""


def _distinct(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(names))
