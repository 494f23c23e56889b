"""The user's own part of a root's cache. It is private because it copies settings and recipes."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import ownership


def private_cache(root: Path) -> Path:
    """The folder, created if necessary. If it is unusable, a path under which writes fail."""
    folder = root / "cache" / f"private-{os.geteuid()}"
    try:
        if not os.path.lexists(folder):
            ownership.claim(folder, 0o700)
            remove_legacy_caches(folder.parent)
        status = folder.lstat()
        if status.st_uid == os.geteuid() and stat.S_ISDIR(status.st_mode):
            if status.st_mode & 0o077:
                folder.chmod(0o700)
            return folder
    except (OSError, ownership.NotOwned):
        pass
    return Path(os.devnull)


def remove_legacy_caches(cache: Path) -> None:
    """Remove the world-readable cache files that the first release left in ``cache``."""
    for name in ("config", "config-private", "index", "site-modules"):
        if not (cache / name).is_symlink() and os.access(cache / name, os.W_OK):
            with suppress(OSError):
                ownership.remove_owned(cache / name, _is_legacy_file)
                ownership.remove_if_empty(cache / name)


def _is_legacy_file(name: str, entry: os.DirEntry[str]) -> bool:
    if not entry.is_file(follow_symlinks=False):
        return entry.is_dir(follow_symlinks=False) and bool(os.listdir(entry.path))
    with open(entry.path, "rb") as file:
        head = file.read(1 << 16)
    is_index = head.startswith(b"\x80\x04") and (b"/package.py" in head or b"/repo.yaml" in head)
    return is_index or head.startswith((b'{"key": [1, "', b'{"key": "[[1, "'))
