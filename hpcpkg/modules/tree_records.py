"""Records in the store the module trees that an environment's own settings name.

An uninstall outside that environment, or after it is gone, finds the files there by these records.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.disk_cache import digest_of
from hpcpkg.base.errors import FormatError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.records import read_record, texts
from hpcpkg.config.modules.sets import KINDS, ModuleSet, Scheme
from hpcpkg.modules.tree import ModuleTree
from hpcpkg.store import Store
from hpcpkg.workspace import Workspace

RECORD_FORMAT = 1


class TreeRecord(NamedTuple):
    """A tree that an environment has written to."""

    environment: str  # its folder
    module_set: str
    kind: str
    root: str

    def open(self, workspace: Workspace) -> ModuleTree:
        """The tree, which knows its files but not how they were named."""
        roots, schemes = {self.kind: Path(self.root)}, {self.kind: Scheme()}
        return ModuleTree(workspace, self.kind, ModuleSet(self.module_set, roots, (), schemes))


def record_tree(tree: ModuleTree) -> None:
    """Record ``tree`` if the active environment has a say in it, and the store can be written."""
    environment = tree.workspace.environment
    if not environment:
        return
    is_inside = tree.root.is_relative_to(environment.folder)
    if is_inside or environment.manifest.get("modules").value is not None:
        record = TreeRecord(
            str(environment.folder), tree.module_set.name, tree.kind, str(tree.root)
        )
        path = _folder(tree.store) / f"{digest_of(tuple(record))}.json"
        if not path.exists():
            with suppress(OSError), tree.store.sharing():
                write_atomically(path, json.dumps({"format": RECORD_FORMAT, **record._asdict()}))


def recorded_trees(store: Store) -> Iterator[TreeRecord]:
    """The records that can be read. A lost one only leaves files to a later ``refresh``."""
    for path in sorted(_folder(store).glob("[!.]*.json")):
        with suppress(OSError, FormatError), read_record(path, RECORD_FORMAT) as data:
            record = TreeRecord(*texts([data[name] for name in TreeRecord._fields]))
            if record.kind in KINDS and os.path.isabs(record.root):
                yield record


def _folder(store: Store) -> Path:
    return store.root / METADATA_DIR / "module-trees"
