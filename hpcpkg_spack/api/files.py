"""Copies, links and removes files."""

from __future__ import annotations

import glob
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Optional

from hpcpkg_spack.api.errors import InstallError

Ignore = Optional[Callable[[str], bool]]


def join_path(first: Any, *parts: Any) -> str:
    """Join paths, of any type that prints as one."""
    return os.path.join(str(first), *map(str, parts))


def ancestor(path: Any, n: int = 1) -> str:
    """The folder ``n`` levels above ``path``."""
    return os.path.abspath(os.path.join(path, *[".."] * n))


def path_contains_subdirectory(path: Any, root: Any) -> bool:
    """Whether ``path`` is ``root`` or is below it."""
    return Path(os.path.abspath(path)).is_relative_to(os.path.abspath(root))


def can_access(path: Any) -> bool:
    """Whether ``path`` can be read and written."""
    return os.access(path, os.R_OK | os.W_OK)


def mkdir(path: Any, mode: int = 0o777) -> None:
    """Make a folder. hpcpkg has made the stage's ``tmp`` already, which Spack leaves to recipes."""
    if str(path) != os.environ.get("TMPDIR"):
        os.mkdir(path, mode)


def mkdirp(*paths: Any, mode: int | None = None, **_: Any) -> None:
    """Make folders, with their parents."""
    for path in paths:
        os.makedirs(path, exist_ok=True)
        if mode is not None:
            os.chmod(path, mode)


def touch(path: Any) -> None:
    """Create a file, or update its time stamp."""
    Path(path).touch()


def touchp(path: Any) -> None:
    """As ``touch``, making the folders above it."""
    mkdirp(Path(path).parent)
    touch(path)


@contextmanager
def working_dir(path: Any, *, create: bool = False) -> Iterator[None]:
    """Run a block in another folder."""
    if create:
        mkdirp(path)
    before = os.getcwd()
    os.chdir(path)
    try:
        yield
    finally:
        os.chdir(before)


def set_executable(path: Any) -> None:
    """Let whoever can read ``path`` run it."""
    mode = os.stat(path).st_mode
    os.chmod(path, mode | (mode & 0o444) >> 2)


def set_install_permissions(path: Any) -> None:
    """Let everyone read ``path``, and enter it if it is a folder."""
    if not os.path.islink(path):
        os.chmod(path, 0o755 if os.path.isdir(path) else 0o644)


def _matches(pattern: Any) -> list[str]:
    found = [str(pattern)] if os.path.lexists(pattern) else sorted(glob.glob(str(pattern)))
    if not found:
        raise FileNotFoundError(f"no file matches {pattern}")
    return found


def _copy_file(source: str, target: Any, installing: bool) -> None:
    written = shutil.copy(source, target)
    if installing:
        os.chmod(written, 0o644 | os.stat(source).st_mode & 0o111)


def copy(src: Any, dest: Any, _permissions: bool = False) -> None:
    """Copy the files that match ``src`` to a file or into a folder."""
    sources = _matches(src)
    if len(sources) > 1 and not os.path.isdir(dest):
        raise InstallError(f"{src} matches several files, and {dest} is not a folder")
    for source in sources:
        _copy_file(source, dest, _permissions)


def install(src: Any, dest: Any) -> None:
    """As ``copy``, with the permissions of an installed file."""
    copy(src, dest, True)


def copy_tree(
    src: Any, dest: Any, symlinks: bool = True, ignore: Ignore = None, _permissions: bool = False
) -> None:
    """Merge the folders that match ``src`` into ``dest``. ``ignore`` is given relative paths."""
    for top in map(os.path.abspath, _matches(src)):
        if path_contains_subdirectory(dest, top):
            raise InstallError(f"cannot copy {top} into itself")
        for folder, folders, files in os.walk(top, followlinks=not symlinks):
            inner = os.path.relpath(folder, top)
            mkdirp(os.path.join(dest, inner))
            for name in [*folders, *files]:
                relative = os.path.normpath(os.path.join(inner, name))
                source, target = os.path.join(top, relative), os.path.join(dest, relative)
                if ignore and ignore(relative):
                    folders[:] = [each for each in folders if each != name]
                elif symlinks and os.path.islink(source):
                    force_symlink(_moved_link(source, top, dest), target)
                elif name in files:
                    force_remove(target)
                    _copy_file(source, target, _permissions)


def _moved_link(link: str, top: str, dest: Any) -> str:
    target = os.readlink(link)
    if os.path.isabs(target) and path_contains_subdirectory(target, top):
        return os.path.abspath(os.path.join(dest, os.path.relpath(target, top)))
    return target


def install_tree(src: Any, dest: Any, symlinks: bool = True, ignore: Ignore = None) -> None:
    """As ``copy_tree``, with the permissions of installed files."""
    copy_tree(src, dest, symlinks, ignore, True)


class LinkTree:
    """A folder whose files can be linked into another."""

    def __init__(self, source_root: Any) -> None:
        if not os.path.isdir(source_root):
            raise FileNotFoundError(f"there is no folder {source_root}")
        self._root = Path(source_root).absolute()

    def merge(self, dest_root: Any) -> None:
        """Make the same folders in ``dest_root``, with a link for each file."""
        for folder, folders, files in os.walk(self._root):
            target = Path(dest_root, Path(folder).relative_to(self._root))
            mkdirp(target)
            linked = (name for name in folders if Path(folder, name).is_symlink())
            for name in (*files, *linked):
                if os.path.lexists(target / name):
                    raise InstallError(f"cannot link {folder}/{name}: {target / name} exists")
                (target / name).symlink_to(Path(folder, name))


def force_remove(*paths: Any) -> None:
    """Remove files, if they are there."""
    for path in paths:
        with suppress(OSError):
            os.remove(path)


def force_symlink(src: Any, dest: Any) -> None:
    """Create a link, replacing any file at ``dest``."""
    force_remove(dest)
    os.symlink(src, dest)


def remove_linked_tree(path: Any) -> None:
    """Remove a folder; if it is a link, both the link and its target."""
    if os.path.exists(path):
        shutil.rmtree(os.path.realpath(path))
        force_remove(path)


def _remove(path: Any) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.remove(path)


def remove_directory_contents(path: Any) -> None:
    """Empty a folder."""
    for entry in list(os.scandir(path)) if os.path.isdir(path) else ():
        _remove(entry.path)


@contextmanager
def safe_remove(*patterns: Any) -> Iterator[None]:
    """Remove what matches ``patterns``, unless the block fails."""
    paths = {path for pattern in patterns for path in glob.glob(str(pattern))}
    yield
    for path in filter(os.path.lexists, sorted(paths)):
        _remove(path)


@contextmanager
def keep_modification_time(*paths: Any) -> Iterator[None]:
    """Restore the time stamps of files after a block, so that make does not see an edit."""
    before = {path: os.stat(path) for path in paths if os.path.exists(path)}
    yield
    for path, status in before.items():
        if os.path.exists(path):
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def has_shebang(path: Any) -> bool:
    """Whether ``path`` is a script."""
    with open(path, "rb") as file:
        return file.read(2) == b"#!"


@contextmanager
def writable(path: Any) -> Iterator[None]:
    """Let the owner write a file for the length of a block."""
    mode = stat.S_IMODE(os.stat(path).st_mode)
    os.chmod(path, mode | stat.S_IWUSR)
    try:
        yield
    finally:
        os.chmod(path, mode)
