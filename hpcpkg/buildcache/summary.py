"""A summary: all that a solve needs of the entries that one key signed, under one signature.

The first line is JSON, with a signed record that lists the entries and the parts. The parts follow.
Each package has one, compressed on its own, so a solve decodes only those that it needs. Each node
is stored once, however many graphs it is in.
"""

from __future__ import annotations

import hashlib
import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from hpcpkg.base import limits
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.records import decode_record, parse_json, reading_fields, texts
from hpcpkg.buildcache.entry import Build, CompiledIn, check_paths, id_in
from hpcpkg.buildcache.errors import Refused
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.store.needs import needed_hashes

SUMMARY_FORMAT = 1
_WHAT = "its summary"

Sign = Callable[[bytes], str]
Verify = Callable[[bytes, str], None]  # of a message and its signature; raises ``Refused``
OtherEntries = Mapping[str, Collection[str]]  # ids, by the fingerprint of the key that they name


class _Part(NamedTuple):
    nodes: dict[str, Any]  # by hash, as JSON
    entries: dict[str, dict[str, Any]]  # by hash, and then by name
    needed_by: dict[str, list[list[str]]]  # by hash: the name and hash of each direct dependent


class Summary:
    """A summary whose signature is valid. Any method raises ``Refused`` if it is malformed."""

    def __init__(self, content: bytes, verify: Verify) -> None:
        first, _, body = content.partition(b"\n")
        with _refusing(), decode_record(first, _WHAT, SUMMARY_FORMAT) as data:
            verify(data["record"].encode(), data["signature"])
            with decode_record(data["record"], _WHAT, SUMMARY_FORMAT) as record:
                if hashlib.sha256(body).hexdigest() != record["sha256"]:
                    raise Refused("its summary was altered after it was signed")
                self.ids = frozenset(record["entries"].split())
                self.others: OtherEntries = {k: v.split() for k, v in record["others"].items()}
                self._places = {name: slice(*ends) for name, ends in record["parts"].items()}
        self._body = body
        self._parts: dict[str, _Part] = {}
        self._nodes: dict[str, Node] = {}
        self._closures: dict[str, dict[str, Node]] = {}

    @property
    def packages(self) -> Collection[str]:
        """The names in any of its graphs."""
        return self._places.keys()

    def builds(self, package: str) -> list[Build]:
        """The entries of ``package``."""
        with _refusing():
            hashes = self._part(package).entries
            return [build for each in hashes for build in self._builds(package, each)]

    def needed(self, package: str) -> Collection[str]:
        """The hashes of ``package`` that other nodes need at run time."""
        with _refusing():
            return self._part(package).needed_by.keys()

    def users(self, package: str, node_hash: str) -> Iterator[Build]:
        """The entries that need a node at run time, at any depth, the nearest first."""
        pending, seen = [(package, node_hash)], {node_hash}
        with _refusing():
            for name, each in pending:
                for parent, parent_hash in self._part(name).needed_by.get(each, ()):
                    if parent_hash not in seen:
                        seen.add(parent_hash)
                        pending.append((parent, parent_hash))
                        yield from self._builds(parent, parent_hash)

    def _part(self, package: str) -> _Part:
        if package not in self._parts:
            data = dict.fromkeys(_Part._fields, ())
            if package in self._places:
                data = parse_json(_decompress(self._body[self._places[package]]), _WHAT)
            self._parts[package] = _Part(*(dict(data[field]) for field in _Part._fields))
        return self._parts[package]

    def _builds(self, package: str, node_hash: str) -> Iterator[Build]:
        for name, fields in self._part(package).entries.get(node_hash, {}).items():
            nodes = self._closure(package, node_hash)
            rooms = {h: CompiledIn(int(n), str(f)) for h, (n, f) in fields["compiled_in"].items()}
            if not rooms.keys() <= nodes.keys():
                raise ValueError("its fields are inconsistent")
            folders, pushed_at = tuple(texts(fields["external_folders"])), fields["pushed_at"]
            yield Build(name, Graph((node_hash,), nodes), rooms, folders, float(pushed_at))

    def _node(self, package: str, node_hash: str) -> Node:
        if node_hash not in self._nodes:
            node = Node.from_json(self._part(package).nodes[node_hash])
            if (node.name, node.hash) != (package, node_hash):
                raise ValueError("a node is in the wrong place")
            check_paths(node)
            self._nodes[node_hash] = node
        return self._nodes[node_hash]

    def _closure(self, package: str, node_hash: str) -> dict[str, Node]:
        """A node and all below it, by hash. It is merged from the closures of its dependencies."""
        closures, entered = self._closures, set()
        pending = [self._node(package, node_hash)]
        while pending:
            node = pending[-1]
            if missing := [edge for edge in node.dependencies if edge.hash not in closures]:
                if node.hash in entered:
                    raise ValueError("its graph has a cycle")
                entered.add(node.hash)
                pending += (self._node(edge.name, edge.hash) for edge in missing)
            elif pending.pop().hash not in closures:
                closures[node.hash] = nodes = {node.hash: node}
                for edge in node.dependencies:
                    if edge.hash not in nodes:
                        nodes.update(closures[edge.hash])
        return closures[node_hash]


def encode_summary(builds: Iterable[Build], others: OtherEntries, sign: Sign) -> bytes:
    """The content of the summary of ``builds``. ``others`` are the entries of other keys."""
    ordered = sorted(builds, key=lambda build: (build.pushed_at, build.name))
    nodes: dict[str, Node] = {}
    for build in ordered:
        nodes.update(build.graph.nodes)
    # What a hash leaves out, such as `provides`, is taken from the node's own entry.
    nodes.update((build.node.hash, build.node) for build in ordered)
    parts: dict[str, _Part] = defaultdict(lambda: _Part({}, defaultdict(dict), defaultdict(list)))
    leaves = {key: node._replace(dependencies=()) for key, node in nodes.items()}
    for key, node in nodes.items():
        parts[node.name].nodes[key] = node.to_json()
        direct = {edge.hash: leaves[edge.hash] for edge in node.dependencies}
        for child in sorted(needed_hashes(Graph((key,), {**direct, key: node})) - {key}):
            parts[nodes[child].name].needed_by[child].append([node.name, key])
    for build in ordered:
        fields = {key: getattr(build, key) for key in Build._fields[2:]}
        parts[build.node.name].entries[build.node.hash][build.name] = fields
    encoded = {name: _compact(part._asdict()).encode() for name, part in sorted(parts.items())}
    return pack_summary([id_in(build.name) for build in ordered], others, encoded, sign)


def pack_summary(
    ids: Iterable[str], others: OtherEntries, parts: Mapping[str, bytes], sign: Sign
) -> bytes:
    """The content of a summary with these ``parts``, each of which is JSON."""
    body, places = bytearray(), {}
    for name, part in parts.items():
        start = len(body)
        body += zlib.compress(part, 3)
        places[name] = [start, len(body)]
    fields = {
        "entries": " ".join(ids),
        "others": {key: " ".join(sorted(each)) for key, each in sorted(others.items()) if each},
        "parts": places,
        "sha256": hashlib.sha256(body).hexdigest(),
    }
    record = _compact({"format": SUMMARY_FORMAT, **fields})
    first = {"format": SUMMARY_FORMAT, "signature": sign(record.encode()), "record": record}
    return _compact(first).encode() + b"\n" + body


def _compact(data: Any) -> str:
    return json.dumps(data, separators=(",", ":"))


def _decompress(data: bytes) -> bytes:
    try:
        content = (stream := zlib.decompressobj()).decompress(data, limits.JSON_BYTES)
    except zlib.error as error:
        raise ValueError(error) from None
    if not stream.eof:
        raise ValueError(f"a part is cut short, or over {limits.JSON_BYTES // limits.MIB} MiB")
    return content


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        with reading_fields(_WHAT):
            yield
    except HpcpkgError as error:
        raise Refused(error.cause, hint=error.hint) from None
