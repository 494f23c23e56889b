"""Finds the shared libraries of packages, and those that the loader would map for a file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.elf import DynamicSection, read_dynamic
from hpcpkg.base.locations import is_system_path
from hpcpkg.base.symbols import Interface, read_interface
from hpcpkg.build.toolchain import is_stub_dir
from hpcpkg.model.receipt import Receipt

_SHARED = re.compile(r".*\.so(\.\d[\w.]*)?")
# Where vendors keep a library that is not in `lib` itself: Cray's for MPICH's ABI, and Intel's.
_VENDOR_FOLDERS = ("lib-abi-mpich", "lib/release")


class Library(NamedTuple):
    """A shared library, by the name that it is asked for."""

    path: Path
    package: Receipt


class Binaries:
    """Reads each file, and lists each package's libraries, only once."""

    def __init__(self) -> None:
        self._dynamic, self._interface = cache(read_dynamic), cache(read_interface)
        self._libraries: dict[str, tuple[list[Path], list[Path]]] = {}

    def dynamic(self, path: Path) -> DynamicSection | None:
        """As ``read_dynamic``."""
        return self._dynamic(path.resolve())

    def interface(self, path: Path) -> Interface:
        """As ``read_interface``."""
        return self._interface(path.resolve())

    def public(self, package: Receipt) -> list[Path]:
        """The shared libraries in the folders that a package offers, under all their names."""
        return self._listed(package)[0]

    def private(self, package: Receipt) -> list[Path]:
        """The shared libraries in its other folders."""
        return self._listed(package)[1]

    def _listed(self, package: Receipt) -> tuple[list[Path], list[Path]]:
        if package.node.hash not in self._libraries:
            public = [path for path in library_files(package) if _SHARED.fullmatch(path.name)]
            deep = () if package.node.external else sorted(package.prefix.rglob("*.so*"))
            private = [path for path in deep if _SHARED.fullmatch(path.name) and _is_usable(path)]
            self._libraries[package.node.hash] = public, private
        return self._libraries[package.node.hash]


def library_files(package: Receipt) -> Iterator[Path]:
    """The files in a package's library folders. In a folder of the system's, only its own."""
    offer = package.offer
    stems = [Path(each).name.partition(".")[0] for each in offer.libraries]
    # libevent owns libevent_core.so, and libz does not own libzstd.so. An MPI has its bindings.
    rest = r"(fort|cxx)?" if "mpi" in package.node.provides else ""
    is_own = re.compile("|".join(rf"{re.escape(s)}{rest}[\d._-]" for s in stems) or "(?!)").match
    folders = [*offer.library_dirs, *map(os.path.dirname, offer.libraries)]
    folders += (f"{package.prefix}/{name}" for name in _VENDOR_FOLDERS if package.node.external)
    for folder in filter(os.path.isdir, dict.fromkeys(folders)):
        is_shared = is_system_path(folder)
        names = (name for name in sorted(os.listdir(folder)) if not is_shared or is_own(name))
        yield from filter(_is_usable, (Path(folder, name) for name in names))


def _is_usable(path: Path) -> bool:
    return not is_stub_dir(path.parent) and path.is_file()


class LibrarySet:
    """The shared libraries of ``packages``. Of two with one name, a build's hides an external's."""

    def __init__(self, binaries: Binaries, packages: Iterable[Receipt]) -> None:
        self._binaries = binaries
        self.by_name: dict[str, Library] = {}
        ordered = sorted(packages, key=lambda package: bool(package.node.external))
        for listing in (binaries.public, binaries.private):
            for package in ordered:
                for path in listing(package):
                    self.by_name.setdefault(path.name, Library(path, package))

    def find(self, needed: str) -> Library | None:
        """The library for an entry of a file's needed list, which may be a path."""
        return self.by_name.get(os.path.basename(needed))

    def mapped_for(self, path: Path) -> list[Library]:
        """The libraries that come with ``path``, in the order in which symbols are looked up."""
        found: dict[str, Library] = {}
        queue = [path]
        for each in queue:
            dynamic = self._binaries.dynamic(each)
            for library in filter(None, map(self.find, dynamic.needed if dynamic else ())):
                if library.path.name not in found:
                    found[library.path.name] = library
                    queue.append(library.path)
        return list(found.values())


def on_run_path(binary: Path, run_path: Iterable[str], name: str) -> Path | None:
    """The library ``name`` in the first folder of a file's ``run_path`` that has it."""
    folders = (re.sub(r"\$\{?ORIGIN\}?", lambda _: str(binary.parent), each) for each in run_path)
    return next(filter(os.path.exists, (Path(folder, name) for folder in folders)), None)
