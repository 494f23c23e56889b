"""Writes files atomically, and walks folders."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.ownership import replacing

_ACCESS_LIST = "system.posix_acl_access"


def write_atomically(
    path: Path, content: str | bytes, *, durable: bool = False, mode: int | None = None
) -> None:
    """Replace ``path`` in one step, creating its folder if necessary.

    With ``durable`` the content is synced before the rename, so it survives a power cut. With
    ``mode`` the file gets that mode, whatever the umask, and is never more open. Without, it keeps
    the mode, group and access list of the file that it replaces.
    """
    data = content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content
    try:
        inherits = mode is None and os.path.isfile(path)
        with replacing(path) as draft, create_file(draft, 0o600 if inherits else mode) as file:
            file.write(data)
            if inherits:
                _copy_access(path, file.fileno())
            if durable:
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        if path.parent.is_dir():
            error.filename = str(path)
        raise


def _copy_access(old: Path, new: int) -> None:
    with suppress(FileNotFoundError):
        status = old.stat()
        mode = stat.S_IMODE(status.st_mode) & ~stat.S_IWOTH
        try:
            os.fchown(new, -1, status.st_gid)
        except OSError:  # the file has another group, which gets no more access than others
            mode &= ~0o070 | (mode & 0o007) << 3
        with suppress(OSError):  # most files have no list
            os.setxattr(new, _ACCESS_LIST, os.getxattr(old, _ACCESS_LIST))
        os.fchmod(new, mode)


def create_file(path: Path, mode: int | None = None) -> BinaryIO:
    """Open a new file for writing. Its mode is ``mode``, or else follows the umask."""
    if mode is None:
        return open(path, "xb")
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode & 0o600)
    os.fchmod(descriptor, mode)
    return open(descriptor, "wb")


def regular_files(folder: Path) -> Iterator[Path]:
    """Every regular file below ``folder``, except hpcpkg's records. Links are not followed."""
    folders = [folder] if folder.is_dir() else []
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    yield Path(entry.path)
                elif entry.is_dir(follow_symlinks=False) and entry.name != METADATA_DIR:
                    folders.append(Path(entry.path))


def entries_below(
    folder: Path, skipped: Collection[str] = (), *, skip_unreadable: bool = False
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each entry below ``folder`` with its relative path, except the trees ``skipped``.

    Links are not followed. An unreadable subfolder is an error, unless ``skip_unreadable``.
    """
    pending = [""]
    while pending:
        below = pending.pop()
        for entry in list(os.scandir(f"{folder}/{below}")):
            if (name := below + entry.name) in skipped:
                continue
            yield name, entry
            if entry.is_dir(follow_symlinks=False) and (
                not skip_unreadable or os.access(entry.path, os.R_OK | os.X_OK)
            ):
                pending.append(f"{name}/")
