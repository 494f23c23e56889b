"""Reads the files that others hand to hpcpkg, within the limits on their size and depth."""

from __future__ import annotations

import json
import os
import stat
from pathlib import Path
from typing import Any

from hpcpkg.base import limits
from hpcpkg.base.errors import FormatError


class Unreadable(FormatError):
    """A file that is refused before its meaning is looked at."""

    def __init__(self, what: object, problem: str) -> None:
        super().__init__(f"{what}: {problem}")
        self.problem = problem


def read_bounded(path: Path, most: int = limits.JSON_BYTES) -> bytes:
    """The content of a regular file of at most ``most`` bytes. A pipe is not waited for."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable(path, "this is not a regular file")
    if status.st_size <= most:
        with open(path, "rb") as file:
            if len(data := file.read(most + 1)) <= most:
                return data
    raise Unreadable(path, f"a file may hold at most {most // limits.MIB} MiB")


def parse_json(content: bytes | str, what: object) -> Any:
    """As ``json.loads``, and shallow enough for code that recurses. ``what`` names it in errors."""
    try:
        data = json.loads(content)
        if not _is_too_deep(data):
            return data
    except RecursionError:
        pass
    raise Unreadable(what, f"values may be nested at most {limits.JSON_DEPTH} deep")


def _is_too_deep(data: Any) -> bool:
    level = [data] if isinstance(data, (dict, list)) else []
    for _ in range(limits.JSON_DEPTH):
        groups = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for group in groups for item in group if isinstance(item, (dict, list))]
    return bool(level)


def texts(value: Any) -> list[str]:
    """``value``, provided that it is a list of strings. Anything else raises ``TypeError``."""
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise TypeError(f"{value!r:.60} is no list of strings")
    return value
