"""Derives the URL of one version from the URL of another."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import urljoin, urlsplit

_EXTENSION = re.compile(
    r"(\.tar)?\.(gz|bz2|xz|Z|zst|lz|lzma|tgz|tbz2?|txz|tar|TAR|zip|7z|whl|jar|sh|gem|rpm|deb)$"
)
_NAME_SUFFIX = re.compile(
    r"[._-]?(src|sources?|orig|bin|binary|full|all|public|release|stable|final|dist|oss|"
    r"install(er)?|linux.*|x86.*|x64|amd64|aarch64|noarch|universal|(py|cp)\d[\w.]*-\w+-[\w.]+)$",
    re.IGNORECASE,
)
# The first that matches the stem of a file's name gives its version.
_VERSIONS = (
    r"(?:^|[_-])v?(\d[\d._-]*(?:rc|alpha|beta)[._-]?\d+)$",
    r"[_-]v?(\d+\.\d[A-Za-z\d._-]*)$",
    r"^[A-Za-z+._-]*?[._-]?v?(\d[\d._-]*)$",
    r"^[vV]?(\d+\.\d[A-Za-z\d._-]*)$",
    r"[._-]v?(\d[\d._-]*)$",
    r"[._-]v?(\d[A-Za-z\d.]*)$",
    r"(\d+\.\d[A-Za-z\d.]*)",
    r"(\d[A-Za-z\d]*)$",
)
_VERSION_CONTINUES = re.compile(r"[._-]?(\d|rc|alpha|beta|pre|post|dev)|[a-z]\d*$")


def without_extension(filename: str) -> str:
    """Turn ``zlib-1.3.tar.gz`` into ``zlib-1.3``."""
    return _EXTENSION.sub("", filename)


def split_at_version(url: str, known: Iterable[str] = ()) -> list[str]:
    """The pieces of ``url`` around its version, which may be one of ``known``."""
    host = re.match(r"\w+://[^/]*|", url)
    head, path = url[: host.end() if host else 0], url[host.end() if host else 0 :]
    version = _version_in(path, sorted((v for v in known if v in path), key=len, reverse=True))
    if not version:
        return [url]
    pieces = [head]
    for index, piece in enumerate(path.split(version)):
        if not index:
            pieces[0] += piece
        elif pieces[-1][-1:].isdigit() or piece[:1].isdigit():
            pieces[-1] += version + piece  # part of a longer number
        else:
            pieces.append(piece)
    return pieces


def substitute_version_in_url(url: str, new_version: object) -> str:
    """``url`` with another version in place of its own."""
    return str(new_version).join(split_at_version(url))


def _version_in(path: str, known: list[str]) -> str:
    location, _, query = path.partition("?")
    *folders, file = location.removesuffix("/download").split("/")
    number = ""
    for part in (file, *re.split(r"[&;=]", query)[::-1], *folders[::-1]):
        stem = without_extension(part)
        for version in known:
            before, found, after = stem.rpartition(version)
            start = r"\d\.?$" if "." in version else r"\d\.$|[^_v.-]$"
            if found and not re.search(start, before) and not _VERSION_CONTINUES.match(after):
                return version
        while (plain := _NAME_SUFFIX.sub("", stem)) != stem:
            stem = plain
        for pattern in _VERSIONS if part is file else _VERSIONS[:4]:
            match = re.search(pattern, stem)
            if match and not (known and match[1].isdigit()):
                return match[1].rstrip("._-")
            if match:  # a bare number may be part of a name, so a known version elsewhere wins
                number = number or match[1]
    return number


def join_url(base: str, *components: str, resolve_href: bool = False) -> str:
    """Join the parts of a URL: as folders, or with ``resolve_href`` as a browser would."""
    for component in components:
        base = urljoin(base if resolve_href else base.rstrip("/") + "/", component)
    return base


def pypi_project(url: str) -> str:
    """The PyPI project that ``url`` belongs to; empty if its path is not laid out like PyPI's."""
    path = urlsplit(url).path
    named = re.fullmatch(r"/packages/[\w.]+/\w/([\w.-]+)/[^/]+", path)
    hashed = re.fullmatch(r"/packages/\w\w/\w\w/[0-9a-f]{60}/(.+?)-\d[^/]*", path)
    match = named or hashed
    return match[1] if match else ""
