"""Removes from a binary cache what cannot be used, and on request all that is not to be kept.

Entries go first and archives last, so a reader sees a whole package or none. An entry that is
pushed after the cache was listed is never looked at, and its archive stays.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.units import abridged
from hpcpkg.buildcache.backends import WritableBackend, open_writable
from hpcpkg.buildcache.caches import in_threads
from hpcpkg.buildcache.entry import Entry, Signed, content_id, id_in
from hpcpkg.buildcache.errors import CacheFailed, cache_failure
from hpcpkg.buildcache.keys import existing_key
from hpcpkg.buildcache.opening import require_folder
from hpcpkg.buildcache.summarising import update_summary
from hpcpkg.buildcache.sweeping import Sweeper
from hpcpkg.config.values import Mirror
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.node import SHORT_HASH_LENGTH
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace

_MOST_NAMED = 3


class Keep(NamedTuple):
    """The packages to leave in a cache, with all that they were built with. If none, all."""

    hashes: Collection[str] = ()  # whole, or cut short
    specs: Sequence[Spec] = ()


class Removal(NamedTuple):
    """An entry or a file that is pruned."""

    what: str
    why: str
    size: int = 0  # the bytes that this frees


def prune(workspace: Workspace, mirror: Mirror, keep: Keep, dry_run: bool) -> Iterator[Removal]:
    """Prune the cache, and yield each part when it is removed, or with ``dry_run`` would be."""
    timeout = workspace.config.settings.connect_timeout
    backend = open_writable(require_folder(mirror), workspace.environ, timeout)
    try:
        with Sweeper.of(backend, dry_run) as sweeper:
            yield from _prune(workspace, mirror, backend, sweeper, keep, dry_run)
    except (HpcpkgError, OSError) as error:
        raise cache_failure(f"{mirror.name} cannot be pruned", error) from None


def _prune(
    workspace: Workspace,
    mirror: Mirror,
    backend: WritableBackend,
    sweeper: Sweeper | None,
    keep: Keep,
    dry_run: bool,
) -> Iterator[Removal]:
    names, key = backend.names(), existing_key(workspace)
    entries, altered, unreadable = _read(backend, names)
    kept = _kept_hashes(entries, keep)
    doomed = dict.fromkeys(altered, "its entry is damaged or cut short")
    doomed |= {n: "it is not to be kept" for n, e in entries.items() if e.node.hash not in kept}
    others = [name for name in entries if name not in doomed]
    for name, size in zip(
        others, in_threads(lambda n: backend.size_of(entries[n].archive), others)
    ):
        if size != entries[name].size:
            doomed[name] = "its archive is missing" if size is None else "its archive is cut short"
    try:
        for name, why in sorted(doomed.items()):
            if not dry_run:
                backend.remove_entry(name)
            package, node_hash, _ = name.rsplit("-", 2)
            label = f"{package}/{node_hash[:SHORT_HASH_LENGTH]}"
            yield Removal(entries[name].node.label if name in entries else label, why)
    finally:  # also after a failure, and after a prune that was killed
        if not dry_run and names:
            backend.update_index()
            if key:
                update_summary(workspace, mirror, backend, key)
    if unreadable:
        workspace.reporter.warn(
            "no archive is removed, since these entries cannot be read and may need any: "
            + abridged(sorted(unreadable), _MOST_NAMED)
        )
    if sweeper:
        needed = {entry.archive for name, entry in entries.items() if name not in doomed}

        def is_needed_now(archives: Collection[str]) -> Collection[str]:
            new, _, unknown = _read(backend, sorted(set(backend.names()).difference(names)))
            return archives if unknown else {entry.archive for entry in new.values()}

        orphans = () if unreadable else sweeper.remove_archives(needed, is_needed_now)
        yield from (Removal(file, "no entry needs it", size) for file, size in orphans)
        drafts = sweeper.remove_drafts()
        yield from (Removal(file, "its push never finished", size) for file, size in drafts)


def _read(
    backend: WritableBackend, names: list[str]
) -> tuple[dict[str, Entry], list[str], list[str]]:
    """The entries by name, the names of the altered ones, and of those that cannot be read."""
    entries: dict[str, Entry] = {}

    def is_altered(name: str) -> bool:
        try:
            content = backend.read_entry(name)
            if content_id(content) != id_in(name):
                return True
            entries[name] = Signed.decode(content, verified=True).entry
        except (HpcpkgError, OSError):
            pass
        return False

    altered = {name for name, answer in zip(names, in_threads(is_altered, names)) if answer}
    return entries, sorted(altered), [n for n in names if n not in entries and n not in altered]


def _kept_hashes(entries: Mapping[str, Entry], keep: Keep) -> set[str]:
    """The hashes to keep. A request that matches nothing is taken for a mistake."""
    nodes = {
        key: Concrete(entry.graph, node)
        for entry in entries.values()
        for key, node in entry.graph.nodes.items()
    }
    if not (keep.hashes or keep.specs):
        return set(nodes)
    lengths = set(map(len, keep.hashes))
    chosen = [each for key, each in nodes.items() if any(key[:n] in keep.hashes for n in lengths)]
    for spec in keep.specs:
        if not (matching := [each for each in nodes.values() if each.matches(spec)]):
            raise CacheFailed(f"nothing in it matches {spec}, which is to be kept")
        chosen += matching
    kept = {node.hash for each in chosen for node in each.graph.closure([each.node])}
    if entries and kept.isdisjoint(entry.node.hash for entry in entries.values()):
        raise CacheFailed("it has none of the packages to keep, so all would go")
    return kept
