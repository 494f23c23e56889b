"""A cache's signed record of one package, with all that solving and planning need."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from hpcpkg.base.errors import FormatError
from hpcpkg.base.records import DamagedRecord, decode_record
from hpcpkg.buildcache.errors import Refused
from hpcpkg.buildcache.relocation import hash_of_prefix
from hpcpkg.buildcache.signatures import PublicKey, SigningKey, verify
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import HASH_LENGTH, Node

ENTRY_FORMAT = 1
WITH_OWNERS_FORMAT = 2  # of the signed record, if it has `owners`
_HASH = rf"[a-z2-7]{{{HASH_LENGTH}}}"
_WORD = r"[A-Za-z0-9][\w.-]*"
_ID_LENGTH = 16
MAX_NAME_LENGTH = 64  # of a package, in the name of an entry
# Short enough for a registry's tag. It ends in a digest of the content, so nothing is ever
# overwritten, and a copy of an entry is never stale.
ENTRY_NAME = re.compile(rf"({_WORD})-({_HASH})-([0-9a-f]{{{_ID_LENGTH}}})", re.ASCII)
_PREFIX = re.compile(f"{_WORD}/{_WORD}/{_HASH}")


class CompiledIn(NamedTuple):
    """A prefix whose path is part of a binary file, where it cannot grow."""

    room: int  # in bytes
    file: str  # the file with the least room


class Entry(NamedTuple):
    """The description of a package that its pusher signs."""

    graph: Graph  # with the package as its one root
    archive: str  # its sha256
    size: int
    prefixes: tuple[str, ...]  # where the nodes were, and their short links
    compiled_in: Mapping[str, CompiledIn] = {}  # by hash
    external_folders: tuple[str, ...] = ()  # of externals, where its binaries look for libraries
    pushed_at: float = 0.0
    owners: Mapping[str, str] = {}  # the hash of each of `prefixes` that does not show it

    @property
    def node(self) -> Node:
        """The package itself."""
        return self.graph.root_nodes[0]

    def signed_by(self, key: SigningKey) -> Signed:
        """Sign this entry with ``key``."""
        fields = {**self._asdict(), "graph": self.graph.to_json()}
        if not self.owners:
            del fields["owners"]
        number = WITH_OWNERS_FORMAT if self.owners else ENTRY_FORMAT
        record = json.dumps({"format": number, **fields}, separators=(",", ":"))
        return Signed(self, key.public, record, key.sign(record.encode()))


class Build(NamedTuple):
    """The part of an entry that a solve needs."""

    name: str  # the entry's
    graph: Graph
    compiled_in: Mapping[str, CompiledIn]
    external_folders: tuple[str, ...]
    pushed_at: float

    @classmethod
    def of(cls, name: str, entry: Entry) -> Build:
        """The build that the entry ``name`` describes."""
        return cls(name, entry.graph, entry.compiled_in, entry.external_folders, entry.pushed_at)

    @property
    def node(self) -> Node:
        """The package itself."""
        return self.graph.nodes[self.graph.roots[0]]


class Signed(NamedTuple):
    """An entry, its signature, and the key that it names as its signer."""

    entry: Entry
    key: PublicKey
    record: str  # the text that was signed
    signature: str

    def encode(self) -> bytes:
        """The content of the entry's file."""
        fields = {"key": str(self.key), "signature": self.signature, "record": self.record}
        return json.dumps({"format": ENTRY_FORMAT, **fields}, indent=1).encode() + b"\n"

    @property
    def name(self) -> str:
        """The entry's name in a cache."""
        node = self.entry.node
        return f"{node.name[:MAX_NAME_LENGTH]}-{node.hash}-{content_id(self.encode())}"

    def verify(self) -> None:
        """Raise ``Refused`` unless the signature is valid."""
        verify(self.record.encode(), self.signature, self.key)

    @classmethod
    def decode(cls, content: bytes, *, verified: bool = False) -> Signed:
        """The inverse of ``encode``. The signature is verified first, unless ``verified``."""
        try:
            with decode_record(content, "its entry", ENTRY_FORMAT) as data:
                key, record = PublicKey.parse(data.get("key") or ""), data["record"]
                if not (key and data.get("signature")):
                    raise Refused("it is not signed")
                if not verified:
                    verify(record.encode(), data["signature"], key)
            with decode_record(record, "its entry", WITH_OWNERS_FORMAT) as fields:
                return cls(_parse_entry(fields), key, record, data["signature"])
        except DamagedRecord:
            raise Refused("its entry is damaged or cut short") from None
        except FormatError as error:
            raise Refused(error.cause, hint=error.hint) from None


def content_id(content: bytes) -> str:
    """A short digest of an entry's content, which ends its name."""
    return hashlib.sha256(content).hexdigest()[:_ID_LENGTH]


def id_in(name: str) -> str:
    """The ``content_id`` in the name of an entry."""
    return name[-_ID_LENGTH:]


def check_paths(node: Node) -> None:
    """Raise ``Refused`` unless a node's name, version and hash are safe as parts of a path."""
    if not _PREFIX.fullmatch(f"{node.name}/{node.version}/{node.hash}"):
        raise Refused(f"{node.label!r} would be installed outside the store")


def _parse_entry(data: Any) -> Entry:
    entry = Entry(
        graph=Graph.from_json(data["graph"], "its graph"),
        archive=data["archive"],
        size=int(data["size"]),
        prefixes=tuple(data["prefixes"]),
        compiled_in={h: CompiledIn(int(n), str(f)) for h, (n, f) in data["compiled_in"].items()},
        external_folders=tuple(map(str, data["external_folders"])),
        pushed_at=float(data["pushed_at"]),
        owners={str(path): str(key) for path, key in data.get("owners", {}).items()},
    )
    for node in entry.graph.nodes.values():
        check_paths(node)
    owners = (hash_of_prefix(prefix, entry.graph.nodes, entry.owners) for prefix in entry.prefixes)
    mentioned = {entry.node.hash, *entry.compiled_in, *owners}
    if not (re.fullmatch("[0-9a-f]{64}", entry.archive) and mentioned <= set(entry.graph.nodes)):
        raise ValueError("its fields are inconsistent")
    return entry
