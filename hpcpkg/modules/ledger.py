"""Remembers which module files are up to date, so that an install need not compute them again.

A module's text depends on the receipts of all that its package links or runs. The ledger has a
digest of those and of the settings, and the stamps of the files that were written from them.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hpcpkg import __version__
from hpcpkg.base.disk_cache import CacheEntry, digest_of, stamp, stamps
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.receipt import Receipt
from hpcpkg.modules.refresh import uses_python, write_modules
from hpcpkg.modules.tree import ModuleTree
from hpcpkg.shell import loading
from hpcpkg.store.home import RECEIPT
from hpcpkg.store.python_hook import hook_files
from hpcpkg.workspace import Workspace

_CACHE_FORMAT = 1
_KEPT_PACKAGES = 20_000


class ModuleLedger:
    """Writes the module files that are missing or outdated. It is a cache, kept by ``save``."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._store = workspace, workspace.store
        self._trees = [ModuleTree(workspace, kind) for kind in workspace.config.modules.enable]
        self._file = CacheEntry(
            workspace.cache_dir / "modules", [_CACHE_FORMAT, str(self._store.root)]
        )
        # By a package's hash: the digest, and the stamp of each file.
        self._entries: dict[str, tuple[str, dict[str, str]]] = self._file.get(_entries_from) or {}
        self._is_changed = False
        self._digests: dict[str, str] = {}  # by hash, of what loading a package does
        code = [*sorted(Path(__file__).parent.glob("*.py")), Path(loading.__file__)]
        settings = [(tree.kind, tree.root, tree.scheme, tree.store_id) for tree in self._trees]
        self._settings = digest_of((__version__, stamps(code, exact=True), settings))

    def update(self, receipt: Receipt) -> None:
        """As ``write_modules``, unless the files are as it last left them, from the same inputs."""
        node, digest = receipt.node, self._inputs(receipt)
        last_digest, files = self._entries.get(node.hash, ("", {}))
        if digest == last_digest and all(stamp(p, exact=True) == old for p, old in files.items()):
            return
        self._entries.pop(node.hash, None)
        if write_modules(self._workspace, receipt) and (paths := self._files(receipt)) is not None:
            self._entries[node.hash] = digest, stamps(paths, exact=True)
            self._is_changed = True

    def save(self) -> None:
        """Keep the ledger for later installs."""
        if self._is_changed:
            self._file.put(dict(list(self._entries.items())[-_KEPT_PACKAGES:]))
            self._is_changed = False

    def _inputs(self, receipt: Receipt) -> str:
        node, schemes = receipt.node, (tree.scheme for tree in self._trees)
        counts = any(scheme.hide_implicits or scheme.exclude_implicits for scheme in schemes)
        is_explicit = counts and self._store.is_explicit(node)
        access = self._store.permissions.of(node)
        return digest_of((self._settings, is_explicit, access, self._closure_digest(receipt)))

    def _closure_digest(self, receipt: Receipt) -> str:
        """A digest of the receipts of a package and its run-time closure, each digested once."""
        graph, digests = receipt.graph, self._digests
        pending, opened = [receipt.node], set()
        while pending:
            node = pending[-1]
            below = graph.children(node, RUNTIME_TYPES)
            if node.hash not in opened:
                opened.add(node.hash)
                pending += (child for child in below if child.hash not in digests)
            elif pending.pop() is receipt.node or node.hash not in digests:
                own = receipt if node is receipt.node else self._store.receipt(node)
                inputs = (
                    own and (str(own.prefix), own.installed_at, own.environment),
                    self._store.credentials_of(node),
                    [digests.get(child.hash) for child in below],
                )
                digests[node.hash] = digest_of(inputs)
        return digests[receipt.node.hash]

    def _files(self, receipt: Receipt) -> list[Path] | None:
        """The files whose change calls for another write; None if every install has to check."""
        files = hook_files(self._store) if uses_python(receipt) else []
        for tree in self._trees:
            if location := tree.location(receipt):
                files.append(location.path)
                if compiler := location.level.compiler:
                    files.append(self._store.folder_of(compiler) / RECEIPT)
                # Which module is the default depends on other packages too.
                if tree.default_rank(receipt.spec) is not None:
                    return None
        return files if all(map(os.path.exists, files)) else None


def _entries_from(data: Mapping[str, Any]) -> dict[str, tuple[str, dict[str, str]]]:
    return {key: (digest, {**files}) for key, (digest, files) in data.items()}
