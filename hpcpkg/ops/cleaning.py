"""Removes what hpcpkg can make again."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from hpcpkg.base.files import remove_tree
from hpcpkg.build.progress import remove_stage
from hpcpkg.model.node import HASH_LENGTH
from hpcpkg.ops.workspace import Workspace


def clean_stages(workspace: Workspace) -> Iterator[Path]:
    """Remove the build trees that no build is using, and yield each."""
    for root in workspace.config.settings.build_stage:
        for stage in sorted(root.iterdir()) if root.is_dir() else ():
            # The folder may be one that the user keeps other things in.
            named = re.fullmatch(rf".+-([a-z2-7]{{{HASH_LENGTH}}})", stage.name)
            if named and (lock := workspace.store.coordination.lock(named[1])).try_acquire():
                try:
                    remove_stage(stage)
                finally:
                    lock.release()
                yield stage


def clean_caches(workspace: Workspace, *, downloads: bool, others: bool) -> Iterator[Path]:
    """Remove the downloaded sources, or the indexes and other caches, and yield each part."""
    cache = workspace.cache_dir
    for part in sorted(cache.iterdir()) if cache.is_dir() else ():
        if downloads if part.name == "downloads" else others:
            remove_tree(part)
            yield part
