"""A cache in a repository of an OCI registry.

Each entry is a tag, whose manifest has the entry as its configuration and the archive as its one
layer. The registry's list of tags is the index, so concurrent pushes cannot conflict.
"""

from __future__ import annotations

import base64
import hashlib
import io
import json
import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import unquote, urljoin, urlsplit

from hpcpkg.base.records import parse_json, reading_fields
from hpcpkg.buildcache.entry import ENTRY_NAME, Signed
from hpcpkg.buildcache.errors import CacheFailed
from hpcpkg.config.values import Mirror
from hpcpkg.fetch.errors import FetchError, NotFound
from hpcpkg.fetch.http import HttpClient, status_line

if TYPE_CHECKING:
    from requests import Response

_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
# GitLab's registry takes only the types that it knows, so these are an image's.
_ENTRY = "application/vnd.oci.image.config.v1+json"
_ARCHIVE = "application/vnd.oci.image.layer.v1.tar+zstd"
_ATTEMPTS = 3
_COMPONENT = r"[a-z0-9]+(?:(?:\.|_|__|-+)[a-z0-9]+)*"
_VARIABLES = ("HPCPKG_OCI_USERNAME", "HPCPKG_OCI_PASSWORD")


class RegistryBackend:
    """The repository that an ``oci://`` or ``oci+http://`` mirror names."""

    def __init__(self, mirror: Mirror, environ: Mapping[str, str], client: HttpClient) -> None:
        self._session = _Session(mirror, environ, client)

    def names(self) -> list[str]:
        """Every tag that names an entry."""
        tags: list[str] = []
        page, seen = "tags/list", set()
        while page and page not in seen:
            seen.add(page)
            response = self._session.request("GET", page)
            if response.status_code == 404:  # nothing has been pushed yet
                break
            tags += map(str, _parse_response(_checked(response).content).get("tags") or ())
            following = response.links.get("next", {}).get("url")
            page = urljoin(response.url, following) if following else ""
        return sorted(filter(ENTRY_NAME.fullmatch, tags))

    def read_entry(self, name: str) -> bytes:
        """The content of an entry."""
        return self._read_blob(self._manifest(name).get("config"), "config")

    def read_summary(self, key_id: str) -> bytes | None:
        """The content of a key's summary; None if it has none."""
        with suppress(NotFound):
            layers = self._manifest(f"summary-{key_id}").get("layers")
            return self._read_blob(layers[0] if layers and type(layers) is list else None, "layer")
        return None

    def download(self, archive: str, path: Path) -> None:
        """Write an archive to ``path``."""
        self._session.download(f"blobs/sha256:{archive}", path)

    def size_of(self, archive: str) -> int | None:
        """The size of a blob; None if it is not there."""
        response = self._session.request("HEAD", f"blobs/sha256:{archive}")
        if response.status_code == 404:
            return None
        return int(_checked(response).headers.get("Content-Length", 0))

    def add(self, signed: Signed, archive: Path, readers: object) -> None:
        """Upload an archive and its entry, and then tag them. The registry decides who reads."""
        _with_retries(partial(self._add, signed, archive))

    def remove_entry(self, name: str) -> None:
        """Delete an entry's manifest. Its blobs stay until the registry collects its garbage."""
        with suppress(NotFound):
            digest = hashlib.sha256(self._manifest_text(name)).hexdigest()
            response = self._session.request("DELETE", f"manifests/sha256:{digest}")
            if response.status_code == 405:
                hint = "allow it in the registry's settings, or use its own clean-up policy"
                raise CacheFailed("the registry does not allow deleting", hint=hint)
            _checked(response)

    def is_public(self, name: str) -> bool:
        """True: the registry has the same rules for all of a repository."""
        return True

    def write_summary(self, key_id: str, content: bytes) -> None:
        """Replace a key's summary, which is the one layer of a tag."""
        _with_retries(partial(self._write_summary, key_id, content))

    def update_index(self) -> None:
        """Do nothing: the registry lists its tags."""

    def _manifest(self, tag: str) -> dict[str, Any]:
        return _parse_response(self._manifest_text(tag))

    def _manifest_text(self, tag: str) -> bytes:
        response = self._session.request("GET", f"manifests/{tag}", headers={"Accept": _MANIFEST})
        return _checked(response).content

    def _read_blob(self, descriptor: object, role: str) -> bytes:
        digest = str(descriptor.get("digest")) if isinstance(descriptor, dict) else ""
        if not re.fullmatch("sha256:[0-9a-f]{64}", digest):
            raise CacheFailed(f"its manifest has no valid {role} digest")
        return _checked(self._session.request("GET", f"blobs/{digest}")).content

    def _add(self, signed: Signed, archive: Path) -> None:
        with open(archive, "rb") as file:
            layer = self._upload(file, _ARCHIVE, signed.entry.archive, signed.entry.size)
        self._tag(signed.name, signed.encode(), layer, str(signed.entry.node))

    def _write_summary(self, key_id: str, content: bytes) -> None:
        digest = hashlib.sha256(content).hexdigest()
        layer = self._upload(io.BytesIO(content), _ARCHIVE, digest, len(content))
        config = json.dumps({"summary": digest}).encode()
        self._tag(f"summary-{key_id}", config, layer, "a summary of hpcpkg's entries")

    def _tag(self, tag: str, config: bytes, layer: dict[str, Any], description: str) -> None:
        digest = hashlib.sha256(config).hexdigest()
        manifest = {
            "schemaVersion": 2,
            "mediaType": _MANIFEST,
            "config": self._upload(io.BytesIO(config), _ENTRY, digest, len(config)),
            "layers": [layer],
            "annotations": {"org.opencontainers.image.description": description},
        }
        self._put(f"manifests/{tag}", json.dumps(manifest).encode(), _MANIFEST)

    def _upload(self, file: IO[bytes], kind: str, sha256: str, size: int) -> dict[str, Any]:
        """Store a blob unless it is there, and return its descriptor."""
        if self.size_of(sha256) != size:
            opened = _checked(self._session.request("POST", "blobs/uploads/"))
            url = urljoin(opened.url, opened.headers.get("Location", ""))
            url += f"{'&' if '?' in url else '?'}digest=sha256:{sha256}"
            self._put(url, file, "application/octet-stream")
        return {"mediaType": kind, "digest": f"sha256:{sha256}", "size": size}

    def _put(self, url: str, data: bytes | IO[bytes], kind: str) -> None:
        _checked(self._session.request("PUT", url, data=data, headers={"Content-Type": kind}))


def _with_retries(push: Callable[[], None]) -> None:
    # A blob that another pusher is uploading too can vanish for a moment, and an upload that was
    # interrupted has to start again.
    for attempt in range(1, _ATTEMPTS):
        try:
            return push()
        except FetchError:
            time.sleep(attempt / 2)
    return push()


def _parse_response(content: bytes) -> dict[str, Any]:
    with reading_fields("the registry's response"):
        return dict(parse_json(content, "the registry's response"))


class _Session:
    """Logs in when asked. Credentials go only to the registry and its token service."""

    def __init__(self, mirror: Mirror, environ: Mapping[str, str], client: HttpClient) -> None:
        url = urlsplit(mirror.url)
        repository = url.path.strip("/")
        if not re.fullmatch(rf"{_COMPONENT}(?:/{_COMPONENT})*", repository):
            raise CacheFailed(
                f"{repository!r} is not a valid name for a registry's repository",
                hint="write oci://HOST/REPOSITORY, with the repository in lower case",
            )
        scheme = "http" if url.scheme == "oci+http" else "https"
        self._origin = f"{scheme}://{url.netloc.rpartition('@')[2]}/"
        self._base = f"{self._origin}v2/{repository}/"
        self._client = client
        self._basic = _basic_credentials(mirror, environ)
        self._authorization: dict[str, str] = {}

    def request(
        self, method: str, path: str, headers: Mapping[str, str] | None = None, **options: Any
    ) -> Response:
        """Send a request to ``path``, which is a URL or is relative to the repository."""
        url = urljoin(self._base, path)
        is_own = url.startswith(self._origin)

        def send() -> Response:
            all_headers = {**(headers or {}), **(self._authorization if is_own else {})}
            return self._client.request(method, url, headers=all_headers, **options)

        response = send()
        if response.status_code == 401 and is_own and response.url.startswith(self._origin):
            self._authorization = self._authenticate(response.headers.get("WWW-Authenticate", ""))
            response = send()
        if response.status_code in (401, 403):
            raise self._denied()
        return response

    def download(self, path: str, target: Path) -> None:
        """Write a blob to ``target``."""
        _checked(self.request("HEAD", path, allow_redirects=False))  # for a fresh token
        self._client.download(urljoin(self._base, path), target, self._authorization)

    def _authenticate(self, challenge: str) -> dict[str, str]:
        """The Authorization header that answers ``challenge``."""
        if not challenge.lower().startswith("bearer "):
            return self._basic
        fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        realm = fields.get("realm", "")
        if not realm.startswith(("https://", self._origin.partition("//")[0])):
            raise CacheFailed("the registry wants a log-in over a connection that is not encrypted")
        query = {"service": fields.get("service"), "scope": fields.get("scope", "").split()}
        response = self._client.request("GET", realm, params=query, headers=self._basic)
        with suppress(ValueError, AttributeError):
            granted = parse_json(response.content, "its token") if response.ok else {}
            if token := granted.get("token") or granted.get("access_token"):
                return {"Authorization": f"Bearer {token}"}
        raise self._denied()

    def _denied(self) -> CacheFailed:
        problem = "refuses these credentials" if self._basic else "wants a log-in"
        return CacheFailed(f"the registry {problem}", hint=f"set {' and '.join(_VARIABLES)}")


def _checked(response: Response) -> Response:
    """Return a successful ``response``, or raise an error with the registry's message."""
    if response.ok:
        return response
    cause = status_line(response)
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        for error in response.json()["errors"][:3]:
            texts = (error.get(key) for key in ("message", "detail"))
            cause += "".join(f": {each!r:.300}" for each in texts if each)
    raise (NotFound if response.status_code == 404 else FetchError)(cause)


def _basic_credentials(mirror: Mirror, environ: Mapping[str, str]) -> dict[str, str]:
    """A Basic header, from the mirror's own variables, its URL, or the general variables."""
    url, suffix = urlsplit(mirror.url), re.sub(r"\W", "_", mirror.name).upper()
    candidates = (
        [environ.get(f"{variable}_{suffix}", "") for variable in _VARIABLES],
        [unquote(url.username or ""), unquote(url.password or "")],
        [environ.get(variable, "") for variable in _VARIABLES],
    )
    pair = next(filter(any, candidates), None)
    if pair is None:
        return {}
    return {"Authorization": f"Basic {base64.b64encode(os.fsencode(':'.join(pair))).decode()}"}
