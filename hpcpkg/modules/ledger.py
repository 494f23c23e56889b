"""Remembers which module files are up to date, so that an install need not compute them again.

A module's text depends on the receipts of all that its package links or runs. The ledger has a
digest of those, of their explicit marks and of the settings. It has the stamps of the files that
were written from them, and of the others that were read: templates, recipes and other modules.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hpcpkg import __version__
from hpcpkg.base.disk_cache import CacheEntry, digest_of, stamp, stamps
from hpcpkg.config.modules.sets import COMPILER
from hpcpkg.model import template
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.receipt import Receipt
from hpcpkg.modules.contents import uses_python
from hpcpkg.modules.refresh import warn_of_failures
from hpcpkg.modules.tree import ModuleTree
from hpcpkg.modules.writing import ModuleWriter, NameClash
from hpcpkg.shell import loading
from hpcpkg.store.home import RECEIPT
from hpcpkg.store.python_hook import hook_files
from hpcpkg.workspace import Workspace

_CACHE_FORMAT = 1
_KEPT_PACKAGES = 20_000


class ModuleLedger:
    """Writes the files in ``trees`` that are missing or outdated. It is a cache, kept by ``save``.

    Without ``reports_clashes``, a name that is taken is left for a later update to settle.
    """

    def __init__(
        self, workspace: Workspace, trees: Sequence[ModuleTree], reports_clashes: bool = True
    ) -> None:
        self._workspace, self._store = workspace, workspace.store
        self._trees, self._writers = trees, [ModuleWriter(tree) for tree in trees]
        self._reports_clashes = reports_clashes
        self._marks = next((tree.explicit for tree in trees if tree.minds_implicits), ())
        roots = [str(tree.root) for tree in trees]
        self._file = CacheEntry(
            workspace.cache_dir / "modules", [_CACHE_FORMAT, str(self._store.root), roots]
        )
        # By a package's hash: the digest, and the stamp of each file.
        self._entries: dict[str, tuple[str, dict[str, str]]] = self._file.get(_entries_from) or {}
        self._is_changed = False
        self._digests: dict[str, str] = {}  # by hash, of what loading a package does
        code = sorted(Path(__file__).parent.glob("*.py"))
        code += [Path(loading.__file__), Path(template.__file__)]
        settings = [(t.kind, t.module_set, t.store_id, t.view_prefixes) for t in trees]
        folders = (workspace.config.template_dirs, workspace.config.section("repos").plain())
        self._settings = digest_of((__version__, stamps(code, exact=True), settings, folders))

    def update(self, receipt: Receipt) -> None:
        """Write a package's modules, unless they are as it last left them, from the same inputs."""
        node, digest = receipt.node, self._inputs(receipt)
        last_digest, files = self._entries.get(node.hash, ("", {}))
        if digest == last_digest and all(stamp(p, exact=True) == old for p, old in files.items()):
            return
        self._entries.pop(node.hash, None)
        for tree in self._trees:
            tree.consulted.clear()
        with self._store.snapshot():
            failures = list(filter(None, (writer.write(receipt) for writer in self._writers)))
        shown = (e for e in failures if self._reports_clashes or not isinstance(e, NameClash))
        warn_of_failures(self._workspace, receipt, shown)
        if not failures and (paths := self._files(receipt)) is not None:
            self._entries[node.hash] = digest, stamps(paths, exact=True)
            self._is_changed = True

    def save(self) -> None:
        """Keep the ledger for later installs."""
        if self._is_changed:
            self._file.put(dict(list(self._entries.items())[-_KEPT_PACKAGES:]))
            self._is_changed = False

    def _inputs(self, receipt: Receipt) -> str:
        access = self._store.permissions.of(receipt.node)
        is_superseded = self._workspace.is_superseded(receipt.node)
        return digest_of((self._settings, access, is_superseded, self._closure_digest(receipt)))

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
                    node in self._marks,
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
                if compiler := location.level.get(COMPILER):
                    files.append(self._store.folder_of(compiler) / RECEIPT)
                # Which module is the default depends on other packages too.
                if tree.default_rank(receipt.spec) is not None:
                    return None
        consulted = (tree.consulted | tree.templates.consulted for tree in self._trees)
        return [*files, *set[Path]().union(*consulted)] if all(map(os.path.exists, files)) else None


def _entries_from(data: Mapping[str, Any]) -> dict[str, tuple[str, dict[str, str]]]:
    return {key: (digest, {**files}) for key, (digest, files) in data.items()}
