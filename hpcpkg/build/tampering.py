"""Finds what a build that was not confined has changed in the packages that it stands on."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.build.job import BuildJob
from hpcpkg.model.receipt import METADATA_DIR, Receipt
from hpcpkg.store.home import MANIFEST
from hpcpkg.store.manifest import Manifest, installed_by

_SHOWN = 10


def check_dependencies(job: BuildJob, began_ns: int) -> None:
    """Fail if a dependency has come to differ from its manifest since ``began_ns``."""
    built = (receipt for receipt in job.receipts.values() if not receipt.node.external)
    if changed := [path for receipt in built for path in _changed_since(receipt, began_ns)]:
        raise HpcpkgError(
            "the build changed files of its dependencies",
            details=changed[:_SHOWN],
            hint="mend the recipe, and run `hpcpkg verify --repair`",
        )


def _changed_since(receipt: Receipt, began_ns: int) -> Iterator[str]:
    """Only what has been touched is read, so earlier damage is not laid at this build's door."""
    with suppress(FormatError):
        listed = Manifest.read(receipt.prefix / MANIFEST).files
        is_installed, pending = installed_by(receipt.prefix / MANIFEST), [""]
        while pending:
            folder = receipt.prefix / (below := pending.pop())
            entries = {os.path.join(below, entry.name): entry for entry in os.scandir(folder)}
            entries.pop(METADATA_DIR, None)
            if folder.stat().st_ctime_ns >= began_ns:
                here = (name for name in listed if os.path.dirname(name) == below)
                yield from (f"{receipt.prefix / n} is gone" for n in here if n not in entries)
            for name, entry in entries.items():
                is_touched = entry.stat(follow_symlinks=False).st_ctime_ns >= began_ns
                if is_touched and not is_installed(name, entry):
                    yield entry.path
                elif entry.is_dir(follow_symlinks=False):
                    pending.append(name)
