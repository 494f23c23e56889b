"""Checksums of files and of trees."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from hpcpkg.fetch.errors import ChecksumMismatch, FetchError, WebPage
from hpcpkg.fetch.unpacking import unpack
from hpcpkg.model.source import Fetched, Source

if TYPE_CHECKING:
    from hpcpkg.fetch.session import Session


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    """The checksum of a file, in hex."""
    digest = hashlib.new(algorithm)
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def tree_digest(folder: Path) -> str:
    """The sha256 of a tree: its files' paths, contents and executable bits, and its links.

    Recipes hold these digests, so the definition can never change. docs/reference/sources.md gives it.
    """
    digest = hashlib.sha256()
    for path, kind, content in sorted(_entries(folder, b"")):
        digest.update(f"{kind} {content} ".encode() + path + b"\0")
    return digest.hexdigest()


def _entries(folder: Path, prefix: bytes) -> Iterator[tuple[bytes, str, str]]:
    for path in folder.iterdir():
        name = prefix + os.fsencode(path.name)
        if path.name == ".git":
            continue
        if path.is_symlink():
            yield name, "link", hashlib.sha256(os.fsencode(os.readlink(path))).hexdigest()
        elif path.is_dir():
            yield from _entries(path, name + b"/")
        elif path.is_file():
            yield name, "exec" if path.stat().st_mode & 0o100 else "file", file_digest(path)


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
        actual = ""
    elif source.algorithm == "commit":
        from hpcpkg.fetch.snapshot import verify_snapshot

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
    raise ChecksumMismatch(source.algorithm, expected=source.digest, actual=actual)


def _is_web_page(path: Path) -> bool:
    with open(path, "rb") as file:
        return starts_web_page(file.read(1024))


def starts_web_page(start: bytes) -> bool:
    """Whether the first kilobyte of a file is HTML."""
    start = start.lower().lstrip(b"\xef\xbb\xbf \t\r\n")
    return start.startswith(b"<") and any(tag in start for tag in (b"html", b"<head", b"<body"))
