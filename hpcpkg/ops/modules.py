"""Keeps the module files in step with the store."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.files import write_atomically
from hpcpkg.model.node import SHORT_HASH_LENGTH, Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import Spec
from hpcpkg.modules.files import SIGNATURE, Module, module_text
from hpcpkg.modules.values import UnsafeValue
from hpcpkg.ops.loading import MissingDependency, runtime_ops
from hpcpkg.ops.workspace import Workspace
from hpcpkg.store import Home


def module_name(package: Node | Home) -> str:
    """What ``module load`` takes: ``hwloc/2.9.0-ab12cd3``."""
    return f"{package.name}/{package.version}-{package.hash[:SHORT_HASH_LENGTH]}"


def module_path(workspace: Workspace, kind: str, package: Node | Home) -> Path:
    """The module file of one ``kind``: ``tcl`` or ``lmod``."""
    suffix = ".lua" if kind == "lmod" else ""
    return workspace.config.modules.roots[kind] / (module_name(package) + suffix)


def write_modules(workspace: Workspace, receipt: Receipt, kinds: Sequence[str] = ()) -> bool:
    """Bring a package's module files, of ``kinds`` or of those enabled, up to date.

    A package that can have none is still installed, so that is a warning, and False is returned.
    """
    node = receipt.node
    try:
        ops = runtime_ops(workspace.store, [receipt])
        module = Module(node.name, node.version.text, f"{node} in {receipt.prefix}", ops)
        for kind in kinds or workspace.config.modules.enable:
            _update(module_path(workspace, kind, node), module_text(kind, module))
    except (UnsafeValue, MissingDependency) as error:
        workspace.reporter.warn(f"{node.label} gets no module file: {error.cause}")
        return False
    return True


def remove_modules(workspace: Workspace, package: Node | Home) -> None:
    """Remove a package's module files, of every kind."""
    for kind in workspace.config.modules.roots:
        _remove(module_path(workspace, kind, package))


def refresh_modules(workspace: Workspace, kind: str, specs: Sequence[Spec] = ()) -> list[bool]:
    """Write the modules of what ``specs`` match, and say of each whether it could be written.

    With no spec that is everything, and modules whose prefix is gone are removed.
    """
    store = workspace.store
    receipts = store.all_matching(specs)
    if not specs:
        # Files are listed before homes, so that one written meanwhile is not taken for stale.
        present = set(workspace.config.modules.roots[kind].glob("*/*"))
        wanted = {
            module_path(workspace, each, h) for h in store.homes() for each in ("tcl", "lmod")
        }
        for path in present - wanted:
            if path.is_file() and SIGNATURE.encode() in path.read_bytes():
                _remove(path)
    return [write_modules(workspace, receipt, [kind]) for receipt in receipts]


def _update(path: Path, text: str) -> None:
    with suppress(OSError):
        if path.read_bytes() == os.fsencode(text):
            return
    try:
        write_atomically(path, text)
    except FileNotFoundError:
        # An uninstall removed the folder, empty as it was, just after it had been made.
        write_atomically(path, text)


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    with suppress(OSError):
        path.parent.rmdir()
