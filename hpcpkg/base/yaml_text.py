"""Repairs what editors and web pages do to YAML, so that a parser accepts the text."""

from __future__ import annotations

import re
from collections.abc import Collection

from yaml.reader import Reader

from hpcpkg.base.errors import HpcpkgError

UNDECODABLE = "\ufffd"

_ODD_SPACES = dict.fromkeys([0xA0, 0x2007, 0x2009, 0x202F, 0x3000], " ")
_INVISIBLE = dict.fromkeys([0x200B, 0x2060, 0xFEFF])
_QUOTED_OR_BARE = re.compile(r"""((?<![^\s\[{,])(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'))|[^"']+""")
_LONG_BULLET = re.compile(r"(?m)^( *)[\u2010-\u2014\u2212](?= )")


class YamlError(HpcpkgError):
    """YAML that cannot be read. ``file`` is empty for the command line."""

    def __init__(
        self, file: str, line: int, problem: str, hint: str = "", details: Collection[str] = ()
    ) -> None:
        self.line, self.problem = line if file else 0, problem
        place = f"{file}:{line}" if self.line else file or "command line"
        super().__init__(f"{place}: {problem}", hint=hint, details=details)


class _EncodingReader(Reader):
    def update(self, length: int) -> None:
        """Decode nothing: the library would refuse a whole file for one bad byte in a comment."""


def encoding_of(data: bytes) -> str:
    """The encoding in which the YAML library reads ``data``."""
    return str(_EncodingReader(data).encoding)


def clean_text(data: bytes, file: str) -> str:
    """``data`` with plain line ends, spaces and bullets, and no code fence. No line moves."""
    text = re.sub(r"\r\r?\n|\r", "\n", data.decode(encoding_of(data), "replace").lstrip("\ufeff"))
    if text.lstrip().startswith("```"):
        text = re.sub(r"(?m)^```\w* *$", "", text)
    text = _indented_with_spaces(text.rstrip("\x1a"), file)
    text = _QUOTED_OR_BARE.sub(lambda part: part[1] or _plainly_spaced(part[0]), text)
    return _LONG_BULLET.sub(r"\1-", text)


def _plainly_spaced(text: str) -> str:
    return text.translate({**_ODD_SPACES, **_INVISIBLE, ord("\t"): " "})


def _indented_with_spaces(text: str, file: str) -> str:
    if "\t" not in text:
        return text
    lines = text.split("\n")
    indents = {
        number: line[: len(line) - len(line.lstrip())]
        for number, line in enumerate(lines, 1)
        if line.strip() and not line.lstrip().startswith("#")
    }
    tabbed = [number for number, indent in indents.items() if "\t" in indent]
    if tabbed and any(indent.startswith(" ") for indent in indents.values()):
        problem = "this line is indented with a tab, and the file also indents with spaces"
        raise YamlError(file, tabbed[0], problem, "indent with spaces only")
    # Two columns put a key one tab deeper than a "- " in line with the key after that bullet.
    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text)
