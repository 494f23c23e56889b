"""Finds files, and turns lists of libraries and headers into flags."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

Files = TypeVar("Files", bound="FileList")
_SYSTEM_PREFIXES = ("/", "/usr", "/usr/local")
_HEADER_SUFFIXES = ("h", "hpp", "hh", "H", "txx", "tcc", "icc", "mod", "inc", "cuh")


def _as_list(given: Any) -> list[str]:
    return [str(given)] if isinstance(given, (str, os.PathLike)) else list(map(str, given))


class FileList:
    """An ordered list of paths without duplicates."""

    def __init__(self, files: Any) -> None:
        self.files = list(dict.fromkeys(_as_list(files)))

    @property
    def directories(self) -> list[str]:
        """The folders of the files."""
        return list(dict.fromkeys(filter(None, map(os.path.dirname, self.files))))

    @property
    def basenames(self) -> list[str]:
        """The names of the files, without folders."""
        return list(dict.fromkeys(map(os.path.basename, self.files)))

    def joined(self, separator: str = " ") -> str:
        """The paths as one string."""
        return separator.join(self.files)

    def __getitem__(self, index: Any) -> Any:
        return type(self)(self.files[index]) if isinstance(index, slice) else self.files[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __add__(self: Files, other: Iterable[str]) -> Files:
        return type(self)([*self.files, *other])

    def __radd__(self: Files, other: Iterable[str]) -> Files:
        return type(self)([*other, *self.files])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FileList) and self.files == other.files

    def __str__(self) -> str:
        return self.joined()


class LibraryList(FileList):
    """Library files."""

    libraries = property(lambda self: self.files)

    @property
    def names(self) -> list[str]:
        """What follows ``-l`` for each."""
        names = (re.sub(r"^lib|\.(so|a)(\.[\d.]+)?$", "", name) for name in self.basenames)
        return list(dict.fromkeys(names))

    @property
    def search_flags(self) -> str:
        """``-L`` for each folder."""
        return " ".join(f"-L{folder}" for folder in self.directories)

    @property
    def link_flags(self) -> str:
        """``-l`` for each library."""
        return " ".join(f"-l{name}" for name in self.names)

    @property
    def ld_flags(self) -> str:
        """The ``-L`` and ``-l`` flags."""
        return f"{self.search_flags} {self.link_flags}"


class HeaderList(FileList):
    """Header files."""

    def __init__(self, files: Any) -> None:
        super().__init__(files)
        self._directories: list[str] | None = None
        self._macros: list[str] = []

    headers = property(lambda self: self.files)

    @property
    def directories(self) -> list[str]:
        """The folders to search: for a header below an ``include``, that folder."""
        if self._directories is not None:
            return self._directories
        folders = (re.sub(r"(.*/include)/.*", r"\1", path) for path in super().directories)
        return list(dict.fromkeys(folders))

    @directories.setter
    def directories(self, folders: Any) -> None:
        self._directories = [os.path.normpath(folder) for folder in _as_list(folders)]

    @property
    def names(self) -> list[str]:
        """The names of the headers, without folders or suffixes."""
        return list(dict.fromkeys(os.path.splitext(name)[0] for name in self.basenames))

    def add_macro(self, macro: str) -> None:
        """Add a definition, such as ``-DBOOST_LIB_NAME=boost_regex``, to ``cpp_flags``."""
        self._macros.append(macro)

    @property
    def macro_definitions(self) -> str:
        """The definitions that ``add_macro`` added."""
        return " ".join(self._macros)

    @property
    def include_flags(self) -> str:
        """``-I`` for each folder."""
        return " ".join(f"-I{folder}" for folder in self.directories)

    @property
    def cpp_flags(self) -> str:
        """The ``-I`` flags and the macro definitions."""
        return f"{self.include_flags} {self.macro_definitions}".strip()


def _entries(root: str, depth: int | None) -> Iterator[str]:
    """The paths below ``root``, breadth first. Links are followed, but each folder only once."""
    level, seen = [root], set()
    while level and (depth is None or depth >= 0):
        folders, level, depth = level, [], None if depth is None else depth - 1
        for folder in folders:
            try:
                status = os.stat(folder)
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            except OSError:
                continue
            if (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))
                yield from (entry.path for entry in entries)
                level += [entry.path for entry in entries if os.path.isdir(entry)]


def find(root: Any, files: Any, recursive: bool = True, max_depth: int | None = None) -> list[str]:
    """The paths below ``root`` that match the patterns ``files``, in the patterns' order."""
    roots = [os.path.abspath(folder) for folder in _as_list(root)]
    paths = [path for top in roots for path in _entries(top, max_depth if recursive else 0)]
    found: list[str] = []
    for pattern in _as_list(files):
        if "/" in pattern:
            folders = [*roots, *(filter(os.path.isdir, paths) if recursive else ())]
            for folder in folders:
                found += sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))
        else:
            matches = re.compile(fnmatch.translate(pattern)).match
            found += [path for path in paths if matches(path.rpartition("/")[2])]
    return list(dict.fromkeys(found))


def find_first(root: Any, files: Any, bfs_depth: int = 2) -> str | None:
    """The nearest path below ``root`` that matches one of ``files``."""
    patterns = _as_list(files)
    for path in _entries(str(root), None):
        if any(fnmatch.fnmatchcase(os.path.basename(path), pattern) for pattern in patterns):
            return path
    return None


def find_headers(headers: Any, root: Any, recursive: bool = False) -> HeaderList:
    """The headers of these names, which have no suffix."""
    patterns = [f"{name}.{suffix}" for name in _as_list(headers) for suffix in _HEADER_SUFFIXES]
    return HeaderList(find(root, patterns, recursive))


def find_all_headers(root: Any) -> HeaderList:
    """Every header below ``root``."""
    return find_headers("*", root, recursive=True)


def find_libraries(
    libraries: Any,
    root: Any,
    shared: bool = True,
    recursive: bool = False,
    runtime: bool = True,
    max_depth: int | None = None,
) -> LibraryList:
    """The libraries of these names, which have no suffix. The usual folders are tried first."""
    patterns = [f"{name}.{'so' if shared else 'a'}" for name in _as_list(libraries)]
    if not recursive:
        return LibraryList(find(root, patterns, recursive=False))
    names = ("lib", "lib64", f"lib/{os.uname().machine}-linux-gnu")
    usual = [os.path.join(root, name) for name in names]
    searches = [*((folder, 0) for folder in usual), *((folder, max_depth) for folder in usual[:2])]
    # All of /usr takes minutes to search, and holds other packages' private copies.
    if os.path.normpath(root) not in _SYSTEM_PREFIXES:
        searches.append((root, max_depth))
    results = (find(folder, patterns, max_depth=depth) for folder, depth in searches)
    return LibraryList(next(filter(None, results), []))


def find_all_libraries(root: Any, recursive: bool = False) -> LibraryList:
    """Every library in ``root``, shared ones first."""
    return find_libraries("*", root, True, recursive) + find_libraries("*", root, False, recursive)


def find_system_libraries(libraries: Any, shared: bool = True) -> LibraryList:
    """The operating system's libraries of these names."""
    found = LibraryList([])
    for name in _as_list(libraries):
        results = (
            find_libraries(name, root, shared, True, max_depth=0) for root in _SYSTEM_PREFIXES
        )
        found += next(filter(None, results), [])
    return found
