"""Keeps a package's earlier install while it is built again under the same hash.

Its receipt is renamed, and once the rebuild needs the prefix, its files move to
``.hpcpkg/previous``. After a kill between any two steps, the next ``finish_rebuild`` completes or
undoes the work. The caller holds the node's lock.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.store.home import CLAIM, MANIFEST, ORIGINS, PREVIOUS_RECEIPT, RECEIPT
from hpcpkg.store.manifest import manifest_test, record_added

Warn = Callable[[str], None]

_PREVIOUS = f"{METADATA_DIR}/previous"
_RECORDS = (MANIFEST, ORIGINS)


def prefix_entries(home: Path) -> list[Path]:
    """The entries of a prefix, except hpcpkg's own records."""
    return [path for path in home.iterdir() if path.name != METADATA_DIR]


def previous_receipt(home: Path) -> Path | None:
    """The path of the earlier install's receipt, if a rebuild is in progress or was killed."""
    # The first release kept it in the second place when it rebuilt a working tree.
    return next(filter(os.path.lexists, (home / PREVIOUS_RECEIPT, _backup(home, RECEIPT))), None)


def begin_rebuild(home: Path, warn: Warn) -> bool:
    """Rename a package's receipt, and return whether it had one. Its files stay for now."""
    if not os.path.lexists(home / RECEIPT):
        return False
    finish_rebuild(home, warn)
    ownership.move(home / RECEIPT, home / PREVIOUS_RECEIPT)
    return True


def clear_prefix(home: Path, warn: Warn) -> None:
    """Empty a prefix. The files of an earlier install are kept, and so are those of users."""
    ownership.remove_record(home / CLAIM)
    if previous_receipt(home) and not _backup(home, "files").exists():
        _backup(home, "moving").mkdir(parents=True, exist_ok=True)
        for record in _RECORDS:
            if (home / record).is_file():
                shutil.copy2(home / record, _backup(home, record))
        for path in prefix_entries(home):
            _move_entry(path, _backup(home, "moving"))
        ownership.move(_backup(home, "moving"), _backup(home, "files"))
    remove_files(home, ownership_test(home), home, warn)
    ownership.remove_record(home / MANIFEST)


def finish_rebuild(home: Path, warn: Warn) -> bool:
    """Remove the earlier install if a new one exists. Otherwise restore it, and return True."""
    old_receipt = previous_receipt(home)
    restores = old_receipt is not None and not os.path.lexists(home / RECEIPT)
    if old_receipt and restores:
        _restore(home, warn)
        ownership.move(old_receipt, home / RECEIPT)
    elif _backup(home, "files").exists():
        _remove_previous(home, warn)
    for record in (PREVIOUS_RECEIPT, _PREVIOUS):
        ownership.remove_record(home / record)
    return restores


def ownership_test(home: Path) -> ownership.OwnershipTest:
    """A test for hpcpkg's files in a prefix: those in its manifest, or all if it is unfinished."""
    is_finished = any(os.path.lexists(home / record) for record in (MANIFEST, RECEIPT))
    return manifest_test(home / MANIFEST) if is_finished else lambda name, entry: True


def remove_files(folder: Path, is_owned: ownership.OwnershipTest, home: Path, warn: Warn) -> None:
    """Empty ``folder`` except for its records. Files that fail ``is_owned`` go beside ``home``."""
    left = ownership.remove_owned(
        folder, lambda name, e: name != METADATA_DIR and is_owned(name, e)
    )
    _set_aside(folder, [name for name in left if name != METADATA_DIR], home, warn)


def _set_aside(folder: Path, names: list[str], home: Path, warn: Warn) -> None:
    if entries := prefix_entries(folder):
        kept = ownership.backup_name(home)
        kept.mkdir(folder.stat().st_mode & 0o777, parents=True)
        for path in entries:
            _move_entry(path, kept)
        warn(ownership.kept_message(names, kept))


def _restore(home: Path, warn: Warn) -> None:
    if _backup(home, "files").exists():
        clear_prefix(home, warn)
        ownership.move(_backup(home, "files"), _backup(home, "moving"))
    for path in list(_backup(home, "moving").glob("*")):
        _move_entry(path, home)
    for record in _RECORDS:
        if _backup(home, record).exists():
            shutil.copy2(_backup(home, record), home / record)


def _remove_previous(home: Path, warn: Warn) -> None:
    """Remove the earlier install's files. Users' files return to the prefix if they can."""
    files = _backup(home, "files")
    left = ownership.remove_owned(files, manifest_test(_backup(home, MANIFEST)))
    # Without a manifest, stale files of the package cannot be distinguished from the user's.
    if _backup(home, MANIFEST).exists() and (moved := ownership.move_into(files, home)):
        record_added(home, moved)
        warn(ownership.kept_message(moved, home))
    _set_aside(files, [name for name in left if os.path.lexists(files / name)], home, warn)


def _move_entry(path: Path, folder: Path) -> None:
    """Move ``path`` into ``folder``. A read-only folder is made writable during the move."""
    mode, target = path.lstat().st_mode, folder / path.name
    is_read_only = path.is_dir() and not path.is_symlink() and not os.access(path, os.W_OK)
    if is_read_only:
        path.chmod(mode | 0o200)
    ownership.move(path, target)
    if is_read_only:
        target.chmod(mode)


def _backup(home: Path, name: str) -> Path:
    return home / _PREVIOUS / Path(name).name
