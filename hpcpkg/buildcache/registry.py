"""A cache in a repository of an OCI registry.

Each entry is a tag, whose manifest has the entry as its configuration and the archive as its one
layer. The registry's list of tags is the index, so concurrent pushes cannot conflict.
"""

from __future__ import annotations

import hashlib
import io
import json
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any
from urllib.parse import urljoin

from hpcpkg.base.records import parse_json, reading_fields
from hpcpkg.buildcache.access import Readers
from hpcpkg.buildcache.entry import ENTRY_NAME, Signed
from hpcpkg.buildcache.errors import CacheFailed
from hpcpkg.buildcache.registry_session import RegistrySession, checked
from hpcpkg.config.values import Mirror
from hpcpkg.fetch.errors import FetchError
from hpcpkg.fetch.http import HttpClient

_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
# GitLab's registry takes only the types that it knows, so these are an image's.
_ENTRY = "application/vnd.oci.image.config.v1+json"
_ARCHIVE = "application/vnd.oci.image.layer.v1.tar+zstd"
_ATTEMPTS = 3


class RegistryBackend:
    """The repository that an ``oci://`` or ``oci+http://`` mirror names."""

    def __init__(self, mirror: Mirror, environ: Mapping[str, str], client: HttpClient) -> None:
        self._session = RegistrySession(mirror, environ, client)

    def names(self) -> list[str]:
        """Every tag that names an entry."""
        tags: list[str] = []
        page, seen = "tags/list", set()
        while page and page not in seen:
            seen.add(page)
            response = self._session.request("GET", page)
            if response.status_code == 404:  # nothing has been pushed yet
                break
            tags += map(str, _parse_response(checked(response).content).get("tags") or ())
            following = response.links.get("next", {}).get("url")
            page = urljoin(response.url, following) if following else ""
        return sorted(filter(ENTRY_NAME.fullmatch, tags))

    def read_entry(self, name: str) -> bytes:
        """The content of an entry."""
        response = self._session.request("GET", f"manifests/{name}", headers={"Accept": _MANIFEST})
        config = _parse_response(checked(response).content).get("config")
        digest = str(config.get("digest")) if isinstance(config, dict) else ""
        if not re.fullmatch("sha256:[0-9a-f]{64}", digest):
            raise CacheFailed("its manifest has no valid config digest")
        return checked(self._session.request("GET", f"blobs/{digest}")).content

    def download(self, archive: str, path: Path) -> None:
        """Write an archive to ``path``."""
        self._session.download(f"blobs/sha256:{archive}", path)

    def size_of(self, archive: str) -> int | None:
        """The size of a blob; None if it is not there."""
        response = self._session.request("HEAD", f"blobs/sha256:{archive}")
        if response.status_code == 404:
            return None
        return int(checked(response).headers.get("Content-Length", 0))

    def add(self, signed: Signed, archive: Path, readers: Readers) -> None:
        """Upload an archive and its entry, and then tag them."""
        # A blob that another pusher is uploading too can vanish for a moment, and an upload that
        # was interrupted has to start again.
        for attempt in range(1, _ATTEMPTS):
            try:
                return self._add(signed, archive)
            except FetchError:
                time.sleep(attempt / 2)
        return self._add(signed, archive)

    def update_index(self) -> None:
        """Do nothing: the registry lists its tags."""

    def _add(self, signed: Signed, archive: Path) -> None:
        entry, content = signed.entry, signed.encode()
        with open(archive, "rb") as file:
            layer = self._upload(file, _ARCHIVE, entry.archive, entry.size)
        digest = hashlib.sha256(content).hexdigest()
        manifest = {
            "schemaVersion": 2,
            "mediaType": _MANIFEST,
            "config": self._upload(io.BytesIO(content), _ENTRY, digest, len(content)),
            "layers": [layer],
            "annotations": {"org.opencontainers.image.description": str(entry.node)},
        }
        self._put(f"manifests/{signed.name}", json.dumps(manifest).encode(), _MANIFEST)

    def _upload(self, file: IO[bytes], kind: str, sha256: str, size: int) -> dict[str, Any]:
        """Store a blob unless it is there, and return its descriptor."""
        if self.size_of(sha256) != size:
            opened = checked(self._session.request("POST", "blobs/uploads/"))
            url = urljoin(opened.url, opened.headers.get("Location", ""))
            url += f"{'&' if '?' in url else '?'}digest=sha256:{sha256}"
            self._put(url, file, "application/octet-stream")
        return {"mediaType": kind, "digest": f"sha256:{sha256}", "size": size}

    def _put(self, url: str, data: bytes | IO[bytes], kind: str) -> None:
        checked(self._session.request("PUT", url, data=data, headers={"Content-Type": kind}))


def _parse_response(content: bytes) -> dict[str, Any]:
    with reading_fields("the registry's response"):
        return dict(parse_json(content, "the registry's response"))
