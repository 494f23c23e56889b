"""Small facts about URLs."""

from __future__ import annotations

import os
import re
from pathlib import Path

from hpcpkg.model.source import Source

_USER = r"(?<=://)[^/\s]*@"
_QUERY = r"(?i)([?&][\w.-]*(?:token|key|secret|sig|passw|auth|credential)[\w.-]*=)[^&\s'\"]+"
_CONDA_TOKEN = r"(https?://[^/\s]+)/t/[\w-]{16,}(?=/)"


def redact(text: str) -> str:
    """``text`` without the passwords and tokens of the URLs in it."""
    return re.sub(_CONDA_TOKEN, r"\1", re.sub(_QUERY, r"\1***", re.sub(_USER, "", text)))


def without_credentials(source: Source) -> Source:
    """``source`` as a receipt may record it."""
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
