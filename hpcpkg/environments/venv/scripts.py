"""Reads and replaces the lines with which a Python script names its interpreter."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hpcpkg.build.text_files import SHEBANG_LIMIT

_PYTHON = re.compile(r"python(3[\d.]*t?)?")
# How hpcpkg, and how pip and uv, start an interpreter whose path does not fit on a "#!" line.
_THROUGH_SH = re.compile(
    rb"#!/bin/sh\n(?:\f# 2>/dev/null; exec (.+) \"\$0\" \"\$@\"\n"
    rb"|'''exec' (.+) \"\$0\" \"\$@\"\n' '''\n)"
)


class Script(NamedTuple):
    """A Python script."""

    interpreter: str  # a bare name, if the script looks it up on PATH
    options: tuple[str, ...]
    body: bytes

    def started_by(self, python: Path) -> bytes:
        """The script's text with ``python`` as its interpreter."""
        line = os.fsencode(" ".join([f"#!{python}", *self.options]))
        if len(line) > SHEBANG_LIMIT or self.options[1:] or re.search(r"\s", str(python)):
            # To Python a form feed is a blank, which makes the second line a comment.
            start = shlex.join([str(python), *self.options])
            line = os.fsencode(f'#!/bin/sh\n\f# 2>/dev/null; exec {start} "$0" "$@"')
        return line + b"\n" + self.body

    def launcher(self, python: Path, file: str) -> bytes:
        """A shell script that runs this one, which is in ``file``, with ``python``."""
        start = shlex.join([str(python), *self.options, file])
        return os.fsencode(f'#!/bin/sh\nexec {start} "$@"\n')


def read_script(path: Path) -> Script | None:
    """The Python script at ``path``; None if that is anything else, or unreadable."""
    if not path.is_file():
        return None
    try:
        with open(path, "rb") as file:
            if file.read(2) != b"#!":
                return None
            text = b"#!" + file.read(1 << 13)
            words, start = _first_words(text)
            if not words or not _PYTHON.fullmatch(os.path.basename(words[0])):
                return None
            return Script(words[0], tuple(words[1:]), text[start:] + file.read())
    except (OSError, ValueError):
        return None


def _first_words(text: bytes) -> tuple[Sequence[str], int]:
    """The command that runs a script, and the offset of what follows it."""
    if found := _THROUGH_SH.match(text):
        return shlex.split(os.fsdecode(found[1] or found[2])), found.end()
    line = text.partition(b"\n")[0]
    words = os.fsdecode(line[2:]).split()
    if words and os.path.basename(words[0]) == "env":
        words = words[2:] if words[1:2] == ["-S"] else words[1:]
    return words, len(line) + 1
