"""Reads the entries of a binary cache, and decides which of them can be used."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from hpcpkg.base.disk_cache import CacheEntry
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.units import counted
from hpcpkg.buildcache.backends import Backend
from hpcpkg.buildcache.entry import MAX_NAME_LENGTH, Build, Entry, Signed, content_id, id_in
from hpcpkg.buildcache.errors import Refused, cache_failure, one_line
from hpcpkg.buildcache.signatures import SUMMARIES, PublicKey, verify
from hpcpkg.buildcache.summary import Summary
from hpcpkg.config.values import Mirror
from hpcpkg.model.node import HASH_LENGTH, Node
from hpcpkg.store import Store
from hpcpkg.store.needs import needed_hashes
from hpcpkg.store.placement import planned_prefix
from hpcpkg.store.short_links import short_link

_READERS = 8
_T = TypeVar("_T")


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


class Claim(NamedTuple):
    """What an entry says of itself. It is not verified, and shows only which entries to read."""

    signer: str  # a fingerprint
    needs: list[list[str]]  # the name and hash of each node that it needs at run time


class Cache:
    """One binary cache. Its names are listed at once, and each entry is read on first use.

    The user's ``cache_dir`` keeps the entries with valid signatures.
    """

    def __init__(
        self, mirror: Mirror, backend: Backend, trusted: Iterable[PublicKey], cache_dir: Path
    ) -> None:
        self.mirror, self._backend = mirror, backend
        self.trusted = {key.fingerprint: key for key in trusted}
        self._local_copies = cache_dir / "binaries"
        self._url_id = content_id(os.fsencode(mirror.url))  # the URL may hold a password
        self._loaded: dict[str, Listing] = {}
        try:
            self.names = dict.fromkeys(backend.names())  # each is PACKAGE-HASH-CONTENT_ID
        except (HpcpkgError, OSError) as error:
            raise cache_failure(f"the binary cache {mirror.name} cannot be read", error) from None

    def listings(self, package: str = "", node_hash: str = "") -> list[Listing]:
        """The entries of ``package`` whose hashes begin with ``node_hash``, the latest first."""
        is_whole = len(node_hash) == HASH_LENGTH
        names = self._names_by_hash.get(node_hash, ()) if is_whole else self.names
        found = self._listings(
            name
            for name in names
            for its_package, its_hash, _ in [name.rsplit("-", 2)]
            if package[:MAX_NAME_LENGTH] in ("", its_package) and its_hash.startswith(node_hash)
        ).values()
        return sorted(found, key=lambda each: -each.signed.entry.pushed_at if each.signed else 0)

    def builds(self, names: Iterable[str]) -> list[Build]:
        """Those of the entries ``names`` that a trusted key has signed."""
        found = self._listings(names).items()
        return [Build.of(n, it.signed.entry) for n, it in found if it.signed and not it.refusal]

    def summary(self, key: PublicKey) -> Summary | None:
        """The summary that ``key`` has signed; None if there is no valid one."""

        def verify_once(message: bytes, signature: str) -> None:
            name = f"summary-{self._url_id}-{key.id}"
            digest = hashlib.sha256(message).hexdigest()
            verified = CacheEntry(self._local_copies, [key.blob, digest], name)
            if not verified.get():
                verify(message, signature, key, SUMMARIES)
                verified.put(True)

        with suppress(HpcpkgError, OSError):
            if content := self._backend.read_summary(key.id):
                return Summary(content, verify_once)
        return None

    def claims(self, names: Iterable[str]) -> dict[str, Claim]:
        """The claims of those of the entries ``names`` that are well formed."""
        if not (wanted := list(names)):
            return {}
        kept = CacheEntry(self._local_copies, ["claims", self._url_id])
        known = kept.get(lambda data: {name: Claim(*each) for name, each in data.items()}) or {}
        new = [name for name in wanted if name not in known]
        read = {name: each for name, each in zip(new, in_threads(self._claim, new)) if each}
        known = {name: known[name] for name in wanted if name in known} | read
        if read:
            kept.put(known)
        return {name: known[name] for name in wanted if name in known}

    @cached_property
    def _names_by_hash(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.names:
            found.setdefault(name.rsplit("-", 2)[1], []).append(name)
        return found

    def _claim(self, name: str) -> Claim | None:
        with suppress(HpcpkgError, OSError):
            content = self._backend.read_entry(name)
            if content_id(content) == id_in(name):
                signed = Signed.decode(content, verified=True)
                graph = signed.entry.graph
                needs = sorted([graph.nodes[each].name, each] for each in needed_hashes(graph))
                return Claim(signed.key.fingerprint, needs)
        return None

    def _listings(self, names: Iterable[str]) -> dict[str, Listing]:
        wanted = list(names)
        for name in (name for name in wanted if name not in self._loaded):
            if signed := self._read_local_copy(name):
                self._loaded[name] = self._listing(name, signed)
        new = [name for name in wanted if name not in self._loaded]
        self._loaded.update(zip(new, in_threads(self._fetch, new)))
        return {name: self._loaded[name] for name in wanted}

    def _fetch(self, name: str) -> Listing:
        package, node_hash, _ = name.rsplit("-", 2)
        try:
            return self._listing(name, self._verify(self._backend.read_entry(name), name))
        except Refused as error:
            refusal = one_line(error)
        except (HpcpkgError, OSError) as error:
            refusal = one_line(cache_failure("its entry cannot be read", error))
        return Listing(self.mirror, package, node_hash, None, refusal)

    def _listing(self, name: str, signed: Signed) -> Listing:
        package, node_hash, _ = name.rsplit("-", 2)
        listing = Listing(self.mirror, package, node_hash, signed)
        if signed.key.fingerprint in self.trusted:
            return listing
        refusal = f"it is signed by {signed.key.label}, a key that is not trusted"
        return listing._replace(refusal=f"{refusal} (`hpcpkg key trust`)")

    def _read_local_copy(self, name: str) -> Signed | None:
        with suppress(OSError, Refused):
            content = (self._local_copies / name).read_bytes()
            if content_id(content) == id_in(name):
                return Signed.decode(content, verified=True)
        return None

    def _verify(self, content: bytes, name: str) -> Signed:
        signed = Signed.decode(content)
        node = signed.entry.node
        if f"{node.name[:MAX_NAME_LENGTH]}-{node.hash}-{content_id(content)}" != name:
            raise Refused("its entry was altered, or is that of another package")
        with suppress(OSError):
            write_atomically(self._local_copies / name, content)
        return signed


def in_threads(read: Callable[[str], _T], names: list[str]) -> list[_T]:
    """The result of ``read`` for each of ``names``, of which several are read at once."""
    if len(names) < 2:
        return list(map(read, names))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_READERS) as pool:
        return list(pool.map(read, names))


def spare_bytes(entry: Entry | Build, store: Store) -> dict[str, tuple[int, str]]:
    """For each compiled-in prefix: the bytes to spare in ``store``, and the limiting file."""

    def length(node: Node) -> int:
        links = [short_link(store.root, node.hash)] if entry.node.relinked else []
        return min(
            len(os.fsencode(path)) for path in (planned_prefix(store, entry.graph, node), *links)
        )

    return {
        node.label: (room - length(node), file)
        for node_hash, (room, file) in entry.compiled_in.items()
        for node in [entry.graph.nodes[node_hash]]
    }


def why_unusable(entry: Entry | Build, store: Store) -> str:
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
