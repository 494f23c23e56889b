"""Keeps out of a build what was compiled in its working tree by hand, or under another hash."""

from __future__ import annotations

import json
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.files import write_atomically
from hpcpkg.build.elf import is_compiled
from hpcpkg.build.freshness import LEFTOVERS, Snapshot, snapshot
from hpcpkg.host.commands import run_briefly

LEFTOVERS_FORMAT = 1
_COMPILED_NAME = r".*\.(o|lo|a|la|so|so\.[\d.]+)"
_LONG_AGO_NS = 10**9  # to make and Ninja, the time 0 means that there is no such file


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


@contextmanager
def outdating_foreign_builds(
    tree: Path, files: Snapshot, inputs_ns: Iterable[int]
) -> Iterator[None]:
    """Within the block, the compiled ``files`` that hpcpkg's builds did not make look very old.

    So the build makes again each that it has a rule for. The others get their times back.
    All that hpcpkg's builds made looks older still if it predates one of those, or ``inputs_ns``.
    """
    _, recorded = _read(tree)
    own = {name for name in files if recorded.get(name) == files[name]}
    foreign = [n for n in files.keys() - own if _is_build_product(tree / n, files[n][2])]
    newest_input = max([0, *(files[name][1] for name in foreign), *inputs_ns])
    # Each kind has to look older than the kinds that it may be made from.
    times = dict.fromkeys(foreign, 3 * _LONG_AGO_NS)
    if own and newest_input > (tree / LEFTOVERS).stat().st_mtime_ns:
        for name in own:
            is_compiled_file = _is_build_product(tree / name, files[name][2])
            times[name] = _LONG_AGO_NS if is_compiled_file else 2 * _LONG_AGO_NS
    if times:
        # Some archives date every file 1970, and their sources have to look newer even so.
        ancient = (name for name in files.keys() - own if files[name][1] <= 3 * _LONG_AGO_NS)
        times = {**dict.fromkeys(ancient, 4 * _LONG_AGO_NS), **times}
    for name, time in times.items():
        with suppress(PermissionError):
            os.utime(tree / name, ns=(time, time), follow_symlinks=False)
    try:
        yield
    finally:
        for name, time in times.items():
            with suppress(FileNotFoundError):
                if (tree / name).lstat().st_mtime_ns == time and name not in own:
                    os.utime(tree / name, ns=(files[name][1],) * 2, follow_symlinks=False)


def _is_build_product(path: Path, mode: int) -> bool:
    if not stat.S_ISREG(mode) or path.is_symlink() or not os.access(path, os.R_OK):
        return False
    return bool(re.fullmatch(_COMPILED_NAME, path.name) or (mode & 0o100 and is_compiled(path)))


def _read(tree: Path) -> tuple[str, Snapshot]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        data = json.loads((tree / LEFTOVERS).read_bytes())
        if data["format"] == LEFTOVERS_FORMAT:
            return data["hash"], dict(data["files"])
    return "", {}
