"""Writes the members of an archive into a folder, and nowhere else.

Links are made last, so no write can pass through one. Nothing here leans on tarfile's filters,
which older Pythons lack.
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

_MOST_HOPS = 40  # as Linux allows


class Limits(NamedTuple):
    """How much one archive may unpack to."""

    size: int = ARCHIVE_BYTES
    members: int = ARCHIVE_MEMBERS
    depth: int = ARCHIVE_DEPTH


class Extraction:
    """Fills a new folder. ``finish`` must be the last call."""

    def __init__(self, root: Path, limits: Limits, *, exact_modes: bool = False) -> None:
        root.mkdir(parents=True, exist_ok=True)
        if any(root.iterdir()):
            raise BadArchive(f"{root} is not empty")
        self.links: dict[str, str] = {}
        self._root = str(root)
        self._limits = limits
        self._exact_modes = exact_modes
        self._folders = {""}
        self._listed_folders: dict[str, tuple[int, float]] = {}
        self._files: set[str] = set()
        self._size = self._members = 0

    def expect(self, members: int, size: int) -> None:
        """Refuse, before anything is written, an archive whose own list passes the limits."""
        self._check_members(members)
        self._check_size(size)

    def skip(self, name: str) -> None:
        """Count a member that is left out, such as a pipe."""
        self._admit(name)

    def folder(self, name: str, mode: int, mtime: float) -> None:
        """Make a folder."""
        path = self._admit(name)
        self._make_folder(path)
        self._listed_folders[path] = mode, mtime

    def file(self, name: str, content: IO[bytes], size: int, mode: int, mtime: float) -> None:
        """Write a file. ``size`` is what the archive declares, or 0 if it does not say."""
        self._check_size(size)
        path = self._vacate(name)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(f"{self._root}/{path}", flags, mode & 0o777 | 0o600), "wb") as file:
            while chunk := content.read(1 << 20):
                self._check_size(len(chunk))
                self._size += len(chunk)
                file.write(chunk)
        self._stamp(path, mode, mtime)
        self._files.add(path)

    def symlink(self, name: str, target: str) -> None:
        """Note a symbolic link."""
        if not target or "\0" in target:
            raise BadArchive(f"the link {name!r} has no valid target")
        self.links[self._vacate(name)] = target

    def hard_link(self, name: str, target: str) -> None:
        """Give an earlier member a second name."""
        original = self._relative(target)
        if original == self._relative(name):
            return
        if original in self.links:
            self.symlink(name, self.links[original])
            return
        if original not in self._files:
            raise BadArchive(f"{name!r} is a hard link to {target!r}, which is not in the archive")
        path = self._vacate(name)
        try:
            os.link(f"{self._root}/{original}", f"{self._root}/{path}")
        except OSError:  # AFS and some parallel file systems have no hard links
            self._size += os.path.getsize(f"{self._root}/{original}")
            self._check_size(0)
            shutil.copy2(f"{self._root}/{original}", f"{self._root}/{path}")
        self._files.add(path)

    def drop(self, top: str) -> None:
        """Take back a top folder and all that is in it. Only ``finish`` may follow."""
        remove_tree(Path(self._root, top))
        for listing in (self.links, self._listed_folders):
            for path in [path for path in listing if path.partition("/")[0] == top]:
                del listing[path]

    def finish(self) -> None:
        """Make the links, and give the folders their times."""
        for path, target in self.links.items():
            os.symlink(target, f"{self._root}/{path}")
        for path, (mode, mtime) in self._listed_folders.items():
            self._stamp(path, mode | 0o700, mtime)

    def _stamp(self, path: str, mode: int, mtime: float) -> None:
        if self._exact_modes:
            inherited = os.stat(f"{self._root}/{path}").st_mode & 0o2000  # a shared store's setgid
            os.chmod(f"{self._root}/{path}", mode & 0o777 | inherited)
        with suppress(OverflowError, ValueError):
            os.utime(f"{self._root}/{path}", (mtime, mtime))

    def _relative(self, name: str) -> str:
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in parts or "\0" in name:
            raise BadArchive(f"{name!r} would be written outside the folder")
        if len(parts) > self._limits.depth:
            raise BadArchive(f"it nests folders more than {self._limits.depth} deep")
        return "/".join(parts)

    def _admit(self, name: str) -> str:
        self._members += 1
        self._check_members(max(self._members, len(self._folders)))
        return self._relative(name)

    def _vacate(self, name: str) -> str:
        """Make room for a file or link. As with tar, a later member replaces an earlier one."""
        path = self._admit(name)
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

    def _check_members(self, count: int) -> None:
        if count > self._limits.members:
            raise BadArchive(f"it has more than {self._limits.members:,} members")

    def _check_size(self, more: int) -> None:
        if self._size + more > self._limits.size:
            raise BadArchive(f"it unpacks to more than {self._limits.size:,} bytes")


def check_links(links: Iterable[str], *roots: Path) -> None:
    """Refuse any of ``links`` that leads out of the tree.

    With several ``roots``, the tree is what laying the first over the others will give.
    """
    for link in links:
        if not _stays_inside(link, roots):
            target = os.readlink(roots[0] / link)
            raise BadArchive(f"the link {link!r} -> {target!r} leads outside the folder")


def _stays_inside(link: str, roots: tuple[Path, ...]) -> bool:
    # realpath would pass "../top/file", which leaves the tree once "top" has been renamed.
    reached: list[str] = []
    ahead = link.split("/")[::-1]
    hops = 0
    while ahead and hops <= _MOST_HOPS:
        part = ahead.pop()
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
            ahead += target.split("/")[::-1]
            hops += 1
    return True  # a loop leads nowhere
