"""Finds libraries, headers and search paths in the conventional folders of a prefix."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from hpcpkg.base.locations import is_system_path
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.receipt import Offer

_SEARCH_PATHS = (
    ("PATH", "sbin"),
    ("PATH", "bin"),
    ("MANPATH", "man"),
    ("MANPATH", "share/man"),
    ("ACLOCAL_PATH", "share/aclocal"),
    ("PKG_CONFIG_PATH", "share/pkgconfig"),
    ("PKG_CONFIG_PATH", "lib64/pkgconfig"),
    ("PKG_CONFIG_PATH", "lib/pkgconfig"),
    ("CMAKE_PREFIX_PATH", ""),
)


def library_dirs(prefix: Path) -> list[Path]:
    """The folders of ``prefix`` that hold libraries, Debian's multiarch ones included."""
    folders = [prefix / "lib", prefix / "lib64", prefix / "lib" / f"{os.uname().machine}-linux-gnu"]
    distinct = {folder.resolve(): folder for folder in reversed(folders) if folder.is_dir()}
    return list(reversed(distinct.values()))


def default_offer(prefix: Path, names: Sequence[str] = ()) -> Offer:
    """The libraries ``names`` (by default all; shared if possible) and folders of ``prefix``."""
    folders = library_dirs(prefix)
    if not names and not is_system_path(prefix):
        files = (file for folder in folders for file in folder.glob("lib*"))
        names = sorted({file.stem for file in files if file.suffix in (".so", ".a")})
    libraries = []
    for name in names:
        candidates = (folder / (name + suffix) for suffix in (".so", ".a") for folder in folders)
        libraries += [str(file) for file in candidates if file.exists()][:1]
    includes = (str(prefix / "include"),) if (prefix / "include").is_dir() else ()
    return Offer(tuple(libraries), tuple(map(str, folders)), includes)


def search_path_ops(prefix: Path) -> list[EnvOp]:
    """The environment changes that put the folders of ``prefix`` on the usual search paths."""
    found = ((name, prefix / part) for name, part in _SEARCH_PATHS)
    return [
        EnvOp("prepend_path", name, str(path))
        for name, path in found
        if path.is_dir() and not is_system_path(path)
    ]
