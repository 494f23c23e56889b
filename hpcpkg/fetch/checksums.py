"""Checksums of files and of trees."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    """The checksum of a file, in hex."""
    digest = hashlib.new(algorithm)
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def tree_digest(folder: Path) -> str:
    """The sha256 of a tree: its files' paths, contents and executable bits, and its links.

    Recipes hold these digests, so the definition in docs/reference/sources.md can never change.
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
