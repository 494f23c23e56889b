"""`hpcpkg clean`: removes build stages and caches."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.errors import FormatError
from hpcpkg.base.private_cache import remove_legacy_caches
from hpcpkg.build.stage import remove_stage, stages_of
from hpcpkg.fetch.download_cache import clear_downloads
from hpcpkg.ops.staging import remove_unedited_sources
from hpcpkg.workspace import Workspace


def clean_stages(workspace: Workspace) -> Iterator[Path]:
    """Remove this store's unused build trees and the unedited staged sources, and yield each."""
    store = workspace.store
    for root in workspace.config.settings.build_stage:
        yield from remove_unedited_sources(root, workspace.reporter)
        for stage, node_hash in stages_of(root, store.root):
            if (lock := store.coordination.lock(node_hash)).try_acquire():
                try:
                    ownership.adopt(stage)
                    remove_stage(stage)
                finally:
                    lock.release()
                yield stage


def _clean_remotes(workspace: Workspace) -> Iterator[Path]:
    """Remove the copies of repositories and includes that nothing is known to use."""
    from hpcpkg.environments.changes.remote_pins import pinned_digests

    storage = workspace.remotes.storage
    try:
        kept = pinned_digests(workspace.store)
    except (OSError, FormatError) as error:
        workspace.reporter.note(f"kept {storage.folder}, which an environment may need: {error}")
        return
    yield from storage.remove_unused(
        kept | {used.digest for used in workspace.remotes.used.values()}
    )


def clean_caches(workspace: Workspace, *, downloads: bool, others: bool) -> Iterator[Path]:
    """Remove the downloaded sources, or the indexes and other caches, and yield each part."""
    if downloads and workspace.downloads_dir.is_dir():
        if left := clear_downloads(workspace.downloads_dir):
            workspace.reporter.note(ownership.kept_message(left, workspace.downloads_dir))
        else:
            yield workspace.downloads_dir
    if downloads and workspace.remotes.storage.folder.is_dir():
        yield from _clean_remotes(workspace)
    if others:
        cache = workspace.downloads_dir.parent
        remove_legacy_caches(cache)
        # The folders stay, with their modes, for the commands that are running.
        parts = list(filter(ownership.is_claimed, [workspace.cache_dir, workspace.ccache_dir]))
        for part in parts:
            ownership.empty_claimed(part)
            yield part
        known = {part.name for part in (workspace.downloads_dir, *parts)}
        if left := sorted(set(os.listdir(cache) if cache.is_dir() else ()) - known):
            workspace.reporter.note(ownership.kept_message(left, cache))
