"""Keeps what one build has written in a working tree out of a build under another hash."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.files import write_atomically
from hpcpkg.build.elf import is_compiled
from hpcpkg.build.freshness import LEFTOVERS, Snapshot, snapshot
from hpcpkg.host.commands import run_briefly

LEFTOVERS_FORMAT = 1


def record_leftovers(tree: Path, node_hash: str, before: Snapshot, after: Snapshot) -> None:
    """Note in the tree which files the builds of ``node_hash`` have made there."""
    _, earlier = _read(tree)
    rewritten = (name for name in before.keys() & after.keys() if before[name] != after[name])
    # A file that was there before may be one that the user has just edited, unless it is compiled.
    known = {*earlier, *(name for name in rewritten if is_compiled(tree / name))}
    made = {name: after[name] for name in after if name in known or name not in before}
    if made or earlier:
        data = {"format": LEFTOVERS_FORMAT, "hash": node_hash, "files": made}
        write_atomically(tree / LEFTOVERS, json.dumps(data))


def clear_leftovers(
    tree: Path, node_hash: str, environ: Mapping[str, str], warn: Callable[[str], None]
) -> None:
    """Set aside what was built in the tree under another hash, and has not been edited since.

    Nothing is deleted, since the user may have saved a file during a build. What git tracks stays.
    """
    built_for, files = _read(tree)
    if not files or built_for == node_hash:
        return
    now, kept = snapshot(tree), ownership.free_name(tree / LEFTOVERS)
    listed = run_briefly(["git", "-C", str(tree), "ls-files", "-z"], environ).stdout
    unchanged = {name for name in files if now.get(name) == files[name]}
    for name in (moved := sorted(unchanged.difference(listed.split("\0")))):
        (kept / name).parent.mkdir(parents=True, exist_ok=True)
        ownership.move(tree / name, kept / name)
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
