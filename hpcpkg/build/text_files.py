"""Fixes the text files of a new prefix, so that they work after the stage is removed."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from hpcpkg.base.files import regular_files

# Linux before 5.1 cuts a "#!" line here, and compute nodes may run an older kernel than this one.
SHEBANG_LIMIT = 127


def fix_text_files(prefix: Path, replacements: Mapping[str, str]) -> None:
    """Apply the path ``replacements``, and shorten ``#!`` lines that are too long to run."""
    table = {os.fsencode(old): os.fsencode(new) for old, new in replacements.items()}
    pattern = b"|".join(map(re.escape, sorted(table, key=len, reverse=True)))
    for path in list(regular_files(prefix)):
        with open(path, "rb") as file:
            head = file.read(4096)
            if b"\0" in head or not (table or head.startswith(b"#!")):
                continue
            original = head + file.read()
        text = re.sub(pattern, lambda found: table[found[0]], original) if table else original
        if b"\0" not in original:
            write_if_changed(path, original, with_short_shebang(path, text))


def write_if_changed(path: Path, original: bytes, text: bytes) -> None:
    """Replace the content ``original`` of a possibly read-only file, if ``text`` differs."""
    if text != original:
        mode = path.stat().st_mode
        path.chmod(mode | 0o200)
        path.write_bytes(text)
        path.chmod(mode)


def with_short_shebang(path: Path, text: bytes) -> bytes:
    """``text``, or if its ``#!`` line is too long, a script that starts through ``/bin/sh``."""
    line, _, body = text.partition(b"\n")
    if not line.startswith(b"#!") or len(line) <= SHEBANG_LIMIT or not os.access(path, os.X_OK):
        return text
    words = os.fsdecode(line[2:]).strip().split(None, 1)
    if not words or not os.path.isabs(words[0]):
        return text
    interpreter = shlex.join(words)
    if head := _relaunch_lines(os.path.basename(words[0]), interpreter, "".join(words[1:])):
        return os.fsencode(f"#!/bin/sh\n{head}\n") + body
    script = path.with_name(f".{path.name}.script")
    script.write_bytes(text)
    script.chmod(path.stat().st_mode & ~0o111)
    return os.fsencode(f'#!/bin/sh\nexec {interpreter} {shlex.quote(str(script))} "$@"\n')


def _relaunch_lines(program: str, interpreter: str, options: str) -> str:
    """Shell lines that run this same file with ``program``, and that ``program`` ignores.

    The script so keeps the name by which it was called. Empty if the language has no such lines.
    """
    start, language = f'exec {interpreter} "$0" "$@"', re.sub(r"[\d.]+\w*$", "", program)
    if program.startswith("python"):
        # To Python a form feed is a blank, so the line is a comment, and the docstring and any
        # __future__ import keep their places. To the shell it is a command that is not found.
        return f"\f# 2>/dev/null; {start}"
    if language in ("perl", "ruby"):  # with -x, they begin at the next "#!" line
        numbering = "\n#line 2" if language == "perl" else ""
        return f'exec {interpreter} -x "$0" "$@"\n#!{language} {options}{numbering}'
    if language in ("tclsh", "wish"):  # Tcl continues a comment after a backslash
        return f"# \\\n{start}"
    if language in ("sh", "bash", "dash", "ksh", "zsh") and options[:1] in ("", "-"):
        return f'[ "${{_hpcpkg_started-}}" ] || _hpcpkg_started=1 {start}; unset _hpcpkg_started'
    return ""
