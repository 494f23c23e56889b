"""Reads the entries of a binary cache, and decides which of them can be used."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.disk_cache import CacheEntry
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.units import counted
from hpcpkg.buildcache.backends import Backend
from hpcpkg.buildcache.entry import MAX_NAME_LENGTH, Entry, Signed, content_id
from hpcpkg.buildcache.errors import Refused, cache_failure, one_line
from hpcpkg.config.values import Mirror
from hpcpkg.store import Store
from hpcpkg.store.needs import needed_hashes

_READERS = 8


class Binary(NamedTuple):
    """A package that can be pulled. Plain data, so a step can carry it to another process."""

    mirror: Mirror
    signed: Signed


class Listing(NamedTuple):
    """One entry of a cache, valid or not."""

    mirror: Mirror
    package: str
    hash: str
    signed: Signed | None  # set if its signature is valid, even from an untrusted key
    refusal: str = ""  # why it is not to be used

    def checked_for(self, store: Store) -> Listing:
        """This listing, with a refusal if the package would not work in ``store``."""
        if self.refusal or not self.signed:
            return self
        return self._replace(refusal=why_unusable(self.signed.entry, store))

    @property
    def binary(self) -> Binary:
        """The package to pull. Raises ``Refused`` if it is not usable."""
        if self.refusal or not self.signed:
            raise Refused(self.refusal)
        return Binary(self.mirror, self.signed)


class Cache:
    """One binary cache. Its names are listed at once, and each entry is read on first use.

    ``local_copies`` is a folder of the user's that keeps the entries with valid signatures.
    """

    def __init__(
        self, mirror: Mirror, backend: Backend, trusted: Collection[str], local_copies: Path
    ) -> None:
        self.mirror, self._backend, self._trusted = mirror, backend, trusted
        self._local_copies = local_copies
        self._loaded: dict[str, Listing] = {}
        try:
            # Each name is PACKAGE-HASH-CONTENT_ID.
            self._names = {name: name.rsplit("-", 2) for name in backend.names()}
        except (HpcpkgError, OSError) as error:
            raise cache_failure(f"the binary cache {mirror.name} cannot be read", error) from None

    def listings(self, package: str = "", node_hash: str = "") -> list[Listing]:
        """The entries of ``package`` whose hashes begin with ``node_hash``, the latest first."""
        return self._listings(
            name
            for name, (its_package, its_hash, _) in self._names.items()
            if package[:MAX_NAME_LENGTH] in ("", its_package) and its_hash.startswith(node_hash)
        )

    def dependents(self, package: str) -> dict[str, Iterator[Listing]]:
        """For each hash of ``package``, the entries that need it at run time."""
        return {
            node_hash: (listing for name in names for listing in self._listings([name]))
            for node_hash, names in self._dependents.get(package, {}).items()
        }

    @cached_property
    def _dependents(self) -> dict[str, dict[str, list[str]]]:
        """Entry names by the package and hash that they need, cached to save reading graphs."""
        url_id = content_id(os.fsencode(self.mirror.url))  # the URL may hold a password
        summary = CacheEntry(self._local_copies, ["needs", url_id])
        needs: dict[str, list[list[str]]] = summary.get(dict) or {}
        new = [name for name in self._names if name not in needs]
        self._listings(new)
        for name in new:
            if signed := self._loaded[name].signed:
                graph = signed.entry.graph
                needs[name] = sorted([graph.nodes[h].name, h] for h in needed_hashes(graph))
        if any(name in needs for name in new):
            summary.put(needs)
        dependents: dict[str, dict[str, list[str]]] = {}
        for name in self._names:
            for package, node_hash in needs.get(name, ()):
                dependents.setdefault(package, {}).setdefault(node_hash, []).append(name)
        return dependents

    def _listings(self, names: Iterable[str]) -> list[Listing]:
        wanted = list(names)
        for name in (name for name in wanted if name not in self._loaded):
            if signed := self._read_local_copy(name):
                self._loaded[name] = self._listing(name, signed)
        if new := [name for name in wanted if name not in self._loaded]:
            with ThreadPoolExecutor(_READERS) as pool:
                self._loaded.update(zip(new, pool.map(self._fetch, new)))
        found = (self._loaded[name] for name in wanted)
        return sorted(found, key=lambda each: -each.signed.entry.pushed_at if each.signed else 0)

    def _fetch(self, name: str) -> Listing:
        package, node_hash, _ = self._names[name]
        try:
            return self._listing(name, self._verify(self._backend.read_entry(name), name))
        except Refused as error:
            refusal = one_line(error)
        except (HpcpkgError, OSError) as error:
            refusal = one_line(cache_failure("its entry cannot be read", error))
        return Listing(self.mirror, package, node_hash, None, refusal)

    def _listing(self, name: str, signed: Signed) -> Listing:
        package, node_hash, _ = self._names[name]
        listing = Listing(self.mirror, package, node_hash, signed)
        if signed.key.fingerprint in self._trusted:
            return listing
        refusal = f"it is signed by {signed.key.label}, a key that is not trusted"
        return listing._replace(refusal=f"{refusal} (`hpcpkg key trust`)")

    def _read_local_copy(self, name: str) -> Signed | None:
        with suppress(OSError, Refused):
            content = (self._local_copies / name).read_bytes()
            if content_id(content) == self._names[name][2]:
                return Signed.decode(content, verified=True)
        return None

    def _verify(self, content: bytes, name: str) -> Signed:
        signed = Signed.decode(content)
        node = signed.entry.node
        if [node.name[:MAX_NAME_LENGTH], node.hash, content_id(content)] != self._names[name]:
            raise Refused("its entry was altered, or is that of another package")
        with suppress(OSError):
            write_atomically(self._local_copies / name, content)
        return signed


def spare_bytes(entry: Entry, store: Store) -> dict[str, tuple[int, str]]:
    """For each compiled-in prefix: the bytes to spare in ``store``, and the limiting file."""
    return {
        node.label: (room - len(os.fsencode(store.prefix_for(node))), file)
        for node_hash, (room, file) in entry.compiled_in.items()
        for node in [entry.graph.nodes[node_hash]]
    }


def why_unusable(entry: Entry, store: Store) -> str:
    """Why the package would not work in ``store``; empty if it would."""
    for label, (spare, file) in spare_bytes(entry, store).items():
        if spare < 0:
            return (
                f"it cannot be relocated: {file} has the prefix of {label} compiled in, and"
                f" the one here is {counted(-spare, 'byte')} too long"
                " (build it with config:install_tree:padded_length, or pull into a shorter root)"
            )
    for folder in entry.external_folders:
        if not os.path.isdir(folder):
            return f"it finds libraries in {folder}, which this machine lacks"
    return ""
