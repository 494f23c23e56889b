"""The list of a prefix's files, with their checksums."""

from __future__ import annotations

import hashlib
import json
import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import FormatError
from hpcpkg.base.files import entries_below, write_atomically
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.ownership import OwnershipTest, is_bytecode
from hpcpkg.base.records import read_record, texts
from hpcpkg.store.home import MANIFEST, RECEIPT

MANIFEST_FORMAT = 1


class Manifest(NamedTuple):
    """A package's files, and the packages that it needs."""

    files: dict[str, dict[str, Any]]  # by path within the prefix
    needs: list[str]  # hashes; they let gc spare the dependencies if the receipt is damaged
    upstream: Mapping[str, str] = {}  # by hash: the prefixes of those that an upstream store had
    added: Sequence[str] = ()  # files that users added, and that a repair has kept

    def lost_upstream(self) -> list[str]:
        """The upstream prefixes that the package was built against, and that are gone."""
        return [each for each in self.upstream.values() if not os.path.exists(f"{each}/{RECEIPT}")]

    def write(self, path: Path) -> None:
        """Store the manifest at ``path``."""
        data = {"format": MANIFEST_FORMAT, "files": self.files, "needs": self.needs}
        optional = {key: value for key in ("upstream", "added") if (value := getattr(self, key))}
        mode = stat.S_IMODE(path.stat().st_mode) if self.added else None
        write_atomically(path, json.dumps({**data, **optional}) + "\n", mode=mode)

    @classmethod
    def read(cls, path: Path) -> Manifest:
        """The manifest stored at ``path``."""
        try:
            with read_record(path, MANIFEST_FORMAT) as data:
                files = {name: dict(entry) for name, entry in data["files"].items()}
                needs, added = texts(data["needs"]), texts(data.get("added", []))
                return cls(files, needs, dict(data.get("upstream", {})), added)
        except OSError as error:
            raise FormatError(f"{path} cannot be read: {error.strerror}") from error


def record_added(home: Path, names: Sequence[str]) -> None:
    """Record in a package's manifest that users added the files ``names``."""
    manifest = Manifest.read(home / MANIFEST)
    manifest._replace(added=sorted({*manifest.added, *names})).write(home / MANIFEST)


def manifest_test(path: Path) -> OwnershipTest:
    """A test of whether a file matches the manifest ``path``. A damaged manifest lists none."""
    try:
        files, written_ns = Manifest.read(path).files, path.stat().st_mtime_ns
    except (FormatError, OSError):
        files, written_ns = {}, 0

    def is_installed(name: str, entry: os.DirEntry[str]) -> bool:
        if name not in files:
            return is_bytecode(name)
        if entry.stat(follow_symlinks=False).st_ctime_ns < written_ns:
            return True  # it has not been touched, and need not be read
        try:
            return {**_describe(entry), "mode": 0} == {**files[name], "mode": 0}
        except PermissionError:
            return False

    return is_installed


def describe_files(prefix: Path) -> dict[str, dict[str, Any]]:
    """The manifest entry of each file, link and folder in ``prefix``. Links are not followed."""
    entries = entries_below(prefix, [METADATA_DIR])
    return dict(sorted((name, _describe(entry)) for name, entry in entries))


def _describe(entry: os.DirEntry[str]) -> dict[str, Any]:
    if entry.is_symlink():
        return {"type": "link", "target": os.readlink(entry.path)}
    status = entry.stat()
    mode = stat.S_IMODE(status.st_mode)
    if not entry.is_file():
        return {"type": "folder" if entry.is_dir() else "special", "mode": mode}
    return {"type": "file", "mode": mode, "size": status.st_size, "sha256": _sha256(entry.path)}


def _sha256(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()
