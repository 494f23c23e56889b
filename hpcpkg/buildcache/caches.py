"""Reads the entries of a binary cache, and says which of them can be used."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.buildcache.entry import ENTRY_NAME, LONGEST_NAME, Entry, Signed, content_id
from hpcpkg.buildcache.errors import CacheFailed, Refused
from hpcpkg.buildcache.places import Place
from hpcpkg.config.values import Mirror
from hpcpkg.store import Store
from hpcpkg.store.needs import needed_hashes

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

    def for_store(self, store: Store) -> Listing:
        """This listing, refused also if the package would not work in ``store``."""
        if self.refusal or not self.signed:
            return self
        return self._replace(refusal=obstacle(self.signed.entry, store))

    @property
    def binary(self) -> Binary:
        """The package, if nothing speaks against it."""
        if self.refusal or not self.signed:
            raise Refused(self.refusal)
        return Binary(self.mirror, self.signed)


class Cache:
    """One mirror. It is listed at once, and an entry is read when it is first asked for.

    ``memory`` is a folder of the user's, which keeps the entries whose signatures were good.
    """

    def __init__(
        self, mirror: Mirror, place: Place, trusted: Collection[str], memory: Path
    ) -> None:
        self.mirror, self._place, self._trusted, self._memory = mirror, place, trusted, memory
        self._read: dict[str, Listing] = {}
        try:
            self._names = {name: _parts(name) for name in place.names()}
        except (HpcpkgError, OSError) as error:
            raise failure(f"the binary cache {mirror.name} cannot be read", error) from None

    def listings(self, package: str = "", node_hash: str = "") -> list[Listing]:
        """The entries of ``package`` whose hashes begin with ``node_hash``, the latest first."""
        return self._listings(
            name
            for name, (its_package, its_hash, _) in self._names.items()
            if package[:LONGEST_NAME] in ("", its_package) and its_hash.startswith(node_hash)
        )

    def needed(self, package: str) -> dict[str, Iterator[Listing]]:
        """For each hash of ``package`` that entries need in order to run, those entries."""
        return {
            node_hash: (listing for name in names for listing in self._listings([name]))
            for node_hash, names in self._needers.get(package, {}).items()
        }

    @cached_property
    def _needers(self) -> dict[str, dict[str, list[str]]]:
        """Entries by the package and hash that they need. A summary spares a solve their graphs."""
        path = self._memory / f"needs-1-{content_id(os.fsencode(self.mirror.url))}.json"
        needs: dict[str, list[list[str]]] = {}
        with suppress(OSError, ValueError):
            needs = json.loads(path.read_bytes())
        new = [name for name in self._names if name not in needs]
        self._listings(new)
        for name in new:
            if signed := self._read[name].signed:
                graph = signed.entry.graph
                needs[name] = sorted([graph.nodes[h].name, h] for h in needed_hashes(graph))
        if any(name in needs for name in new):
            with suppress(OSError):
                write_atomically(path, json.dumps(needs))
        needers: dict[str, dict[str, list[str]]] = {}
        for name in self._names:
            for package, node_hash in needs.get(name, ()):
                needers.setdefault(package, {}).setdefault(node_hash, []).append(name)
        return needers

    def _listings(self, names: Iterable[str]) -> list[Listing]:
        wanted = list(names)
        for name in (name for name in wanted if name not in self._read):
            if signed := self._remembered(name):
                self._read[name] = self._listing(name, signed)
        if new := [name for name in wanted if name not in self._read]:
            with ThreadPoolExecutor(_READERS) as pool:
                self._read.update(zip(new, pool.map(self._fetch, new)))
        found = (self._read[name] for name in wanted)
        return sorted(found, key=lambda each: -each.signed.entry.pushed_at if each.signed else 0)

    def _fetch(self, name: str) -> Listing:
        try:
            return self._listing(name, self._proven(self._place.read_entry(name), name))
        except Refused as error:
            refusal = in_a_line(error)
        except (HpcpkgError, OSError) as error:
            refusal = in_a_line(failure("its entry cannot be read", error))
        return Listing(self.mirror, *self._names[name][:2], None, refusal)

    def _listing(self, name: str, signed: Signed) -> Listing:
        listing = Listing(self.mirror, *self._names[name][:2], signed)
        if signed.key.fingerprint in self._trusted:
            return listing
        refusal = f"it is signed by {signed.key.label}, a key that is not trusted"
        return listing._replace(refusal=f"{refusal} (`hpcpkg key trust`)")

    def _remembered(self, name: str) -> Signed | None:
        with suppress(OSError, Refused):
            content = (self._memory / name).read_bytes()
            if content_id(content) == self._names[name][2]:
                return Signed.decode(content, proven=True)
        return None

    def _proven(self, content: bytes, name: str) -> Signed:
        signed = Signed.decode(content)
        node = signed.entry.node
        if (node.name[:LONGEST_NAME], node.hash, content_id(content)) != self._names[name]:
            raise Refused("its entry was altered, or is that of another package")
        with suppress(OSError):
            write_atomically(self._memory / name, content)
        return signed


def _parts(name: str) -> tuple[str, str, str]:
    found = ENTRY_NAME.fullmatch(name)
    assert found, "places list only the names of entries"
    return found[1], found[2], found[3]


def in_a_line(error: HpcpkgError) -> str:
    """An error's cause and hint, for a warning."""
    return f"{error.cause}; {error.hint}" if error.hint else error.cause


def failure(what: str, error: HpcpkgError | OSError) -> CacheFailed:
    """``error``, with what it kept from happening."""
    if isinstance(error, HpcpkgError):
        return CacheFailed(f"{what}: {error.cause}", details=error.details, hint=error.hint)
    return CacheFailed(": ".join(str(p) for p in (what, error.filename, error.strerror) if p))


def spare_room(entry: Entry, store: Store) -> dict[str, tuple[int, str]]:
    """For each package whose prefix is compiled in: the bytes to spare in ``store``, and where."""
    return {
        node.label: (room - len(os.fsencode(store.prefix_for(node))), file)
        for node_hash, (room, file) in entry.compiled_in.items()
        for node in [entry.graph.nodes[node_hash]]
    }


def obstacle(entry: Entry, store: Store) -> str:
    """Why the package would not work in ``store``; empty if it would."""
    for label, (spare, file) in spare_room(entry, store).items():
        if spare < 0:
            return (
                f"it cannot be relocated: {file} has the prefix of {label} compiled in, and"
                f" the one here is {-spare} byte{'s' * (spare != -1)} too long"
                " (build it with config:install_tree:padded_length, or pull into a shorter root)"
            )
    for folder in entry.external_folders:
        if not os.path.isdir(folder):
            return f"it finds libraries in {folder}, which this machine lacks"
    return ""
