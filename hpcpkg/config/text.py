"""Turns a file as editors and web pages leave it into text that a YAML parser takes."""

from __future__ import annotations

import codecs
import re

from hpcpkg.config.entry import ConfigError
from hpcpkg.model.origin import Origin

UNDECODABLE = "\ufffd"

# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)
_ODD_SPACES = dict.fromkeys([0xA0, 0x2007, 0x2009, 0x202F, 0x3000], " ")
_INVISIBLE = dict.fromkeys([0x200B, 0x2060, 0xFEFF])
_QUOTED_OR_BARE = re.compile(r"""((?<![^\s\[{,])(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'))|[^"']+""")
_LONG_BULLET = re.compile(r"(?m)^( *)[\u2010-\u2014\u2212](?= )")


def encoding_of(data: bytes) -> str:
    """The encoding that a byte-order mark announces, or UTF-8."""
    return next((name for marks, name in _MARKS if data.startswith(marks)), "utf-8")


def clean_text(data: bytes, file: str) -> str:
    """``data`` with plain line ends, spaces and bullets, and no code fence; line for line."""
    text = re.sub(r"\r\r?\n|\r", "\n", data.decode(encoding_of(data), "replace"))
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
        raise ConfigError(
            Origin(file, tabbed[0]),
            "this line is indented with a tab, and the file also indents with spaces",
            hint="indent with spaces only",
        )
    # Two columns put a key one tab deeper than a "- " in line with the key after that bullet.
    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text)
