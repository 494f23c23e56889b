"""Measures the disk that packages use: the sizes of their files, with hard links counted once."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.disk_cache import CacheEntry
from hpcpkg.base.errors import FormatError
from hpcpkg.base.files import entries_below
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.model.receipt import Receipt
from hpcpkg.store.home import MANIFEST, Home
from hpcpkg.store.identical import may_share_files
from hpcpkg.store.manifest import Manifest
from hpcpkg.store.store import Store

_CACHE_FORMAT = 1
_CACHED_SIZES = 20_000
# Smaller files are many and add little, and each look at one is a request to a metadata server.
_SMALLEST_LINK = 16_000


class DiskUse(NamedTuple):
    """Sizes in bytes. The total is less than their sum where packages share files."""

    sizes: Mapping[str, int]  # by hash
    total: int


def disk_use(store: Store, receipts: Iterable[Receipt], cache_dir: Path) -> DiskUse:
    """The disk use of installed packages, by their manifests, which are read only once.

    An external has no size, nor has a package whose manifest cannot be read.
    """
    entry = CacheEntry(cache_dir, [_CACHE_FORMAT], name="disk-use")
    cached: dict[str, int] = entry.get(lambda old: {k: int(n) for k, n in old.items()}) or {}
    measured: dict[str, int] = {}

    def size_of(group: Sequence[Receipt]) -> int:
        key = " ".join(sorted(f"{each.prefix}@{each.installed_at}" for each in group))
        if key in cached:
            return cached[key]
        return measured.setdefault(key, _listed_size(store.folder_of(r.node) for r in group))

    sizes, total = {}, 0
    for group in _sharing_groups(each for each in receipts if not each.node.external):
        readable = []
        for receipt in group:
            with suppress(FormatError):
                sizes[receipt.node.hash] = size_of([receipt])
                readable.append(receipt)
        with suppress(FormatError):  # a package may be uninstalled meanwhile
            total += (
                size_of(readable) if readable[1:] else sum(sizes[r.node.hash] for r in readable)
            )
    if measured:
        entry.put(dict([*cached.items(), *measured.items()][-_CACHED_SIZES:]))
    return DiskUse(sizes, total)


def freed_by_removing(store: Store, homes: Iterable[Home]) -> DiskUse:
    """The size of each of ``homes``, finished or not, and in total what their removal frees.

    The folders are walked. A file that also has a link elsewhere is not in the total.
    """
    sizes: dict[str, int] = {}
    links_found: Counter[tuple[int, int]] = Counter()
    total = 0
    for home in homes:
        files = {}
        with suppress(OSError):
            below = entries_below(home.under(store.root), [METADATA_DIR], skip_unreadable=True)
            for _, entry in below:
                if entry.is_file(follow_symlinks=False):
                    status = entry.stat(follow_symlinks=False)
                    inode = status.st_dev, status.st_ino
                    files[inode] = status.st_size
                    links_found[inode] += 1
                    total += status.st_size if links_found[inode] == status.st_nlink else 0
        sizes[home.hash] = sum(files.values())
    return DiskUse(sizes, total)


def _sharing_groups(receipts: Iterable[Receipt]) -> list[list[Receipt]]:
    """``receipts`` in groups, so that no file is linked between two groups."""
    groups: dict[str, list[Receipt]] = {}  # by the hash of a member
    group_of: dict[str, str] = {}  # by the digest of a download
    for receipt in {each.node.hash: each for each in receipts}.values():
        downloads = receipt.sources if may_share_files(receipt) else ()
        joined = {group_of[each.digest] for each in downloads if each.digest in group_of}
        members = [receipt, *(each for key in joined for each in groups.pop(key))]
        groups[receipt.node.hash] = members
        if downloads:
            group_of.update((s.digest, receipt.node.hash) for m in members for s in m.sources)
    return list(groups.values())


def _listed_size(folders: Iterable[Path]) -> int:
    """The size of the files in the folders' manifests. Only those of equal content can be links."""
    total = 0
    copies = defaultdict(list)
    for folder in folders:
        for name, entry in Manifest.read(folder / MANIFEST).files.items():
            size = entry.get("size")
            if isinstance(size, int) and size >= _SMALLEST_LINK:
                copies[size, str(entry.get("sha256"))].append(f"{folder}/{name}")
            elif isinstance(size, int):
                total += size
    for (size, _), paths in copies.items():
        total += size * (len({_inode(path) for path in paths}) if paths[1:] else 1)
    return total


def _inode(path: str) -> object:
    try:
        status = os.lstat(path)
    except OSError:
        return path
    return status.st_dev, status.st_ino
