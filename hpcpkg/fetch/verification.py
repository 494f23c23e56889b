"""Checks a downloaded file or a folder against the checksum of its source."""

from __future__ import annotations

import os
from pathlib import Path

from hpcpkg.fetch.checksums import file_digest, tree_digest
from hpcpkg.fetch.download_session import Session
from hpcpkg.fetch.errors import ChecksumMismatch, FetchError, WebPage
from hpcpkg.fetch.git_snapshot import verify_snapshot
from hpcpkg.fetch.unpacking import unpack
from hpcpkg.model.source import Fetched, Source


def verify(path: Path, source: Source, session: Session) -> None:
    """Raise ``FetchError`` unless ``path`` is what ``source`` describes."""
    if not os.access(path, os.R_OK):
        raise FetchError("permission denied")
    if path.is_dir():
        if source.algorithm != "tree":
            raise FetchError(f"is a folder, whose checksum is tree={tree_digest(path)}")
        actual = tree_digest(path)
    elif source.algorithm not in ("commit", "tree"):
        actual = file_digest(path, source.algorithm)
    elif _is_web_page(path):
        raise WebPage
    elif source.algorithm == "commit":
        verify_snapshot(path, source)
        return
    else:
        with session.scratch() as folder:
            unpack(Fetched(source, str(path)), folder / "tree")
            actual = tree_digest(folder / "tree")
    if actual == source.digest:
        return
    if path.is_file() and _is_web_page(path):
        raise WebPage
    raise ChecksumMismatch(source.algorithm, actual)


def _is_web_page(path: Path) -> bool:
    with open(path, "rb") as file:
        return is_html(file.read(1024))


def is_html(start: bytes) -> bool:
    """Whether ``start``, the first kilobyte of a file, is HTML."""
    start = start.lower().lstrip(b"\xef\xbb\xbf \t\r\n")
    return start.startswith(b"<") and any(tag in start for tag in (b"html", b"<head", b"<body"))
