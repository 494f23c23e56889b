"""Finds a module's imports in its text, which is many times faster than parsing it."""

from __future__ import annotations

import re
from functools import lru_cache

Import = tuple[int, str]  # a module's name, after its number of leading dots

_NAME = rb"[\w.*]+(?: +as +\w+)?"
_NAMES = rb"\([^)]*\)|%s(?:,[ \t]*(?:\\\n\s*)?%s)*(?=[ \t]*(?:[#;\r\n]|$))" % (_NAME, _NAME)
_STATEMENT = rb"\n[ \t]*(?:from +([\w.]+) +)?import +(?:\\\n\s*)?(%s)" % _NAMES


def imports_in(text: bytes) -> list[Import]:
    """Each module that the lines of ``text`` may import. In ``from a import b``, so may ``a.b``."""
    statements = re.findall(_STATEMENT, b"\n" + text)
    return [each for statement in statements for each in _imported_by(*statement)]


@lru_cache(maxsize=1024)
def _imported_by(source: bytes, listed: bytes) -> list[Import]:
    names = re.findall(r"([\w.*]+)(?: +as +\w+)?", re.sub(rb"#.*", b"", listed).decode("latin-1"))
    if not source:
        return [(0, name) for name in names]
    module = source.decode().lstrip(".")
    level = len(source) - len(module)
    return [(level, module), *((level, f"{module}.{name}".lstrip(".")) for name in names)]
