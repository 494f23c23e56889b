"""Finds the file system of a path, and whether its ``flock`` works across nodes."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

# On these, flock works within one node. BeeGFS can be set otherwise, which its mount does not show.
_ALWAYS_LOCAL = ("gpfs", "beegfs", "fhgfs", "pvfs2", "fuse.sshfs")
# Mount options under which every node grants the same lock at once, or none does.
_LOCAL_OPTIONS = {
    "lustre": ("localflock", "noflock"),
    "nfs": ("nolock", "local_lock=all", "local_lock=flock"),
    "nfs4": ("nolock", "local_lock=all", "local_lock=flock"),
}


class Mount(NamedTuple):
    """A line of /proc/mounts."""

    point: Path = Path("/")
    kind: str = ""
    options: str = ""


def read_mounts() -> str:
    """The text of /proc/mounts; empty where there is none."""
    try:
        return Path("/proc/mounts").read_text(errors="replace")
    except OSError:
        return ""


def mount_of(path: Path, mounts: str) -> Mount:
    """The mount that holds ``path``, from the text of /proc/mounts."""
    real, found = Path(os.path.realpath(path)), Mount()
    for fields in (line.split() for line in mounts.splitlines()):
        if len(fields) >= 4:
            point = Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), fields[1]))
            if len(point.parts) >= len(found.point.parts) and real.is_relative_to(point):
                found = Mount(point, fields[2], fields[3])
    return found


def flock_is_local(path: Path) -> bool:
    """Whether ``path`` is shared between nodes that do not see each other's ``flock``."""
    _, kind, options = mount_of(path, read_mounts())
    return kind in _ALWAYS_LOCAL or not {*_LOCAL_OPTIONS.get(kind, ())}.isdisjoint(
        options.split(",")
    )
