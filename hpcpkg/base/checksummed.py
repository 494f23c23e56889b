"""Embeds a checksum in generated text, to detect later edits."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Callable
from pathlib import Path

from hpcpkg.base import ownership

_LINE = r"(?m)^(?:#|--) Checksum: ([0-9a-f]{8})(?: for ([0-9a-f]{8}))?\n"


def with_checksum(text: str, place: str = "") -> str:
    """``text`` with a checksum line added to its leading comment.

    With ``place``, the line also records where the file belongs, so that a copy is recognised.
    """
    heading = re.match(r"(?:(#|--).*\n)*", text)
    assert heading and heading[1], "generated text begins with a comment"
    bound = f" for {_crc(place)}" if place else ""
    return f"{heading[0]}{heading[1]} Checksum: {_crc(text)}{bound}\n{text[heading.end() :]}"


def is_edited(text: str) -> bool | None:
    """Whether ``text`` has changed since it got its checksum; None if it has none."""
    found = re.search(_LINE, text)
    return found and found[1] != _crc(text[: found.start()] + text[found.end() :])


def is_copy(text: str, place: str) -> bool:
    """Whether the checksum of ``text`` was made for a place other than ``place``."""
    found = re.search(_LINE, text)
    return found is not None and found[2] not in (None, _crc(place))


def set_aside_if_edited(path: Path, new: str, warn: Callable[[str], None]) -> None:
    """Rename the file ``path`` if replacing it with ``new`` would lose someone's edits."""
    old = os.fsdecode(path.read_bytes()) if path.is_file() else ""
    if old not in ("", re.sub(_LINE, "", new)) and is_edited(old) is not False:
        ownership.set_aside(path, warn)


def _crc(text: str) -> str:
    return f"{zlib.crc32(os.fsencode(text)):08x}"
