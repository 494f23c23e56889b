"""Discards what a killed build may have left half written.

A cut-off file has a fresh time stamp, so ``make`` would take it for finished.
"""

from __future__ import annotations

import re
from pathlib import Path

from hpcpkg.base.files import regular_files
from hpcpkg.build.elf import is_cut_off

_LAST_MOMENT_NS = 2 * 10**9
# The build tools' own records. Each is empty, renamed into place when whole, or read with care.
# Without them a Makefile cannot run, or everything is compiled again.
_BOOKKEEPING = re.compile(
    r"""(?x)
      .*\.Pl?o | \.dirstamp  # Automake
    | (compiler_)?depend\.(make|internal)  # CMake
    | \.ninja_(log|deps)
    """
)


def discard_unfinished(trees: list[Path], began_ns: int, now_ns: int) -> list[Path]:
    """Remove the doubtful files among those written since ``began_ns``, and return them.

    Doubtful are the files of the build's last moment, empty ones, and cut-off binaries.
    """
    # An archive may have brought files with dates in the future.
    files = ((path, path.stat()) for tree in trees for path in regular_files(tree))
    written = {path: status for path, status in files if began_ns < status.st_mtime_ns <= now_ns}
    end = max((status.st_mtime_ns for status in written.values()), default=0)
    doubtful = [
        path
        for path, status in written.items()
        if not _BOOKKEEPING.fullmatch(path.name)
        and (end - status.st_mtime_ns < _LAST_MOMENT_NS or not status.st_size or is_cut_off(path))
    ]
    for path in doubtful:
        for victim in (path, *_libtool_stand_ins(path)):
            victim.unlink(missing_ok=True)
    return doubtful


def _libtool_stand_ins(path: Path) -> list[Path]:
    """The files by which ``make`` knows one that Libtool wrote."""
    folder = path.parent.parent if path.parent.name == ".libs" else path.parent
    if path.suffix == ".o":
        return [folder / f"{path.stem}.lo"]
    if path.parent.name == ".libs":
        stem = path.name.partition(".")[0]
        return [folder / f"{stem}.la", *([folder / stem] if (folder / stem).is_file() else [])]
    return []
