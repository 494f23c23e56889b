"""Keeps a package's earlier install while it is built again under the same hash.

Its receipt is renamed, and once the rebuild needs the prefix, its files move to ``previous/`` in
its records. A kill between any two steps leaves a state that the next ``settle`` can finish. The
caller holds the node's lock.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.model.receipt import METADATA_DIR
from hpcpkg.store.home import CLAIM, MANIFEST, ORIGINS, RECEIPT, SET_ASIDE
from hpcpkg.store.manifest import installed_by, record_added

Warn = Callable[[str], None]

_PREVIOUS = f"{METADATA_DIR}/previous"
_RECORDS = (MANIFEST, ORIGINS)


def prefix_entries(home: Path) -> list[Path]:
    """What is in a prefix, but for hpcpkg's own records."""
    return [path for path in home.iterdir() if path.name != METADATA_DIR]


def retired_receipt(home: Path) -> Path | None:
    """The file of the earlier install's receipt, if a rebuild has begun and not been settled."""
    # The first release kept it in the second place when it rebuilt a working tree.
    return next(filter(os.path.lexists, (home / SET_ASIDE, _kept(home, RECEIPT))), None)


def retire(home: Path, warn: Warn) -> bool:
    """Make a package count as not installed, and say whether it did. Its files stay for now."""
    if not os.path.lexists(home / RECEIPT):
        return False
    settle(home, warn)
    ownership.move(home / RECEIPT, home / SET_ASIDE)
    return True


def clear_prefix(home: Path, warn: Warn) -> None:
    """Empty a prefix. The files of a retired install are kept, and so are those of users."""
    ownership.remove_record(home / CLAIM)
    if retired_receipt(home) and not _kept(home, "files").exists():
        _kept(home, "moving").mkdir(parents=True, exist_ok=True)
        for record in _RECORDS:
            if (home / record).is_file():
                shutil.copy2(home / record, _kept(home, record))
        for path in prefix_entries(home):
            _move_entry(path, _kept(home, "moving"))
        ownership.move(_kept(home, "moving"), _kept(home, "files"))
    remove_files(home, contents_proof(home), home, warn)
    ownership.remove_record(home / MANIFEST)


def settle(home: Path, warn: Warn) -> bool:
    """Drop the retired install if there is a new one. Otherwise put it back, and return True."""
    retired = retired_receipt(home)
    goes_back = retired is not None and not os.path.lexists(home / RECEIPT)
    if retired and goes_back:
        _restore(home, warn)
        ownership.move(retired, home / RECEIPT)
    elif _kept(home, "files").exists():
        _drop(home, warn)
    for record in (SET_ASIDE, _PREVIOUS):
        ownership.remove_record(home / record)
    return goes_back


def contents_proof(home: Path) -> ownership.Proof:
    """What in a prefix is hpcpkg's: what its manifest lists, or all of an unfinished build."""
    is_finished = any(os.path.lexists(home / record) for record in (MANIFEST, RECEIPT))
    return installed_by(home / MANIFEST) if is_finished else lambda name, entry: True


def remove_files(folder: Path, proof: ownership.Proof, home: Path, warn: Warn) -> None:
    """Empty ``folder`` but for its records. What fails ``proof`` is set aside beside ``home``."""
    left = ownership.remove_proven(folder, lambda name, e: name != METADATA_DIR and proof(name, e))
    _set_aside(folder, [name for name in left if name != METADATA_DIR], home, warn)


def _set_aside(folder: Path, names: list[str], home: Path, warn: Warn) -> None:
    if entries := prefix_entries(folder):
        kept = ownership.free_name(home)
        kept.mkdir(folder.stat().st_mode & 0o777, parents=True)
        for path in entries:
            _move_entry(path, kept)
        warn(ownership.kept_message(names, kept))


def _restore(home: Path, warn: Warn) -> None:
    if _kept(home, "files").exists():
        clear_prefix(home, warn)
        ownership.move(_kept(home, "files"), _kept(home, "moving"))
    for path in list(_kept(home, "moving").glob("*")):
        _move_entry(path, home)
    for record in _RECORDS:
        if _kept(home, record).exists():
            shutil.copy2(_kept(home, record), home / record)


def _drop(home: Path, warn: Warn) -> None:
    """Remove the earlier files. Those that users added go back in the prefix, where they can."""
    files = _kept(home, "files")
    left = ownership.remove_proven(files, installed_by(_kept(home, MANIFEST)))
    # Without a manifest, stale files of the package cannot be told from the user's.
    if _kept(home, MANIFEST).exists() and (moved := ownership.move_into(files, home)):
        record_added(home, moved)
        warn(ownership.kept_message(moved, home))
    _set_aside(files, [name for name in left if os.path.lexists(files / name)], home, warn)


def _move_entry(path: Path, folder: Path) -> None:
    """Move ``path`` into ``folder``. A read-only folder has to be opened for that moment."""
    mode, target = path.lstat().st_mode, folder / path.name
    is_closed = path.is_dir() and not path.is_symlink() and not os.access(path, os.W_OK)
    if is_closed:
        path.chmod(mode | 0o200)
    ownership.move(path, target)
    if is_closed:
        target.chmod(mode)


def _kept(home: Path, name: str) -> Path:
    return home / _PREVIOUS / Path(name).name
