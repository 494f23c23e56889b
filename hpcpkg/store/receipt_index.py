"""A cache of a store's receipts that holds each node once.

Each receipt has its package's whole graph, so the receipts of a deep graph grow with its square.
The index has one copy of each node, and for each receipt its other fields and its file's stamp.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from hpcpkg.base.disk_cache import CacheEntry, Compressed
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.store.receipts import RECEIPT_FORMAT, decode_receipt, receipt_fields, receipt_from

_CACHE_FORMAT = 1


class ReceiptIndex:
    """The index of the store at ``root``, kept in ``folder``. Entries are decoded on first use."""

    def __init__(self, folder: Path, root: Path) -> None:
        key = [_CACHE_FORMAT, RECEIPT_FORMAT, Node._fields, Receipt._fields, str(root)]
        self._file = CacheEntry(folder, key, codec=Compressed(json))
        stored = self._file.get() or {"nodes": {}, "receipts": {}}
        self._nodes = _NodePool(stored["nodes"])
        # By path: the stamp, the hash, and as JSON the fields and the nodes unlike the pool's.
        self._receipts: dict[str, list[str]] = stored["receipts"]
        self._is_changed = False

    def get(self, path: str, stamp: str) -> Receipt | None:
        """The receipt at ``path``, if it was added when its file had ``stamp``."""
        entry = self._receipts.get(path)
        if entry is None or entry[0] != stamp:
            return None
        fields, unlike = json.loads(entry[2])
        own = {node.hash: node for node in map(Node.from_json, unlike)}
        return receipt_from(fields, Graph((entry[1],), _Closure(entry[1], own, self._nodes)))

    def add(self, path: str, stamp: str, content: bytes, node_hash: str) -> Receipt:
        """Decode and check the ``content`` of a receipt's file, and keep the result."""
        receipt = decode_receipt(content, Path(path), node_hash, self._nodes.decode)
        # Nodes of one hash can differ in the fields that it does not cover.
        unlike = {key: n for key, n in receipt.graph.nodes.items() if n is not self._nodes[key]}
        text = json.dumps([receipt_fields(receipt), [node.to_json() for node in unlike.values()]])
        self._receipts[path] = [stamp, node_hash, text]
        self._is_changed = True
        return receipt._replace(graph=Graph((node_hash,), _Closure(node_hash, unlike, self._nodes)))

    def save(self, existing: Collection[str] | None = None) -> None:
        """Write the index if it has changed. Receipts whose paths are not ``existing`` leave it."""
        nodes = self._nodes.texts
        if existing is not None and (gone := self._receipts.keys() - existing):
            self._receipts = {k: entry for k, entry in self._receipts.items() if k not in gone}
            nodes, self._is_changed = {key: nodes[key] for key in self._used_hashes()}, True
        if self._is_changed:
            self._file.put({"nodes": nodes, "receipts": self._receipts})
            self._is_changed = False

    def _used_hashes(self) -> set[str]:
        pending, used = [], set()
        for _, node_hash, text in self._receipts.values():
            unlike = json.loads(text)[1]
            pending += [node_hash, *(e["hash"] for node in unlike for e in node["dependencies"])]
        while pending:
            if (node_hash := pending.pop()) not in used and node_hash in self._nodes.texts:
                used.add(node_hash)
                pending += (edge.hash for edge in self._nodes[node_hash].dependencies)
        return used


class _NodePool(dict[str, Node]):
    """The first node that was seen of each hash. ``texts`` has them all, as JSON."""

    def __init__(self, texts: dict[str, str]) -> None:
        super().__init__()
        self.texts = texts
        self._data: dict[str, Any] = {}

    def __missing__(self, node_hash: str) -> Node:
        self[node_hash] = node = Node.from_json(json.loads(self.texts[node_hash]))
        return node

    def decode(self, data: Mapping[str, Any]) -> Node:
        """As ``Node.from_json``, but the pool's own node if that was made from equal data."""
        node_hash = data["hash"]
        if node_hash not in self.texts:
            self[node_hash] = Node.from_json(data)
            self.texts[node_hash], self._data[node_hash] = json.dumps(data), data
        elif node_hash not in self._data:
            self._data[node_hash] = json.loads(self.texts[node_hash])
        return self[node_hash] if data == self._data[node_hash] else Node.from_json(data)


class _Closure(Mapping[str, Node]):
    """The nodes that ``root`` reaches. Following an edge does not visit the rest of the graph."""

    def __init__(self, root: str, own: Mapping[str, Node], pool: _NodePool) -> None:
        self._root, self._own, self._pool = root, own, pool
        self._visited: dict[str, Node] = {}
        self._reached = {root}
        self._is_whole = False

    def __getitem__(self, node_hash: str) -> Node:
        if node := self._visited.get(node_hash):
            return node
        if node_hash not in self._reached:
            return self._whole()[node_hash]
        self._visited[node_hash] = node = self._own.get(node_hash) or self._pool[node_hash]
        self._reached.update([edge.hash for edge in node.dependencies])
        return node

    def __iter__(self) -> Iterator[str]:
        return iter(self._whole())

    def __len__(self) -> int:
        return len(self._whole())

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._whole(),)

    def _whole(self) -> dict[str, Node]:
        """Every node, in the order of a receipt's file."""
        if not self._is_whole:
            nodes = Graph((self._root,), self).in_order()
            self._visited = {node.hash: node for node in reversed(nodes)}
            self._reached, self._is_whole = set(), True
        return self._visited
