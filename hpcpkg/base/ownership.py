"""Removes, moves and replaces files. Outside a build's own stage, no other module does.

A root, a store or a view often shares its folder with other files, so each removal needs evidence
that hpcpkg wrote the file. That is a marker put in its folder before use, a path among a store's
records, or a test that the caller passes, of a list of files or of the file's content.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.units import abridged

MARKER = ".hpcpkg-owned"
_SHOWN_NAMES = 5

# Whether hpcpkg wrote an entry. The first argument is its path relative to the top folder.
OwnershipTest = Callable[[str, "os.DirEntry[str]"], bool]


class NotOwned(HpcpkgError):
    """hpcpkg has to write or remove a path that it did not create."""

    def __init__(self, path: Path, hint: str = "move it away") -> None:
        super().__init__(f"{path} is in the way: hpcpkg did not make it", hint=hint)


def claim(folder: Path, mode: int = 0o777) -> None:
    """Create ``folder`` with hpcpkg's marker. An unmarked folder that has files is refused."""
    if not is_claimed(folder):
        with suppress(FileExistsError):
            folder.mkdir(mode, parents=True)
        if _is_folder(folder) and not os.listdir(folder):
            adopt(folder)
        elif not is_claimed(folder):  # another process may have been quicker
            raise NotOwned(folder)


def adopt(folder: Path) -> None:
    """Mark an existing folder that the caller knows to be hpcpkg's."""
    (folder / MARKER).touch()


def is_claimed(folder: Path) -> bool:
    """Whether ``folder`` has hpcpkg's marker."""
    return os.path.lexists(folder / MARKER) and _is_folder(folder)


def remove_claimed(folder: Path) -> None:
    """Remove a marked folder if it exists. The marker goes last, so a killed run can resume."""
    if is_claimed(folder):
        empty_claimed(folder)
        (folder / MARKER).unlink(missing_ok=True)
    if not remove_if_empty(folder) and os.path.lexists(folder):
        raise NotOwned(folder)


def empty_claimed(folder: Path) -> None:
    """Remove everything in a marked folder except the marker."""
    if not is_claimed(folder):
        raise NotOwned(folder)
    for name in sorted(set(os.listdir(folder)) - {MARKER}):
        remove_tree(folder / name)


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """Yield a marked, empty folder, and remove it afterwards unless the block has moved it."""
    remove_claimed(folder)
    claim(folder)
    try:
        yield folder
    finally:
        remove_claimed(folder)


def remove_within(folder: Path, path: Path) -> None:
    """Remove a file or folder inside the marked ``folder``, if it exists."""
    if os.path.lexists(path) and not (is_claimed(folder) and folder in path.parents):
        raise NotOwned(path)
    remove_tree(path)


def remove_record(path: Path) -> None:
    """Remove a file or folder among the records of a store or of a prefix, if it exists."""
    if METADATA_DIR not in path.parts:
        raise NotOwned(path)
    remove_tree(path)


def remove_if(path: Path, is_ours: Callable[[Path], bool]) -> bool:
    """Remove one file or link if it exists and passes ``is_ours``. Return whether it did."""
    with suppress(FileNotFoundError):
        if os.path.lexists(path) and is_ours(path):
            path.unlink()
            return True
    return False


def remove_owned(
    folder: Path, is_owned: OwnershipTest, below: str = "", only: Container[str] | None = None
) -> list[str]:
    """Remove the entries of ``folder`` that pass ``is_owned``, and return the paths that are left.

    A subfolder that passes is searched, and removed if it ends up empty. Links are not followed.
    ``only`` limits this to some names in the subfolder ``below``.
    """
    here, left = folder / below, []
    with suppress(FileNotFoundError):  # another process may be removing the same files
        if not os.access(here, os.R_OK | os.W_OK | os.X_OK) and here.stat().st_uid == os.geteuid():
            here.chmod(here.stat().st_mode | 0o700)
        chosen = (entry for entry in os.scandir(here) if only is None or entry.name in only)
        for entry in sorted(chosen, key=lambda each: each.name):
            name = os.path.join(below, entry.name)
            with suppress(FileNotFoundError):
                if not is_owned(name, entry):
                    left.append(name)
                elif entry.is_dir(follow_symlinks=False):
                    left += remove_owned(folder, is_owned, name)
                    remove_if_empty(Path(entry.path))
                else:
                    os.unlink(entry.path)
    return left


def is_bytecode(name: str) -> bool:
    """Whether the path ``name`` is a ``__pycache__`` or a file in one, which Python recreates."""
    folder, _, file = name.rpartition("/")
    return os.path.basename(folder if file.endswith(".pyc") else name) == "__pycache__"


def remove_if_empty(folder: Path) -> bool:
    """Remove a folder if it is empty, and return whether it was removed."""
    with suppress(OSError):
        folder.rmdir()
        return True
    return False


def remove_tree(path: Path) -> None:
    """Remove a file, link or folder unchecked. Only a build may call this, in its own stage."""
    import shutil

    if not _is_folder(path):
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    remove_owned(path, lambda name, entry: True)  # the contents of read-only folders
    with suppress(FileNotFoundError):
        path.rmdir()


def move(origin: Path, target: Path) -> None:
    """Rename ``origin``. An existing ``target`` is an error, unless it is an empty folder."""
    if os.path.lexists(target) and not _is_folder(origin):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
    os.rename(origin, target)


def move_into(
    origin: Path, target: Path, below: str = "", only: Container[str] | None = None
) -> list[str]:
    """Move each entry of ``origin`` whose path is free in ``target``, and return those paths.

    An entry that moves from a private folder to a public one loses permissions, to stay private.
    ``only`` limits this to some names in the subfolder ``below``.
    """
    moved, parents = [], [Path(below), *Path(below).parents]
    before, after = (_access_mask([top / each for each in parents]) for top in (origin, target))
    chosen = (each for each in os.listdir(origin / below) if only is None or each in only)
    for name in (os.path.join(below, each) for each in sorted(chosen)):
        if _is_folder(origin / name) and _is_folder(target / name):
            moved += move_into(origin, target, name)
            remove_if_empty(origin / name)
        elif not os.path.lexists(target / name):
            with suppress(PermissionError):
                if after & ~before and not (origin / name).is_symlink():
                    (origin / name).chmod((origin / name).stat().st_mode & (0o7000 | before))
                os.rename(origin / name, target / name)
                moved.append(name)
    return moved


def _access_mask(folders: list[Path]) -> int:
    """The owner's permission bits, and those of group and others if they can enter all folders."""
    modes = [folder.stat().st_mode for folder in folders]
    return 0o700 | sum(bits for bits in (0o070, 0o007) if all(m & bits & 0o111 for m in modes))


def replace_if_equal(origin: Path, target: Path) -> bool:
    """Move ``origin`` over ``target`` if they have the same bytes, and return whether they had."""
    import filecmp

    if is_equal := filecmp.cmp(origin, target, shallow=False):
        os.replace(origin, target)
    return is_equal


def backup_name(path: Path) -> Path:
    """An unused name for keeping ``path``: ``NAME.kept``, ``NAME.kept-2`` and so on."""
    names = (f"{path.name}.kept{f'-{number}' if number > 1 else ''}" for number in count(1))
    return next(each for each in map(path.with_name, names) if not os.path.lexists(each))


def set_aside(path: Path, warn: Callable[[str], None], kept: Path | None = None) -> None:
    """Rename a file that someone wrote or edited to ``backup_name(kept or path)``, and warn."""
    move(path, new := backup_name(kept or path))
    warn(f"{path} is not as hpcpkg wrote it, and is kept as {new}")


def kept_message(names: list[str], folder: Path) -> str:
    """A message that lists the user's files that were kept in ``folder``."""
    return f"kept in {folder} what hpcpkg did not write: {abridged(names, _SHOWN_NAMES)}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path. The file that the block creates there then replaces ``path``."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A process id is not unique among the nodes that share a file system.
    draft = path.with_name(f".{path.name[:200]}.{os.urandom(6).hex()}.tmp")
    try:
        yield draft
        if os.path.lexists(draft):
            os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
