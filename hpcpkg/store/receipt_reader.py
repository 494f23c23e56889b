"""Reads receipts, and decodes none again while its file is unchanged."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hpcpkg.base.limits import LISTING_BYTES
from hpcpkg.base.records import read_bounded
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.receipt import Receipt
from hpcpkg.store.receipts import decode_environment, decode_receipt, read_without_nodes

if TYPE_CHECKING:
    from hpcpkg.store.receipt_index import ReceiptIndex

# A command that reads less than this in receipts is quicker without the index of a large store.
_BYTES_WITHOUT_INDEX = 1 << 16


class ReceiptReader:
    """Reads the receipts of the store at ``root``, and of its upstreams.

    ``cache_dir`` returns the folder for the index. Without it there is no index.
    """

    def __init__(self, root: Path, cache_dir: Callable[[], Path] | None = None) -> None:
        self._root, self._cache_dir = root, cache_dir
        self._index: ReceiptIndex | None = None
        self._known: dict[str, tuple[str, Receipt]] = {}  # by path, with the file's stamp
        self._trusted: dict[str, Receipt] | None = None  # by path, during `snapshot`
        self._bytes_read = 0

    def receipt(self, path: str, node_hash: str) -> Receipt:
        """The receipt of the node ``node_hash`` in the file ``path``."""
        if self._trusted and path in self._trusted:
            return self._trusted[path]
        status = os.stat(path)
        stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        known = self._known.get(path)
        if known is None or known[0] != stamp:
            self._known[path] = known = stamp, self._load(path, node_hash, stamp, status)
        if self._trusted is not None:
            self._trusted[path] = known[1]
        return known[1]

    def environment(self, path: str, node_hash: str) -> tuple[EnvOp, ...]:
        """The ``environment`` of a receipt. Its graph is not read for that."""
        if path in self._known:
            return self.receipt(path, node_hash).environment
        return decode_environment(read_without_nodes(path), path, node_hash)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Look at the file of each receipt only once during the block."""
        outer = self._trusted
        self._trusted = {} if outer is None else outer
        try:
            yield
        finally:
            self._trusted = outer

    def drop_index(self) -> None:
        """Read the files themselves from now on, as a check for damage has to."""
        self._index = self._cache_dir = None
        self._known.clear()

    def save_index(self, existing: Collection[str] | None = None) -> None:
        """Keep what was read for later commands. ``existing`` is every receipt's path, if known."""
        if self._index:
            self._index.save(existing)

    def _load(self, path: str, node_hash: str, stamp: str, status: os.stat_result) -> Receipt:
        if not self._index and self._cache_dir and self._bytes_read > _BYTES_WITHOUT_INDEX:
            from hpcpkg.store.receipt_index import ReceiptIndex

            self._index = ReceiptIndex(self._cache_dir() / "receipts", self._root)
        if self._index and (receipt := self._index.get(path, stamp)):
            return receipt
        content = read_bounded(path, LISTING_BYTES, status)
        self._bytes_read += len(content)
        if self._index:
            return self._index.add(path, stamp, content, node_hash)
        return decode_receipt(content, Path(path), node_hash)
