"""A cache's signed record of one package: all that solving and planning need to know of it."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from hpcpkg.base.documents import parse_json
from hpcpkg.base.errors import FormatError, check_format
from hpcpkg.buildcache.errors import Refused
from hpcpkg.buildcache.signatures import PublicKey, SigningKey, verify
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import HASH_LENGTH, Node

ENTRY_FORMAT = 1
_HASH = rf"[a-z2-7]{{{HASH_LENGTH}}}"
_WORD = r"[A-Za-z0-9][\w.-]*"
_ID_LENGTH = 16
LONGEST_NAME = 64  # of a package, in the name of an entry
# Short enough for a registry's tag. It ends in a digest of the content, so nothing is ever
# overwritten, and a copy of an entry is never stale.
ENTRY_NAME = re.compile(rf"({_WORD})-({_HASH})-([0-9a-f]{{{_ID_LENGTH}}})", re.ASCII)


class CompiledIn(NamedTuple):
    """A prefix whose path is part of a binary file, where it cannot grow."""

    room: int  # in bytes
    file: str  # the file that has the least


class Entry(NamedTuple):
    """What a pusher signs."""

    graph: Graph  # with the package as its one root
    archive: str  # its sha256
    size: int
    prefixes: tuple[str, ...]  # where the nodes were; each ends in its node's hash
    compiled_in: Mapping[str, CompiledIn] = {}  # by hash
    external_folders: tuple[str, ...] = ()  # of externals, where its binaries look for libraries
    pushed_at: float = 0.0

    @property
    def node(self) -> Node:
        """The package itself."""
        return self.graph.root_nodes[0]

    def signed_by(self, key: SigningKey) -> Signed:
        """This entry as a cache holds it."""
        fields = {**self._asdict(), "graph": self.graph.to_json()}
        record = json.dumps({"format": ENTRY_FORMAT, **fields}, separators=(",", ":"))
        return Signed(self, key.public, record, key.sign(record.encode()))


class Signed(NamedTuple):
    """An entry, with the key that is said to have signed it."""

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
        """What a cache calls the entry."""
        node = self.entry.node
        return f"{node.name[:LONGEST_NAME]}-{node.hash}-{content_id(self.encode())}"

    def verify(self) -> None:
        """Refuse the entry unless its key signed it."""
        verify(self.record.encode(), self.signature, self.key)

    @classmethod
    def decode(cls, content: bytes, *, proven: bool = False) -> Signed:
        """The inverse of ``encode``. The signature is checked first, unless that was done."""
        try:
            data = parse_json(content, "its entry")
            check_format("its entry", data["format"], ENTRY_FORMAT)
            key, record = PublicKey.parse(data.get("key") or ""), data["record"]
            if not (key and data.get("signature")):
                raise Refused("it is not signed")
            if not proven:
                verify(record.encode(), data["signature"], key)
            return cls(_entry(parse_json(record, "its entry")), key, record, data["signature"])
        except FormatError as error:
            raise Refused(error.cause, hint=error.hint) from None
        except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError):
            raise Refused("its entry is damaged or cut short") from None


def content_id(content: bytes) -> str:
    """The last part of an entry's name."""
    return hashlib.sha256(content).hexdigest()[:_ID_LENGTH]


def _entry(data: Any) -> Entry:
    check_format("its entry", data["format"], ENTRY_FORMAT)
    entry = Entry(
        graph=Graph.from_json(data["graph"], "its graph"),
        archive=data["archive"],
        size=int(data["size"]),
        prefixes=tuple(data["prefixes"]),
        compiled_in={h: CompiledIn(int(n), str(f)) for h, (n, f) in data["compiled_in"].items()},
        external_folders=tuple(map(str, data["external_folders"])),
        pushed_at=float(data["pushed_at"]),
    )
    # These become parts of paths.
    for node in entry.graph.nodes.values():
        if not re.fullmatch(f"{_WORD}/{_WORD}/{_HASH}", f"{node.name}/{node.version}/{node.hash}"):
            raise Refused(f"{node.label!r} would be installed outside the store")
    mentioned = {entry.node.hash, *entry.compiled_in, *(p[-HASH_LENGTH:] for p in entry.prefixes)}
    if not (re.fullmatch("[0-9a-f]{64}", entry.archive) and mentioned <= set(entry.graph.nodes)):
        raise ValueError("it is at odds with itself")
    return entry
