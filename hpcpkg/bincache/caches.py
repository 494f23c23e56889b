"""Reads the entries of binary caches, and says which of them can be used."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.report import Reporter
from hpcpkg.bincache.entry import ENTRY_NAME, Entry, Signed, content_id
from hpcpkg.bincache.errors import CacheFailed, Refused
from hpcpkg.bincache.places import Place, open_place
from hpcpkg.config.values import Mirror
from hpcpkg.fetch.errors import FetchError
from hpcpkg.store import Store

_READERS = 8


class Binary(NamedTuple):
    """A package that can be pulled. Plain data, so a step can carry it to another process."""

    mirror: Mirror
    signed: Signed


class Listing(NamedTuple):
    """One entry of a cache, sound or not."""

    mirror: Mirror
    package: str
    hash: str
    signed: Signed | None  # if its signature is good, whoever's it is
    refusal: str = ""  # why it is not to be used

    @property
    def binary(self) -> Binary:
        """The package, if nothing speaks against it."""
        if self.refusal or not self.signed:
            raise Refused(self.refusal)
        return Binary(self.mirror, self.signed)


class Caches:
    """Some mirrors, read once. ``memory`` keeps the entries whose signatures have been checked."""

    def __init__(
        self,
        mirrors: Sequence[Mirror],
        trusted: Collection[str],
        memory: Path,
        environ: Mapping[str, str],
        timeout: float,
        reporter: Reporter,
    ) -> None:
        self.mirrors = tuple(mirrors)
        self._trusted, self._memory, self._reporter = trusted, memory, reporter
        self._open = partial(open_place, environ=environ, timeout=timeout)

    @cached_property
    def listings(self) -> list[Listing]:
        """The entries of every mirror that can be read; the others earn a warning."""
        found: list[Listing] = []
        for mirror in self.mirrors:
            try:
                found += self.read(mirror)
            except HpcpkgError as error:
                self._reporter.warn("; ".join(filter(None, (error.cause, error.hint))))
        return found

    def read(self, mirror: Mirror, hashes: Collection[str] | None = None) -> list[Listing]:
        """The entries of one mirror, the latest push first; only those of ``hashes``, if given."""
        try:
            place = self._open(mirror)
            names = [n for n in place.names() if hashes is None or _parts(n)[1] in hashes]
            with ThreadPoolExecutor(_READERS) as pool:
                found = list(pool.map(partial(self._listing, mirror, place), names))
        except (HpcpkgError, OSError) as error:
            raise failure(f"the binary cache {mirror.name} cannot be read", error) from None
        return sorted(found, key=lambda each: -each.signed.entry.pushed_at if each.signed else 0)

    def _listing(self, mirror: Mirror, place: Place, name: str) -> Listing:
        listing = Listing(mirror, *_parts(name)[:2], None)
        try:
            signed = self._remembered(name) or self._proven(place.read_entry(name), name)
        except Refused as error:
            return listing._replace(refusal="; ".join(filter(None, (error.cause, error.hint))))
        except (FetchError, CacheFailed, OSError) as error:
            return listing._replace(refusal=failure("its entry cannot be read", error).cause)
        if signed.key.fingerprint in self._trusted:
            return listing._replace(signed=signed)
        refusal = (
            f"it is signed by {signed.key.label}, a key that is not trusted (`hpcpkg key trust`)"
        )
        return listing._replace(signed=signed, refusal=refusal)

    def _remembered(self, name: str) -> Signed | None:
        with suppress(OSError, Refused):
            content = (self._memory / name).read_bytes()
            if content_id(content) == _parts(name)[2]:
                return Signed.decode(content, proven=True)
        return None

    def _proven(self, content: bytes, name: str) -> Signed:
        signed = Signed.decode(content)
        if (signed.entry.node.hash, content_id(content)) != _parts(name)[1:]:
            raise Refused("its entry was altered, or is that of another package")
        with suppress(OSError):
            write_atomically(self._memory / name, content)
        return signed


def _parts(name: str) -> tuple[str, str, str]:
    found = ENTRY_NAME.fullmatch(name)
    assert found, "places list only the names of entries"
    return found[1], found[2], found[3]


def failure(what: str, error: HpcpkgError | OSError) -> CacheFailed:
    """``error``, with what it kept from happening."""
    if isinstance(error, HpcpkgError):
        return CacheFailed(f"{what}: {error.cause}", details=error.details, hint=error.hint)
    return CacheFailed(": ".join(str(p) for p in (what, error.filename, error.strerror) if p))


def obstacle(entry: Entry, store: Store) -> str:
    """Why the package would not work in ``store``; empty if it would."""
    for node_hash, (room, file) in entry.compiled_in.items():
        node = entry.graph.nodes[node_hash]
        if (excess := len(os.fsencode(store.prefix_for(node))) - room) > 0:
            return (
                f"it cannot be relocated: {file} has the prefix of {node.name} compiled in, and"
                f" the one here is {excess} byte{'s' * (excess != 1)} too long"
                " (build it with config:install_tree:padded_length, or pull into a shorter root)"
            )
    for folder in entry.external_folders:
        if not os.path.isdir(folder):
            return f"it finds libraries in {folder}, which this machine lacks"
    return ""
