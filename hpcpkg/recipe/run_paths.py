"""Computes the run paths by which prebuilt binaries find their dependencies' libraries."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from hpcpkg.base.locations import is_system_path
from hpcpkg.recipe.context import Context

_LINKS = ".links"
_LARGE_BYTES = 16 << 20


def dependency_folders(ctx: Context) -> dict[str, Path]:
    """The library folders of the linked dependencies, by a name that is the same in any graph."""
    return {
        f"{edge.name}-{number}": folder
        for edge in ctx.spec.node.dependencies
        if "link" in edge.types
        for number, folder in enumerate(map(Path, ctx.receipts[edge.hash].offer.library_dirs))
        if folder.name != "stubs" and not is_system_path(folder)
    }


def run_path_entries(ctx: Context, file: Path, names: Iterable[str]) -> list[str]:
    """What to put on the run path of ``file`` for the ``dependency_folders`` with these names.

    A large file reaches them through symbolic links in its own prefix. Its bytes are then the same
    in every graph, and the store keeps them once.
    """
    folders = dependency_folders(ctx)
    if file.stat().st_size < _LARGE_BYTES:
        return [str(folders[name]) for name in names]
    entries = []
    for name in names:
        link = ctx.prefix / _LINKS / ctx.spec.name / name  # a view merges those of many packages
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(folders[name])
        entries.append(f"$ORIGIN/{os.path.relpath(link, file.parent)}")
    return entries
