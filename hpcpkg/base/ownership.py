"""Removes, moves and replaces files. Outside a build's own stage, no other module does.

A root, a store or a view often shares its folder with other things, so each removal needs a proof
that hpcpkg wrote the file: a marker put in a folder before it was used, a place among a store's
records, or a list or the file's own content, for which the caller passes a test.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError

MARKER = ".hpcpkg-owned"
RECORDS = ".hpcpkg"
_SHOWN_NAMES = 5

# Says whether hpcpkg wrote an entry, which is given with its path from the top folder.
Proof = Callable[[str, "os.DirEntry[str]"], bool]


class NotOurs(HpcpkgError):
    """Something that hpcpkg did not write stands where it has to write."""

    def __init__(self, path: Path, hint: str = "move it away") -> None:
        super().__init__(f"{path} is in the way: hpcpkg did not make it", hint=hint)


def claim(folder: Path, mode: int = 0o777) -> None:
    """Make ``folder`` and mark all that will be in it as hpcpkg's. One in use is refused."""
    if not is_claimed(folder):
        with suppress(FileExistsError):
            folder.mkdir(mode, parents=True)
        if _is_folder(folder) and not os.listdir(folder):
            adopt(folder)
        elif not is_claimed(folder):  # another process may have been quicker
            raise NotOurs(folder)


def adopt(folder: Path) -> None:
    """Mark a folder that the caller has recognised as hpcpkg's by the records in it."""
    (folder / MARKER).touch()


def is_claimed(folder: Path) -> bool:
    """Whether ``folder`` has hpcpkg's marker."""
    return os.path.lexists(folder / MARKER) and _is_folder(folder)


def remove_claimed(folder: Path) -> None:
    """Remove a marked folder if it exists. The marker goes last, so a kill loses no proof."""
    if is_claimed(folder):
        empty_claimed(folder)
        (folder / MARKER).unlink(missing_ok=True)
    if not remove_if_empty(folder) and os.path.lexists(folder):
        raise NotOurs(folder)


def empty_claimed(folder: Path) -> None:
    """Remove all that is in a marked folder, but for the marker."""
    if not is_claimed(folder):
        raise NotOurs(folder)
    for name in sorted(set(os.listdir(folder)) - {MARKER}):
        remove_tree(folder / name)


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """A marked, empty folder that is removed after the block, unless the block has moved it."""
    remove_claimed(folder)
    claim(folder)
    try:
        yield folder
    finally:
        remove_claimed(folder)


def remove_within(folder: Path, path: Path) -> None:
    """Remove a file or folder that lies in the marked ``folder``, if it exists."""
    if os.path.lexists(path) and not (is_claimed(folder) and folder in path.parents):
        raise NotOurs(path)
    remove_tree(path)


def remove_record(path: Path) -> None:
    """Remove a file or folder among the records of a store or of a prefix, if it exists."""
    if RECORDS not in path.parts:
        raise NotOurs(path)
    remove_tree(path)


def remove_if(path: Path, is_ours: Callable[[Path], bool]) -> bool:
    """Remove one file or link if it exists and passes ``is_ours``, and say whether it did."""
    with suppress(FileNotFoundError):
        if os.path.lexists(path) and is_ours(path):
            path.unlink()
            return True
    return False


def remove_proven(folder: Path, proof: Proof, below: str = "") -> list[str]:
    """Remove what passes ``proof`` from ``folder``, and return the paths of what is left.

    A folder that passes is searched, and goes if it ends empty. No link is followed.
    """
    here, left = folder / below, []
    with suppress(FileNotFoundError):  # another process may be at the same work
        if not os.access(here, os.R_OK | os.W_OK | os.X_OK) and here.stat().st_uid == os.geteuid():
            here.chmod(here.stat().st_mode | 0o700)
        for entry in sorted(os.scandir(here), key=lambda each: each.name):
            name = os.path.join(below, entry.name)
            with suppress(FileNotFoundError):
                if not proof(name, entry):
                    left.append(name)
                elif entry.is_dir(follow_symlinks=False):
                    left += remove_proven(folder, proof, name)
                    remove_if_empty(Path(entry.path))
                else:
                    os.unlink(entry.path)
    return left


def is_bytecode(name: str) -> bool:
    """Whether the path ``name`` is one that Python writes whenever it can, and can write again."""
    folder, _, file = name.rpartition("/")
    return os.path.basename(folder if file.endswith(".pyc") else name) == "__pycache__"


def remove_if_empty(folder: Path) -> bool:
    """Remove a folder that holds nothing, and say whether it did."""
    with suppress(OSError):
        folder.rmdir()
        return True
    return False


def remove_tree(path: Path) -> None:
    """Remove a file, link or folder with no proof. Only a build may call this, in its own stage."""
    import shutil

    if not _is_folder(path):
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    remove_proven(path, lambda name, entry: True)  # what lies in read-only folders
    with suppress(FileNotFoundError):
        path.rmdir()


def move(origin: Path, target: Path) -> None:
    """Rename ``origin``. Nothing is replaced but an empty folder."""
    if os.path.lexists(target) and not _is_folder(origin):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
    os.rename(origin, target)


def move_into(origin: Path, target: Path, below: str = "") -> list[str]:
    """Move from one folder to another each thing whose place is free there, and list those.

    What a closed folder hid is closed itself, where its new folder is open.
    """
    moved, gates = [], [Path(below), *Path(below).parents]
    before, after = (_who_enters([top / each for each in gates]) for top in (origin, target))
    for name in (os.path.join(below, each) for each in sorted(os.listdir(origin / below))):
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


def _who_enters(folders: list[Path]) -> int:
    """The permission bits of the owner, and of the group and others if they can enter all."""
    modes = [folder.stat().st_mode for folder in folders]
    return 0o700 | sum(bits for bits in (0o070, 0o007) if all(m & bits & 0o111 for m in modes))


def replace_if_equal(origin: Path, target: Path) -> bool:
    """Put one file in the place of another that has the same bytes, and say whether it had."""
    import filecmp

    if is_equal := filecmp.cmp(origin, target, shallow=False):
        os.replace(origin, target)
    return is_equal


def free_name(path: Path) -> Path:
    """Where to set aside what was at ``path``: ``NAME.kept``, or else with a number after it."""
    names = (f"{path.name}.kept{f'-{number}' if number > 1 else ''}" for number in count(1))
    return next(each for each in map(path.with_name, names) if not os.path.lexists(each))


def set_aside(path: Path, warn: Callable[[str], None], kept: Path | None = None) -> None:
    """Rename a file that someone wrote or edited to a free name like ``kept``, and say so."""
    move(path, new := free_name(kept or path))
    warn(f"{path} is not as hpcpkg wrote it, and is kept as {new}")


def kept_message(names: list[str], folder: Path) -> str:
    """Tell the user which of their files were spared, and where those are."""
    more = f" and {len(names) - _SHOWN_NAMES} more" if len(names) > _SHOWN_NAMES else ""
    return f"kept in {folder} what hpcpkg did not write: {', '.join(names[:_SHOWN_NAMES])}{more}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A new name beside ``path``. The file that the block makes there replaces it in one step."""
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
