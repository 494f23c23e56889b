"""Turns file URLs into paths, and removes credentials from a source's URLs."""

from __future__ import annotations

import os
from pathlib import Path

from hpcpkg.base.secrets import redact
from hpcpkg.model.source import Source


def without_credentials(source: Source) -> Source:
    """``source`` with its URLs redacted, so that a receipt can record it."""
    alternates = tuple(map(redact, source.alternates))
    return source._replace(location=redact(source.location), alternates=alternates)


def local_path(url: str) -> Path | None:
    """The path that a ``file://`` URL or an absolute path names; None for any other URL."""
    if url.startswith("/"):
        return Path(url)
    if not url.startswith("file://"):
        return None
    path = url.removeprefix("file://").removeprefix("localhost")
    if "%" in path and not os.path.exists(path):
        from urllib.parse import unquote

        path = unquote(path, errors="surrogateescape")
    return Path(path)
