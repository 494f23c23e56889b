"""Keeps what one build has written in a working tree out of a build under another hash."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.files import write_atomically
from hpcpkg.build.elf import is_compiled
from hpcpkg.build.freshness import LEFTOVERS, Snapshot, snapshot

LEFTOVERS_FORMAT = 1


def record_leftovers(tree: Path, node_hash: str, before: Snapshot, after: Snapshot) -> None:
    """Note in the tree which files the builds of ``node_hash`` have made there."""
    _, earlier = _read(tree)
    made = {name: after[name] for name in after if name in earlier or name not in before}
    if made or earlier:
        data = {"format": LEFTOVERS_FORMAT, "hash": node_hash, "files": made}
        write_atomically(tree / LEFTOVERS, json.dumps(data))


def clear_leftovers(tree: Path, node_hash: str, warn: Callable[[str], None]) -> None:
    """Take out of the tree what was built there under another hash, and has not been edited.

    Compiled files are removed. Others are set aside, since the user may have saved one meanwhile.
    """
    built_for, files = _read(tree)
    if not files or built_for == node_hash:
        return
    now, kept = snapshot(tree), ownership.free_name(tree / LEFTOVERS)
    moved = []
    for name in (name for name in files if now.get(name) == files[name]):
        if not ownership.remove_if(tree / name, is_compiled):
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            ownership.move(tree / name, kept / name)
            moved.append(name)
    ownership.remove_if(tree / LEFTOVERS, os.path.isfile)
    if moved:
        shown = ", ".join(moved[:5]) + (", ..." if moved[5:] else "")
        warn(f"what a build with other options left in the tree is moved to {kept}: {shown}")


def _read(tree: Path) -> tuple[str, Snapshot]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        data = json.loads((tree / LEFTOVERS).read_bytes())
        if data["format"] == LEFTOVERS_FORMAT:
            return data["hash"], dict(data["files"])
    return "", {}
