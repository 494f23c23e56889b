"""Detects changes that a build made to its dependencies' files."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.base.files import entries_below
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.ownership import is_bytecode
from hpcpkg.build.job import BuildJob
from hpcpkg.model.receipt import Receipt
from hpcpkg.store.home import MANIFEST
from hpcpkg.store.manifest import Manifest, manifest_test

_MAX_SHOWN = 10


def check_dependencies(job: BuildJob, started_ns: int, modes_only: bool) -> None:
    """Fail if a dependency has changed since ``started_ns``, and differs from its manifest."""
    built = (receipt for receipt in job.receipts.values() if not receipt.node.external)
    if changed := [path for each in built for path in _changed_since(each, started_ns, modes_only)]:
        raise HpcpkgError(
            "the build changed files of its dependencies",
            details=changed[:_MAX_SHOWN],
            hint="fix the recipe, and run `hpcpkg verify --repair`",
        )


def _changed_since(receipt: Receipt, started_ns: int, modes_only: bool) -> Iterator[str]:
    """List the changes. Only files touched since ``started_ns`` count, not earlier damage."""
    prefix = receipt.prefix
    with suppress(FormatError, FileNotFoundError, PermissionError):
        touched = {
            name: entry
            for name, entry in entries_below(prefix, [METADATA_DIR], skip_unreadable=True)
            if entry.stat(follow_symlinks=False).st_ctime_ns >= started_ns
        }
        folders = {*touched, *([""] if prefix.stat().st_ctime_ns >= started_ns else [])}
        if not folders:
            return
        listed = Manifest.read(prefix / MANIFEST).files
        is_installed = manifest_test(prefix / MANIFEST)
        for name, entry in touched.items():
            mode = stat.S_IMODE(entry.stat(follow_symlinks=False).st_mode)
            if listed.get(name, {}).get("mode", mode) != mode and not is_bytecode(name):
                yield f"{entry.path} has the mode {mode:o}"
            elif not (modes_only or is_installed(name, entry)):
                yield entry.path
        for name in () if modes_only else listed:
            if os.path.dirname(name) in folders and not os.path.lexists(prefix / name):
                yield f"{prefix / name} is gone"
