"""Writes the members of an archive into a folder, and never outside it.

Links are made last, so no write can pass through one. tarfile's filters are not used, since older
Pythons lack them.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from hpcpkg.base.limits import ARCHIVE_BYTES, ARCHIVE_DEPTH, ARCHIVE_MEMBERS
from hpcpkg.base.ownership import remove_tree
from hpcpkg.fetch.errors import BadArchive

_MAX_LINK_HOPS = 40  # as Linux allows


class Limits(NamedTuple):
    """How much one archive may unpack to."""

    size: int = ARCHIVE_BYTES
    members: int = ARCHIVE_MEMBERS
    depth: int = ARCHIVE_DEPTH


class Extraction:
    """Writes one archive's members into a new folder. ``finish`` must be the last call."""

    def __init__(self, root: Path, limits: Limits) -> None:
        root.mkdir(parents=True, exist_ok=True)
        if any(root.iterdir()):
            raise BadArchive(f"{root} is not empty")
        self.links: dict[str, str] = {}
        self._root = str(root)
        self._limits = limits
        self._folders = {""}
        self._folder_times: dict[str, float] = {}
        self._files: set[str] = set()
        self._size = self._members = 0

    def check_totals(self, members: int = 0, more_bytes: int = 0) -> None:
        """Raise if a count of ``members``, or writing ``more_bytes``, would exceed the limits."""
        if members > self._limits.members:
            raise BadArchive(f"it has more than {self._limits.members:,} members")
        if self._size + more_bytes > self._limits.size:
            raise BadArchive(f"it unpacks to more than {self._limits.size:,} bytes")

    def count_member(self, name: str) -> str:
        """Count a member, even one that is not written, and return its validated path."""
        self._members += 1
        self.check_totals(members=max(self._members, len(self._folders)))
        return self._relative(name)

    def add_folder(self, name: str, mtime: float) -> None:
        """Make a folder."""
        path = self.count_member(name)
        self._make_folder(path)
        self._folder_times[path] = mtime

    def add_file(self, name: str, content: IO[bytes], size: int, mode: int, mtime: float) -> None:
        """Write a file. ``size`` is what the archive declares, or 0 if it does not say."""
        self.check_totals(more_bytes=size)
        path = self._prepare_path(name)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(f"{self._root}/{path}", flags, mode & 0o777 | 0o600), "wb") as file:
            while chunk := content.read(1 << 20):
                self.check_totals(more_bytes=len(chunk))
                self._size += len(chunk)
                file.write(chunk)
        self._set_time(path, mtime)
        self._files.add(path)

    def add_symlink(self, name: str, target: str) -> None:
        """Record a symbolic link, which ``finish`` makes."""
        if not target or "\0" in target:
            raise BadArchive(f"the link {name!r} has no valid target")
        self.links[self._prepare_path(name)] = target

    def add_hard_link(self, name: str, target: str) -> None:
        """Make a hard link to an earlier member."""
        original = self._relative(target)
        if original == self._relative(name):
            return
        if original in self.links:
            self.add_symlink(name, self.links[original])
            return
        if original not in self._files:
            raise BadArchive(f"{name!r} is a hard link to {target!r}, which is not in the archive")
        path = self._prepare_path(name)
        try:
            os.link(f"{self._root}/{original}", f"{self._root}/{path}")
        except OSError:  # AFS and some parallel file systems have no hard links
            self._size += os.path.getsize(f"{self._root}/{original}")
            self.check_totals()
            shutil.copy2(f"{self._root}/{original}", f"{self._root}/{path}")
        self._files.add(path)

    def remove_top_folder(self, top: str) -> None:
        """Remove a top-level folder with its content. Only ``finish`` may follow."""
        remove_tree(Path(self._root, top))
        for listing in (self.links, self._folder_times):
            for path in [path for path in listing if path.partition("/")[0] == top]:
                del listing[path]

    def finish(self) -> None:
        """Make the links, and set the folders' times."""
        for path, target in self.links.items():
            os.symlink(target, f"{self._root}/{path}")
        for path, mtime in self._folder_times.items():
            self._set_time(path, mtime)

    def _set_time(self, path: str, mtime: float) -> None:
        with suppress(OverflowError, ValueError):
            os.utime(f"{self._root}/{path}", (mtime, mtime))

    def _relative(self, name: str) -> str:
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in parts or "\0" in name:
            raise BadArchive(f"{name!r} would be written outside the folder")
        if len(parts) > self._limits.depth:
            raise BadArchive(f"it nests folders more than {self._limits.depth} deep")
        return "/".join(parts)

    def _prepare_path(self, name: str) -> str:
        """Make room for a file or link. As with tar, a later member replaces an earlier one."""
        path = self.count_member(name)
        if path in self._folders:
            raise BadArchive(f"{name!r} is both a folder and a file or link")
        self._make_folder(path.rpartition("/")[0])
        self.links.pop(path, None)
        if path in self._files:
            self._files.remove(path)
            os.unlink(f"{self._root}/{path}")
        return path

    def _make_folder(self, path: str) -> None:
        if path in self._folders:
            return
        if path in self.links or path in self._files:
            raise BadArchive(f"it would write through the link or file {path!r}")
        self._make_folder(path.rpartition("/")[0])
        os.mkdir(f"{self._root}/{path}")
        self._folders.add(path)


def check_links(links: Iterable[str], *roots: Path) -> None:
    """Raise ``BadArchive`` if any of ``links`` points outside the tree.

    With several ``roots``, the tree is the result of merging the first over the others.
    """
    for link in links:
        if not _stays_inside(link, roots):
            target = os.readlink(roots[0] / link)
            raise BadArchive(f"the link {link!r} -> {target!r} leads outside the folder")


def _stays_inside(link: str, roots: tuple[Path, ...]) -> bool:
    # realpath would pass "../top/file", which leaves the tree once "top" has been renamed.
    reached: list[str] = []
    remaining = link.split("/")[::-1]
    hops = 0
    while remaining and hops <= _MAX_LINK_HOPS:
        part = remaining.pop()
        if part == "..":
            if not reached:
                return False
            reached.pop()
        elif part not in ("", "."):
            path = next(filter(os.path.lexists, (r.joinpath(*reached, part) for r in roots)), None)
            if path is None or not path.is_symlink():
                reached.append(part)
                continue
            target = os.readlink(path)
            if target.startswith("/"):
                return False
            remaining += target.split("/")[::-1]
            hops += 1
    return True  # a loop of links cannot leave the tree
