"""The storage of a cache: the interface, and its backends for a folder and a web server."""

from __future__ import annotations

import io
import json
import os
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol
from urllib.parse import urlsplit

from hpcpkg.base.files import create_file, write_atomically
from hpcpkg.base.modes import file_mode_in, make_folders_like_parent
from hpcpkg.base.ownership import remove_if, replacing
from hpcpkg.base.records import decode_record, read_bounded
from hpcpkg.buildcache.entry import ENTRY_NAME, Signed
from hpcpkg.buildcache.errors import CacheFailed
from hpcpkg.config.values import Mirror
from hpcpkg.fetch.errors import NotFound
from hpcpkg.fetch.http import HttpClient
from hpcpkg.fetch.urls import local_path

LAYOUT = "binaries-v1"
INDEX_FORMAT = 1
_ATTEMPTS = 3
_INDEX = "index.json"
_UNCACHED = {"Cache-Control": "no-cache"}


class Readers(NamedTuple):
    """Limits who may read a package in a folder. A registry has its own access rules."""

    limit: int = 0o777  # a mask for the file permissions
    group: int = -1  # the files' group; -1 keeps the folder's


class Backend(Protocol):
    """Read access to a cache. Callers verify all that it returns."""

    def names(self) -> list[str]:
        """The name of every entry."""

    def read_entry(self, name: str) -> bytes:
        """The content of an entry."""

    def read_summary(self, key_id: str) -> bytes | None:
        """The content of a key's summary; None if it has none."""

    def download(self, archive: str, path: Path) -> None:
        """Write the archive with the sha256 ``archive`` to ``path``."""


class WritableBackend(Backend, Protocol):
    """A cache that can be pushed to, by any number of pushers at once."""

    def size_of(self, archive: str) -> int | None:
        """The size of an archive; None if it is not there."""

    def add(self, signed: Signed, archive: Path, readers: Readers) -> None:
        """Store an archive and then its entry."""

    def remove_entry(self, name: str) -> None:
        """Remove an entry if it is there, and leave its archive."""

    def is_public(self, name: str) -> bool:
        """Whether all who may read a summary may read this entry."""

    def write_summary(self, key_id: str, content: bytes) -> None:
        """Replace a key's summary."""

    def update_index(self) -> None:
        """Update the index of entries, if the backend has one."""


def open_backend(mirror: Mirror, environ: Mapping[str, str], timeout: float) -> Backend:
    """The backend for reading ``mirror``."""
    if mirror.url.startswith(("http://", "https://")):
        return HttpBackend(mirror.url, HttpClient(environ, timeout=timeout))
    return open_writable(mirror, environ, timeout)


def open_writable(mirror: Mirror, environ: Mapping[str, str], timeout: float) -> WritableBackend:
    """The backend for pushing to ``mirror``."""
    if folder := local_path(mirror.url):
        return FolderBackend(folder)
    if mirror.url.startswith(("oci://", "oci+http://")):
        from hpcpkg.buildcache.registry import RegistryBackend

        return RegistryBackend(mirror, environ, HttpClient(environ, timeout=timeout))
    raise CacheFailed(
        f"the mirror {mirror.name} is neither a folder nor a registry",
        hint="push to the folder that the web server serves, or to an oci:// URL",
    )


def _entry_file(name: str) -> str:
    return f"entries/{name}.json"


def _summary_file(key_id: str) -> str:
    return f"entries/{key_id}.summary"


def _archive_file(archive: str) -> str:
    return f"archives/{archive}.tar.zst"


class FolderBackend:
    """A cache in a folder. Each file is added atomically, so pushers take no lock."""

    def __init__(self, folder: Path) -> None:
        self.top = folder / LAYOUT

    def names(self) -> list[str]:
        """The name of every entry. The index is not read."""
        try:
            files = os.listdir(self.top / "entries")
        except (FileNotFoundError, NotADirectoryError):
            return []
        stems = (file.removesuffix(".json") for file in files if file.endswith(".json"))
        return sorted(filter(ENTRY_NAME.fullmatch, stems))

    def read_entry(self, name: str) -> bytes:
        """The content of an entry."""
        return read_bounded(self.top / _entry_file(name))

    def read_summary(self, key_id: str) -> bytes | None:
        """The content of a key's summary; None if it has none."""
        with suppress(FileNotFoundError):
            return read_bounded(self.top / _summary_file(key_id))
        return None

    def download(self, archive: str, path: Path) -> None:
        """Copy an archive, so that what is unpacked is what was checked."""
        if self.size_of(archive) is None:
            raise NotFound(f"there is no {self.top / _archive_file(archive)}")
        shutil.copyfile(self.top / _archive_file(archive), path)

    def size_of(self, archive: str) -> int | None:
        """The size of an archive; None if it is not there."""
        path = self.top / _archive_file(archive)
        return path.stat().st_size if path.is_file() else None

    def add(self, signed: Signed, archive: Path, readers: Readers) -> None:
        """Store an archive and then its entry, with the folder's permissions at most."""
        self.top.parent.mkdir(parents=True, exist_ok=True)
        for folder in (self.top / "entries", self.top / "archives"):
            make_folders_like_parent(folder)  # so that a team can share them
        files = _archive_file(signed.entry.archive), _entry_file(signed.name)
        for _ in range(_ATTEMPTS):  # a prune may take an archive that has no entry yet
            with open(archive, "rb") as source:
                self._store(files[0], source, readers)
            self._store(files[1], io.BytesIO(signed.encode()), readers)
            if all((self.top / file).exists() for file in files):
                return
        raise CacheFailed("its files are removed as soon as they are stored")

    def remove_entry(self, name: str) -> None:
        """Remove an entry if it is there, and leave its archive."""
        remove_if(self.top / _entry_file(name), Path.is_file)

    def is_public(self, name: str) -> bool:
        """Whether all who may read a summary may read this entry."""
        entry, (mode, group) = os.stat(f"{self.top}/{_entry_file(name)}"), self._new_file_access
        is_for_group = entry.st_mode & stat.S_IRGRP and entry.st_gid == group
        if mode & stat.S_IROTH or entry.st_mode & stat.S_IROTH:
            return bool(entry.st_mode & stat.S_IROTH)
        return bool(is_for_group or not mode & stat.S_IRGRP)

    def write_summary(self, key_id: str, content: bytes) -> None:
        """Replace a key's summary."""
        self._store(_summary_file(key_id), io.BytesIO(content), Readers())

    @cached_property
    def _new_file_access(self) -> tuple[int, int]:
        """The mode and the group of a new file among the entries."""
        status = (folder := self.top / "entries").stat()
        group = status.st_gid if status.st_mode & stat.S_ISGID else os.getegid()
        return file_mode_in(folder), group

    def _store(self, name: str, content: BinaryIO, readers: Readers) -> None:
        mode = file_mode_in((self.top / name).parent) & readers.limit
        with replacing(self.top / name) as draft, create_file(draft, 0o600) as copy:
            shutil.copyfileobj(content, copy, 1 << 20)
            copy.flush()
            os.fsync(copy.fileno())
            os.fchown(copy.fileno(), -1, readers.group)
            os.fchmod(copy.fileno(), mode)

    def update_index(self) -> None:
        """Write the index of entries, for readers over HTTP.

        Each writer lists the entries again after writing, so the last index written is complete.
        """
        written: list[str] | None = None
        while (names := self.names()) != written:
            index = {"format": INDEX_FORMAT, "entries": names}
            make_folders_like_parent(self.top)
            text = json.dumps(index, indent=1) + "\n"
            write_atomically(self.top / _INDEX, text, mode=file_mode_in(self.top))
            written = names


class HttpBackend:
    """A ``FolderBackend`` behind a web server, which need not list directories."""

    def __init__(self, url: str, client: HttpClient) -> None:
        self._base, self._client = urlsplit(url), client

    def names(self) -> list[str]:
        """The name of every entry in the index."""
        try:
            content = self._client.read(self._url(_INDEX), _UNCACHED)
        except NotFound:
            return []  # a mirror of sources alone
        with decode_record(content, f"its {LAYOUT}/{_INDEX}", INDEX_FORMAT) as index:
            return sorted(filter(ENTRY_NAME.fullmatch, index["entries"]))

    def read_entry(self, name: str) -> bytes:
        """The content of an entry."""
        return self._client.read(self._url(_entry_file(name)))

    def read_summary(self, key_id: str) -> bytes | None:
        """The content of a key's summary; None if it has none."""
        with suppress(NotFound):
            return self._client.read(self._url(_summary_file(key_id)), _UNCACHED)
        return None

    def download(self, archive: str, path: Path) -> None:
        """Write an archive to ``path``."""
        self._client.download(self._url(_archive_file(archive)), path)

    def _url(self, file: str) -> str:
        return self._base._replace(path=f"{self._base.path.rstrip('/')}/{LAYOUT}/{file}").geturl()
