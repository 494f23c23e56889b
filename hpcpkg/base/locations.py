"""Where hpcpkg's own files are, and which folders belong to the operating system."""

from __future__ import annotations

import os
from pathlib import Path

PACKAGE_DIR = Path(__file__).parent.parent
METADATA_DIR = ".hpcpkg"  # holds hpcpkg's records, in a store and in each prefix
WRAPPERS_DIR = "compiler-wrappers"  # of an environment, with a folder VIEW/bin for each view
SYSTEM_PREFIXES = ("/", "/usr", "/usr/local")


def shipped(name: str) -> Path:
    """The folder ``repo``, ``config`` or ``share``: inside a wheel, or at the top of a checkout."""
    packaged = PACKAGE_DIR / "_data" / name
    return packaged if packaged.is_dir() else PACKAGE_DIR.parent / name


def patchelf_command() -> str:
    """The ``patchelf`` that was installed with hpcpkg, whose folder need not be on PATH."""
    import shutil
    import sysconfig

    folders = [sysconfig.get_path("scripts", scheme) for scheme in ("posix_prefix", "posix_user")]
    folders += [sysconfig.get_path("scripts"), str(PACKAGE_DIR.parent / "bin"), *os.get_exec_path()]
    return shutil.which("patchelf", path=os.pathsep.join(folders)) or "patchelf"


def is_system_path(path: str | Path) -> bool:
    """Whether tools search ``path`` by default. Listing it early would hide other packages."""
    normal = os.path.normpath(path)
    if normal in SYSTEM_PREFIXES:
        return True
    parts = normal.split("/")[1:]
    for prefix in (["usr", "local"], ["usr"], []):
        if parts[: len(prefix)] == prefix:
            rest = [part for part in parts[len(prefix) :] if "-linux-" not in part]
            return "/".join(rest) in _SYSTEM_FOLDERS
    return False


_SYSTEM_FOLDERS = frozenset(
    {"bin", "sbin", "include", "lib", "lib64", "man", "share", "share/man", "share/aclocal"}
    | {f"{parent}/pkgconfig" for parent in ("lib", "lib64", "share")}
)
