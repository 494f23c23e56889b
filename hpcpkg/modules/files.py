"""Writes and removes single module files, and keeps those that someone has edited."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.checksummed import is_edited, with_checksum
from hpcpkg.base.files import write_atomically
from hpcpkg.base.modes import copy_mode
from hpcpkg.config.permissions import Access
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.envops import UnsafeValue
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.receipt import Receipt
from hpcpkg.modules.contents import module_of
from hpcpkg.modules.rendering import default_text, module_text
from hpcpkg.modules.tree import ModuleTree, owner_id
from hpcpkg.shell.loading import MissingDependency
from hpcpkg.store.sharing import creating_with, share, share_folders


def update_file(tree: ModuleTree, path: Path, text: str, receipt: Receipt) -> None:
    """Give ``path`` the ``text``, and the readers that the package of ``receipt`` has."""
    store, text = tree.store, with_checksum(text, tree.relative_path(path))
    access = store.permissions.of(receipt.node)
    used = receipt.graph.closure([receipt.node], RUNTIME_TYPES)
    secrets = {file for node in used for _, file in store.credentials_of(node)}
    if any(change.secret_from for rule in tree.scheme.rules for change in rule.environment):
        changes = (c for node in used for c in tree.rule(Concrete(receipt.graph, node)).environment)
        secrets |= {Path(change.secret_from) for change in changes if change.secret_from}
    # A file with a credential is shared only with readers that the site has named.
    own_access = None if secrets and access and not access.is_read_set else access

    def write() -> None:
        share_folders(tree.root, path.parent, access and (store.permissions.common or Access()))
        _set_aside_if_edited(tree, path)
        with creating_with(own_access):
            mode = min((copy_mode(file, path) for file in secrets), default=None)
            write_atomically(path, text, mode=mode)

    if not (path.is_file() and path.read_bytes() == os.fsencode(text)):
        try:
            write()
        except FileNotFoundError:
            # A concurrent uninstall removed the new folder while it was still empty.
            write()
    share(path, own_access)


def _set_aside_if_edited(tree: ModuleTree, path: Path) -> None:
    """Set an edited file aside, under a name that no module system lists."""
    with suppress(FileNotFoundError):
        text = os.fsdecode(path.read_bytes())
        edited = is_edited(text)
        if edited is None:
            edited = _has_foreign_lines(tree, path, text)
        if edited:
            hidden = path.with_name(f".{path.name.lstrip('.')}")
            ownership.set_aside(path, tree.warn, hidden)


def _has_foreign_lines(tree: ModuleTree, path: Path, text: str) -> bool:
    """Whether a file without a checksum has a line that hpcpkg would not write for its package."""
    receipt, own = tree.holder_of(path), ""
    if receipt and (location := tree.location(receipt)):
        own = default_text(tree.kind, location.name, owner_id(receipt.node), tree.store_id)
        with suppress(UnsafeValue, MissingDependency):
            module = module_of(tree, receipt, location)
            own += module_text(tree.kind, module)
            own += module_text(tree.kind, module._replace(description=""))
    return bool(set(text.splitlines()).difference(own.splitlines()))


def remove_file(tree: ModuleTree, path: Path) -> None:
    """Remove ``path`` if it is the tree's, and the folders that this leaves empty."""
    if tree.owner_of(path) is not None:
        _set_aside_if_edited(tree, path)
    ownership.remove_if(path, lambda file: tree.owner_of(file) is not None)
    for folder in list(path.relative_to(tree.root).parents)[:-1]:
        ownership.remove_if_empty(tree.root / folder)
