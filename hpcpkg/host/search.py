"""Finds the commands and libraries from which installed software may be detected."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from hpcpkg.base.locations import WRAPPERS_DIR
from hpcpkg.host.commands import is_command, search_path_folders

_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_MULTIARCH = f"lib/{os.uname().machine.replace('ppc', 'powerpc')}-linux-gnu"
_LIBRARY_PARTS = ("lib", "lib64", _MULTIARCH)
_INSIDE_PREFIX = r"/(s?bin|lib|lib64|lib/[^/]*-linux-gnu\w*)\Z"


def prefix_of(folder: Path) -> Path:
    """The folder above a ``bin`` or ``lib``, or else the folder itself."""
    return Path(re.sub(_INSIDE_PREFIX, "", str(folder)) or "/")


def is_environment(folder: Path) -> bool:
    """Whether ``folder`` is part of a conda or Python environment, which may not last."""
    return any(os.path.exists(prefix_of(folder) / mark) for mark in ("conda-meta", "pyvenv.cfg"))


class Search:
    """Folders of commands and of libraries to search. Folders in ``store`` are left out."""

    def __init__(
        self, commands: Iterable[Path], libraries: Iterable[Path], store: Path | None = None
    ) -> None:
        self.store = store
        self.commands = self._distinct(commands)
        self.libraries = self._distinct(libraries)
        self._listings: dict[Path, list[str]] = {}

    @classmethod
    def of_prefixes(cls, paths: Sequence[Path], store: Path | None = None) -> Search:
        """A search of folders that are each a prefix, or the ``bin`` or ``lib`` of one."""
        commands = (path / part for path in paths for part in ("bin", ""))
        libraries = (path / part for path in paths for part in (*_LIBRARY_PARTS, ""))
        return cls(commands, libraries, store)

    @classmethod
    def of_environment(cls, environ: Mapping[str, str], store: Path | None = None) -> Search:
        """A search of the folders in the user's PATH, CMAKE_PREFIX_PATH and LD_LIBRARY_PATH."""
        commands = search_path_folders("PATH", environ)
        prefixes = [*search_path_folders("CMAKE_PREFIX_PATH", environ), *map(prefix_of, commands)]
        libraries = [prefix / part for prefix in prefixes for part in _LIBRARY_PARTS]
        return cls(commands, [*search_path_folders("LD_LIBRARY_PATH", environ), *libraries], store)

    def without_environments(self) -> Search:
        """This search, less conda and Python environments."""
        parts = (self.commands, self.libraries)
        commands, libraries = ([f for f in part if not is_environment(f)] for part in parts)
        return Search(commands, libraries, self.store)

    def matching(self, executables: Sequence[str], libraries: Sequence[str]) -> list[Path]:
        """The files whose names match, folder by folder and the shortest name first."""
        found: list[Path] = []
        for folder in self.commands if executables else ():
            for path in filter(is_command, self._files_matching(folder, executables)):
                found += self._resolve_command(path, executables)
        for folder in self.libraries if libraries else ():
            found += filter(os.path.isfile, self._files_matching(folder, libraries))
        return [path for path in dict.fromkeys(found) if self._is_searched(path.parent)]

    def _resolve_command(self, path: Path, patterns: Sequence[str]) -> list[Path]:
        """The commands to probe for ``path``, which may only be a link into the real prefix."""
        real = Path(os.path.realpath(path))
        if real.name in _LAUNCHERS:
            return [path] if path.name == real.name else []
        if real.parent == path.parent or real.parent.name != "bin" or is_environment(path.parent):
            return [path]
        names = self._files_matching(real.parent, patterns)
        return [name for name in names if os.path.realpath(name) == str(real)] or [path]

    def _files_matching(self, folder: Path, patterns: Sequence[str]) -> Iterator[Path]:
        if folder not in self._listings:
            try:
                self._listings[folder] = sorted(os.listdir(folder), key=lambda n: (len(n), n))
            except OSError:
                self._listings[folder] = []
        searches = [re.compile(pattern).search for pattern in patterns]
        return (folder / n for n in self._listings[folder] if any(test(n) for test in searches))

    def _distinct(self, folders: Iterable[Path]) -> list[Path]:
        real = dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders)
        return [folder for folder in real if os.path.isdir(folder) and self._is_searched(folder)]

    def _is_searched(self, folder: Path) -> bool:
        # What a shim of pyenv or asdf runs depends on the current folder and the user's shell.
        # An environment's wrapper would bring that environment into every build.
        if folder.name == "shims" or folder.parent.parent.name == WRAPPERS_DIR:
            return False
        return self.store is None or not folder.is_relative_to(os.path.realpath(self.store))
