"""Asks ``quota``, or on Lustre ``lfs quota``, how much more a user may write."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from hpcpkg.base.mounts import Mount
from hpcpkg.base.programs import run_briefly
from hpcpkg.host.commands import find_command

# Use, soft limit, hard limit and grace: first in KiB, then in files. A star marks an excess.
_COLUMNS = r"\s(\d+)\*?\s+(\d+)\s+(\d+)\s+\S+"
_ROW = re.compile(rf"{_COLUMNS}\s*{_COLUMNS}")


class FreeSpace(NamedTuple):
    """The bytes and the number of files that can still be written. None means no limit."""

    size: int | None
    files: int | None

    def is_below(self, least: FreeSpace) -> bool:
        """Whether the bytes or the files are fewer than in ``least``."""
        return any(have is not None and have < (need or 0) for have, need in zip(self, least))

    def __str__(self) -> str:
        parts = [] if self.size is None else [f"{self.size / 2**30:,.1f} GiB"]
        parts += [] if self.files is None else [f"{self.files:,} files"]
        return " and ".join(parts) or "an unreported amount"


def quota_of(mount: Mount, environ: Mapping[str, str]) -> FreeSpace | None:
    """The space left under the user's quota; None if there is no quota or no command for it."""
    name, *arguments = (
        ["lfs", "quota", "-q", "-u", str(os.getuid()), str(mount.point)]
        if mount.kind == "lustre"
        else ["quota", "--user", "--no-wrap", "--raw-grace", f"--filesystem={mount.point}"]
    )
    if not (command := find_command(name, environ)):
        return None
    # The status is ignored, since quota exits with 1 when the user is over the limit.
    printed = run_briefly([str(command), *arguments], {**environ, "LC_ALL": "C"}).stdout
    if not (row := _ROW.search(printed)):
        return None
    numbers = list(map(int, row.groups()))
    size, files = _remaining(*numbers[:3]), _remaining(*numbers[3:])
    return None if size is None and files is None else FreeSpace(size and size * 1024, files)


def _remaining(used: int, soft: int, hard: int) -> int | None:
    limits = [limit for limit in (soft, hard) if limit]
    return max(0, min(limits) - used) if limits else None
