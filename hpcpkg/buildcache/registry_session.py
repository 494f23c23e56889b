"""Makes requests to one repository of an OCI registry, and logs in when it asks."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urljoin, urlsplit

from hpcpkg.base.records import parse_json
from hpcpkg.buildcache.errors import CacheFailed
from hpcpkg.config.values import Mirror
from hpcpkg.fetch.errors import FetchError, NotFound
from hpcpkg.fetch.http import HttpClient, status_line

if TYPE_CHECKING:
    from requests import Response

_COMPONENT = r"[a-z0-9]+(?:(?:\.|_|__|-+)[a-z0-9]+)*"
_VARIABLES = ("HPCPKG_OCI_USERNAME", "HPCPKG_OCI_PASSWORD")


class RegistrySession:
    """An authenticated client. Credentials go only to the registry and its token service."""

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
        checked(self.request("HEAD", path, allow_redirects=False))  # for a fresh token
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


def checked(response: Response) -> Response:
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
