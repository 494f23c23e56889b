"""Keeps a package's earlier build while it is rebuilt under the same hash, as develop mode does.

``previous/`` in its records holds the old receipt and, once the rebuild needs the prefix, the old
files. A kill between any two steps leaves a state that the next ``settle`` can finish. The caller
holds the node's lock.
"""

from __future__ import annotations

import shutil
from pathlib import Path

from hpcpkg.base.files import remove_tree
from hpcpkg.build.freshness import ORIGINS
from hpcpkg.model.receipt import METADATA_DIR
from hpcpkg.store.home import MANIFEST, RECEIPT

_PREVIOUS = f"{METADATA_DIR}/previous"
# Names the build tree that is filling the prefix. Each node of a cluster may have its own.
CLAIM = f"{METADATA_DIR}/claim"
_RECORDS = (MANIFEST, ORIGINS)


def prefix_entries(home: Path) -> list[Path]:
    """What is in a prefix, but for hpcpkg's own records."""
    return [path for path in home.iterdir() if path.name != METADATA_DIR]


def retire(home: Path) -> None:
    """Make the package count as not installed. Its files stay where they are for now."""
    if (home / RECEIPT).exists():
        remove_tree(home / _PREVIOUS)
        (home / _PREVIOUS).mkdir()
        for record in _RECORDS:
            if (home / record).exists():
                shutil.copy(home / record, _kept(home, record))
        (home / RECEIPT).rename(_kept(home, RECEIPT))


def is_in_place(home: Path) -> bool:
    """Whether the prefix still holds files of a retired build."""
    return _kept(home, RECEIPT).exists() and not _kept(home, "files").exists()


def clear_prefix(home: Path) -> None:
    """Empty a prefix. The files of a retired build are kept."""
    (home / CLAIM).unlink(missing_ok=True)
    if is_in_place(home):
        _kept(home, "moving").mkdir(exist_ok=True)
        for path in prefix_entries(home):
            path.rename(_kept(home, "moving") / path.name)
        _kept(home, "moving").rename(_kept(home, "files"))
    for path in prefix_entries(home):
        remove_tree(path)


def settle(home: Path) -> bool:
    """Drop the retired build if there is a new one. Otherwise put it back, and return True."""
    goes_back = _kept(home, RECEIPT).exists() and not (home / RECEIPT).exists()
    if goes_back:
        if _kept(home, "files").exists():
            clear_prefix(home)
            _kept(home, "files").rename(_kept(home, "moving"))
        for path in _kept(home, "moving").glob("*"):
            path.rename(home / path.name)
        for record in _RECORDS:
            if _kept(home, record).exists():
                shutil.copy(_kept(home, record), home / record)
        _kept(home, RECEIPT).rename(home / RECEIPT)
    remove_tree(home / _PREVIOUS)
    return goes_back


def _kept(home: Path, name: str) -> Path:
    return home / _PREVIOUS / Path(name).name
