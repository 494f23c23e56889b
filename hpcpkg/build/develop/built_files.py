"""Keeps a build from reusing files compiled in its working tree by hand or for another hash."""

from __future__ import annotations

import json
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.elf import is_compiled
from hpcpkg.base.errors import FormatError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.programs import run_briefly
from hpcpkg.base.records import read_record
from hpcpkg.build.develop.changes import BUILT_FILES, Snapshot, snapshot

RECORD_FORMAT = 1
_COMPILED_NAME = r".*\.(o|lo|a|la|so|so\.[\d.]+)"
_LONG_AGO_NS = 10**9  # to make and Ninja, the time 0 means that there is no such file


def record_built_files(tree: Path, node_hash: str, before: Snapshot, after: Snapshot) -> None:
    """Record in the tree which files the builds of ``node_hash`` have created there."""
    _, earlier = _read_record(tree)
    rewritten = (name for name in before.keys() & after.keys() if before[name] != after[name])
    # A rewritten file that is not compiled may be one that the user has just edited.
    known = {*earlier, *(name for name in rewritten if is_compiled(tree / name))}
    made = {name: after[name] for name in after if name in known or name not in before}
    if made or earlier:
        data = {"format": RECORD_FORMAT, "hash": node_hash, "files": made}
        write_atomically(tree / BUILT_FILES, json.dumps(data))


def move_stale_files(
    tree: Path, node_hash: str, environ: Mapping[str, str], warn: Callable[[str], None]
) -> None:
    """Move aside the files that were built for another hash and have not been edited since.

    Nothing is deleted, since the user may have saved a file during a build. Files in git stay.
    """
    built_for, files = _read_record(tree)
    if not files or built_for == node_hash:
        return
    now, destination = snapshot(tree), ownership.backup_name(tree / BUILT_FILES)
    listed = run_briefly(["git", "-C", str(tree), "ls-files", "-z"], environ).stdout
    unchanged = {name for name in files if now.get(name) == files[name]}
    for name in (moved := sorted(unchanged.difference(listed.split("\0")))):
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        ownership.move(tree / name, destination / name)
    ownership.remove_if(tree / BUILT_FILES, os.path.isfile)
    if moved:
        shown = ", ".join(moved[:5]) + (", ..." if moved[5:] else "")
        warn(f"files from a build with other options were moved to {destination}: {shown}")


@contextmanager
def backdate_objects(tree: Path, files: Snapshot, inputs_ns: Iterable[int]) -> Iterator[None]:
    """Within the block, backdate the compiled ``files`` that hpcpkg's builds did not create.

    The build then remakes each one that it has a rule for; the others get their times back. The
    files of hpcpkg's builds are backdated further if they predate one of those, or ``inputs_ns``.
    """
    _, recorded = _read_record(tree)
    own = {name for name in files if recorded.get(name) == files[name]}
    foreign = [n for n in files.keys() - own if _is_build_product(tree / n, files[n][2])]
    newest_input = max([0, *(files[name][1] for name in foreign), *inputs_ns])
    # Each kind of file must look older than the kinds that it may be made from.
    times = dict.fromkeys(foreign, 3 * _LONG_AGO_NS)
    if own and newest_input > (tree / BUILT_FILES).stat().st_mtime_ns:
        for name in own:
            is_compiled_file = _is_build_product(tree / name, files[name][2])
            times[name] = _LONG_AGO_NS if is_compiled_file else 2 * _LONG_AGO_NS
    if times:
        # Some archives date every file 1970, and such sources must still look newer.
        dated_1970 = (name for name in files.keys() - own if files[name][1] <= 3 * _LONG_AGO_NS)
        times = {**dict.fromkeys(dated_1970, 4 * _LONG_AGO_NS), **times}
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


def _read_record(tree: Path) -> tuple[str, Snapshot]:
    with suppress(OSError, FormatError), read_record(tree / BUILT_FILES, RECORD_FORMAT) as data:
        return data["hash"], dict(data["files"])
    return "", {}
