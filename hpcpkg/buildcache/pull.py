"""Installs one package from a cache."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.secrets import redact
from hpcpkg.build.job import BuildSlot
from hpcpkg.buildcache.archive import UnpackedArchive, unpack
from hpcpkg.buildcache.backends import Backend
from hpcpkg.buildcache.caches import Binary
from hpcpkg.buildcache.entry import Entry
from hpcpkg.buildcache.errors import Refused
from hpcpkg.buildcache.relocation import PrefixMap, relocate, relocate_binaries
from hpcpkg.fetch.checksums import file_digest
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.receipt import Receipt
from hpcpkg.store import Store
from hpcpkg.store.home import ATTEMPT, LOG, PULL
from hpcpkg.store.previous import clear_prefix
from hpcpkg.store.receipts import decode_receipt
from hpcpkg.store.short_links import make_short_link


class PullFailed(HpcpkgError):
    """A package could not be pulled from a cache. None of its files were installed."""


def pull(
    binary: Binary, backend: Backend, store: Store, slot: BuildSlot, explicit: bool = False
) -> None:
    """Install the package of ``binary``, whose key is trusted. The caller holds its lock.

    As with a build, the receipt comes last, so a kill leaves nothing that looks installed.
    """
    entry = binary.signed.entry
    home = store.home(entry.node)
    try:
        with _scratch_in(home) as scratch:
            slot.report_phase("download")
            archive = scratch / f"{entry.node.name}.tar.zst"
            backend.download(entry.archive, archive)
            binary.signed.verify()
            _check_archive(archive, entry)
            slot.report_phase("unpack")
            unpacked = unpack(archive, scratch / "unpacked")
            receipt = _install_files(unpacked, entry, store, slot)
            write_atomically(home / LOG, _log_text(binary))
    except HpcpkgError as error:
        raise PullFailed(
            f"{entry.node.label} from the cache {binary.mirror.name} is refused: {error.cause}",
            hint=error.hint
            or "`install --no-cache` builds it; `buildcache push --force` repairs the cache",
        ) from None
    ownership.remove_record(home / ATTEMPT)
    store.commit(receipt, explicit)


def _check_archive(path: Path, entry: Entry) -> None:
    if (size := path.stat().st_size) < entry.size:
        raise Refused(f"its archive is truncated: {size:,} of {entry.size:,} bytes")
    if (digest := file_digest(path)) != entry.archive:
        raise Refused(f"its archive was altered: its sha256 is {digest}, not {entry.archive}")


def _install_files(
    unpacked: UnpackedArchive, entry: Entry, store: Store, slot: BuildSlot
) -> Receipt:
    """Relocate the files, put them in the package's home, and return its receipt."""
    graph, home = entry.graph, store.home(entry.node)
    new_prefixes = {node.hash: store.prefix_for(node) for node in graph.nodes.values()}
    prefix_map = PrefixMap(entry.prefixes, new_prefixes, entry.owners)
    moved = json.dumps(prefix_map.apply_to_json(unpacked.receipt)).encode()
    receipt = decode_receipt(moved, Path("its receipt"), entry.node.hash)

    clear_prefix(home, slot.warn)
    try:
        for path in list(unpacked.prefix.iterdir()):
            ownership.move(path, home / path.name)
        stale = relocate(home, unpacked.mentions, prefix_map)
        if stale and entry.node.relinked:
            links = {each: make_short_link(store, graph.nodes[each]) for each in stale}
            short = PrefixMap(entry.prefixes, {**new_prefixes, **links}, entry.owners)
            left = relocate_binaries(home, unpacked.mentions.binaries, short)
            stale = {short.hashes[each] for each in left}
    except Exception:
        clear_prefix(home, slot.warn)
        raise
    if entry.node.hash not in stale:
        overrides = [EnvOp(*prefix_map.apply_to_json(list(op))) for op in unpacked.overrides]
        receipt = _without_ops(receipt, overrides)
    return receipt._replace(graph=graph, prefix=home, log=str(home / LOG), installed_at=time.time())


def _without_ops(receipt: Receipt, unwanted: list[EnvOp]) -> Receipt:
    """``receipt`` without ``unwanted``, in its own environment and its dependents'."""
    own, offered = (
        tuple(op for op in ops if op not in unwanted)
        for ops in (receipt.environment, receipt.offer.environment)
    )
    return receipt._replace(environment=own, offer=receipt.offer._replace(environment=offered))


@contextmanager
def _scratch_in(home: Path) -> Iterator[Path]:
    """An empty scratch folder in ``home``. A failure also removes ``home`` if it is empty."""
    scratch = home / PULL
    scratch.mkdir(parents=True, exist_ok=True)
    ownership.remove_owned(scratch, lambda name, entry: True)  # what a killed pull left
    try:
        yield scratch
    except Exception:
        ownership.remove_record(scratch)
        for folder in (scratch.parent, home, home.parent):
            ownership.remove_if_empty(folder)
        raise
    ownership.remove_record(scratch)


def _log_text(binary: Binary) -> str:
    entry = binary.signed.entry
    return (
        f"==> pulled {entry.node} /{entry.node.hash}\n"
        f"cache:   {redact(binary.mirror.url)}\n"
        f"archive: sha256 {entry.archive}\n"
        f"key:     {binary.signed.key.label}\n"
    )
