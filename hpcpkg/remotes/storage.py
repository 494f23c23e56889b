"""The folder of copies in a root, and the records of what each ref was found to name.

A copy is named after its commit or checksum, appears whole or not at all, and never changes.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import modes, ownership
from hpcpkg.base.disk_cache import digest_of
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.records import read_record
from hpcpkg.config.remotes import Remote, without_login
from hpcpkg.model.remote_pin import DIGEST_LENGTHS, is_digest

REF_FORMAT = 1
# The two records of a ref: what commands outside environments use, and what it named last.
IN_USE, SEEN = "in-use", "seen"


def file_name(remote: Remote) -> str:
    """The last part of a remote's URL, as the name of a file."""
    last = re.split("[/:]", re.split("[?#]", remote.url)[0].rstrip("/").removesuffix("/.git"))[-1]
    return re.sub(r"[^A-Za-z0-9_.-]", "_", last.removesuffix(".git"))[:100].lstrip(".") or "remote"


class Storage:
    """The copies and records of one root. They are outside its cache, since `load` needs them."""

    def __init__(self, root: Path) -> None:
        self.folder = root / "remotes"

    def prepare(self) -> None:
        """Create the folder, as open as the root."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        modes.make_folders_like_parent(self.folder)
        ownership.claim(self.folder)

    def holds(self, path: Path) -> bool:
        """Whether ``path`` is in a copy."""
        return self.folder in path.parents

    def check_editable(self, path: Path) -> None:
        """Raise if ``path`` is in a copy, which has to stay what its commit has."""
        if self.holds(path):
            hint = "give its entry in repos.yaml a `destination`, which is a clone of your own"
            raise HpcpkgError(f"{path} is in hpcpkg's copy of one commit", hint=hint)

    def folder_of(self, remote: Remote, digest: str) -> Path:
        """The folder of one copy."""
        return self.folder / f"{file_name(remote)}-{digest}"

    def recorded(self, remote: Remote, record: str) -> str | None:
        """The digest in one of a ref's records; None if there is no such record."""
        with suppress(FileNotFoundError, NotADirectoryError):
            return read_ref(self._path(remote, record), remote.kind)
        return None

    def record(self, remote: Remote, record: str, digest: str) -> None:
        """Write one of a ref's records, unless the root is read-only."""
        data = {"format": REF_FORMAT, "url": without_login(remote.url), "ref": remote.ref}
        path, text = self._path(remote, record), json.dumps({**data, "digest": digest})
        with suppress(OSError):
            if not path.exists() or path.read_bytes() != text.encode():
                self.prepare()
                write_atomically(path, text, durable=True, mode=modes.file_mode_in(self.folder))

    def remove_unused(self, pinned: Collection[str]) -> Iterator[Path]:
        """Remove and yield each copy that is neither ``pinned`` nor in use outside environments."""
        kept = set(pinned)
        for path in self.folder.glob(f"*.{IN_USE}.json"):
            with read_record(path, REF_FORMAT, hint="remove it") as data:
                kept.add(str(data["digest"]))
        for folder in sorted(self.folder.glob("[!.]*")):
            digest = folder.name.rpartition("-")[2]
            is_copy = any(is_digest(kind, digest) for kind in DIGEST_LENGTHS)
            if is_copy and digest not in kept and ownership.is_claimed(self.folder):
                # Renamed first, so that a killed run leaves no part of a copy under its name.
                with ownership.scratch_folder(self.folder / f".{folder.name}.removing") as scratch:
                    ownership.move(folder, scratch / "copy")
                yield folder

    def _path(self, remote: Remote, record: str) -> Path:
        key = digest_of([remote.kind, without_login(remote.url), remote.ref], 16)
        return self.folder / f"{file_name(remote)}-{key}.{record}.json"


def read_ref(path: Path, kind: str) -> str:
    """The digest in the record of a ref."""
    with read_record(path, REF_FORMAT, hint="remove it", max_bytes=1 << 20) as data:
        if data["digest"] != "" and not is_digest(kind, data["digest"]):
            raise ValueError("its digest is not hexadecimal, or has the wrong length")
        return str(data["digest"])
