"""Gives files and folders the group and the modes that the site configured."""

from __future__ import annotations

import grp
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcpkg.base.ownership import remove_if_empty
from hpcpkg.config.entry import ConfigError
from hpcpkg.config.permissions import Access
from hpcpkg.store.home import CREDENTIALS, LOG

_UNCHANGED = -1


@contextmanager
def creating_with(access: Access | None) -> Iterator[None]:
    """Give the files that the block creates the modes of ``access``.

    This sets the umask, so that they are never briefly closed to other users.
    """
    if access is None:
        yield
        return
    own = os.umask(0o777 & ~access.mode)
    try:
        yield
    finally:
        os.umask(own)


def group_id(access: Access) -> int:
    """The number of the group of ``access``; -1 if it names none."""
    if not access.group:
        return _UNCHANGED
    if access.group.isdecimal() and len(access.group) <= 10 and int(access.group) < 2**32 - 1:
        return int(access.group)
    with suppress(KeyError, ValueError):
        return grp.getgrnam(access.group).gr_gid
    raise ConfigError(
        access.origin, f"there is no group named {access.group}", hint="`id` lists your groups"
    )


def check_membership(access: Access) -> None:
    """Raise ``ConfigError`` unless this user belongs to the group of ``access``."""
    group = group_id(access)
    if os.geteuid() and group not in (_UNCHANGED, os.getegid(), *os.getgroups()):
        raise ConfigError(
            access.origin,
            f"you are not in the group {access.group}, which installed files must belong to",
            hint="join it and log in again, or install into a store of your own",
        )


def share_folders(top: Path, folder: Path, access: Access | None) -> None:
    """Create ``folder``, and apply ``access`` to it and to its parents up to ``top``.

    An existing folder is changed only by its owner, and never loses a permission.
    """
    if access is None:
        return
    for path in (*reversed(folder.parents), folder):
        if not os.path.isdir(path):
            make_folder(path, access)
        elif path.is_relative_to(top):
            status = path.stat()
            if status.st_uid == os.geteuid():
                with suppress(OSError):  # a read-only mount, or a group that is not this user's
                    _set_group_and_mode(
                        path, status, access, stat.S_IMODE(status.st_mode) | _folder_mode(access)
                    )


def make_folder(path: Path, access: Access) -> None:
    """Make one folder, unless another process has just done so."""
    try:
        with creating_with(access):
            path.mkdir()
    except FileExistsError:
        return
    try:
        check_membership(access)
    except ConfigError:
        remove_if_empty(path)
        raise
    share(path, access)


def share(path: Path, access: Access | None) -> None:
    """Give a file, link or folder the group and mode of ``access``, if this user owns it."""
    status = path.lstat()
    if access is not None and os.geteuid() in (0, status.st_uid):
        is_folder = stat.S_ISDIR(status.st_mode)
        _set_group_and_mode(
            path, status, access, _folder_mode(access) if is_folder else _mode(status, access)
        )


def share_tree(folder: Path, access: Access | None) -> None:
    """As ``share``, for a package's home and its contents. Links are not followed.

    A record that is private because of credentials is opened only if the site has set ``read``.
    """
    if access is None:
        return
    # Where groups come from a directory server, each look-up of a name is a round trip.
    access = access._replace(group=access.group and str(group_id(access)))
    records = () if access.is_read_set else (folder / LOG, folder / CREDENTIALS)
    closed = {path for path in records if path.exists() and not path.stat().st_mode & stat.S_IROTH}
    share(folder, access)
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            if (path := Path(parent, name)) not in closed:
                share(path, access)


def _folder_mode(access: Access) -> int:
    """A folder's mode. Its set-group-ID bit makes new entries inherit its group."""
    is_shared = access.group or access.write == "group"
    return access.mode | (stat.S_ISGID if is_shared and access.allow_sgid else 0)


def _mode(status: os.stat_result, access: Access) -> int:
    mode = access.mode & (0o777 if status.st_mode & 0o111 else 0o666)
    if status.st_mode & stat.S_ISUID:
        return (mode & ~0o022) | stat.S_ISUID  # no one else may change what runs as its owner
    return mode if status.st_mode & stat.S_IWUSR else mode & ~0o222


def _set_group_and_mode(path: Path, status: os.stat_result, access: Access, mode: int) -> None:
    group, is_link = group_id(access), stat.S_ISLNK(status.st_mode)
    regrouped = group not in (_UNCHANGED, status.st_gid)
    if regrouped:
        os.chown(path, _UNCHANGED, group, follow_symlinks=not is_link)
    if not is_link and (regrouped or stat.S_IMODE(status.st_mode) != mode):
        path.chmod(mode)
