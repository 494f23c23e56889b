"""Adds to PYTHONPATH the ``sitecustomize`` that makes loaded packages act as installed ones.

The hook learns from ``HPCPKG_PYTHONPATH`` which entries of ``PYTHONPATH`` are not the user's own.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from hpcpkg.base.files import write_atomically
from hpcpkg.base.locations import METADATA_DIR, shipped
from hpcpkg.model.envops import EnvOp, apply_ops
from hpcpkg.store.store import Store

_LOADED_FOLDERS = "HPCPKG_PYTHONPATH"
_FILE = "sitecustomize.py"


def with_python_hook(store: Store, ops: Sequence[EnvOp]) -> list[EnvOp]:
    """``ops``, and if they add to PYTHONPATH, the changes that bring in the hook."""
    added = [op for op in ops if op.name == "PYTHONPATH" and op.action != "unset"]
    if not added:
        return list(ops)
    copy = _copy_in(store)
    folder = copy if os.access(copy / _FILE, os.R_OK) else _shipped_folder()
    named = (op._replace(name=_LOADED_FOLDERS) for op in added)
    return [*ops, *named, EnvOp("prepend_path", "PYTHONPATH", str(folder))]


def without_python_path(ops: Sequence[EnvOp]) -> list[EnvOp]:
    """``ops`` without the changes to PYTHONPATH, and without the hook."""
    return [op for op in ops if op.name not in ("PYTHONPATH", _LOADED_FOLDERS)]


def build_with_python_hook(environ: Mapping[str, str]) -> dict[str, str]:
    """A build's variables, with the hook if a folder on its PYTHONPATH has a ``.pth`` file."""
    hook = str(_shipped_folder())
    folders = [each for each in environ.get("PYTHONPATH", "").split(":") if each not in ("", hook)]
    if not any(any(Path(folder).glob("*.pth")) for folder in folders):
        return dict(environ)
    named = EnvOp("set", _LOADED_FOLDERS, ":".join(folders))
    return apply_ops(environ, [named, EnvOp("prepend_path", "PYTHONPATH", hook)])


def copy_hook_into(store: Store) -> None:
    """Keep a copy of the hook in the store, for module users who cannot read hpcpkg's files."""
    from hpcpkg.store.sharing import share, share_folders

    text, file = (_shipped_folder() / _FILE).read_bytes(), _copy_in(store) / _FILE
    if not file.is_file() or file.read_bytes() != text:
        access = store.permissions.common
        share_folders(store.root, file.parent, access)
        write_atomically(file, text)
        share(file, access)


def hook_files(store: Store) -> list[Path]:
    """The hook that hpcpkg comes with, and the store's copy of it."""
    return [_shipped_folder() / _FILE, _copy_in(store) / _FILE]


def _copy_in(store: Store) -> Path:
    return store.root / METADATA_DIR / "python"


def _shipped_folder() -> Path:
    return shipped("share") / "python"
