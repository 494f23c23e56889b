"""Edits text files in place."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from hpcpkg_spack.api.files import writable


def filter_file(
    regex: str,
    repl: Any,
    *filenames: Any,
    string: bool = False,
    backup: bool = False,
    ignore_absent: bool = False,
    start_at: str | None = None,
    stop_at: str | None = None,
    encoding: str = "utf-8",
) -> None:
    """Replace matches on each line, as sed does; only between two marker lines, if given."""
    pattern = re.compile(re.escape(regex) if string else regex)
    replace = repl if callable(repl) else _replacement(str(repl))
    for name in filenames:
        if ignore_absent and not os.path.exists(name):
            continue
        with open(name, encoding=encoding, errors="surrogateescape", newline="") as file:
            lines = list(_edited(file, lambda line: pattern.sub(replace, line), start_at, stop_at))
        if backup and not os.path.exists(f"{name}~"):
            shutil.copy(name, f"{name}~")
        with (
            writable(name),
            open(name, "w", encoding=encoding, errors="surrogateescape", newline="") as file,
        ):
            file.writelines(lines)


def _replacement(template: str) -> Callable[[re.Match[str]], str]:
    r"""Only ``\1`` to ``\9`` and ``\\`` are special, since paths and scripts hold backslashes."""
    plain = template.replace("\\\\", "\\")
    return lambda match: re.sub(r"\\([1-9])", lambda group: match[int(group[1])] or "", plain)


def _edited(
    lines: Iterable[str], edit: Callable[[str], str], start_at: str | None, stop_at: str | None
) -> Iterator[str]:
    started, stopped = start_at is None, False
    for line in lines:
        stopped = stopped or (started and line.strip() == stop_at)
        yield edit(line) if started and not stopped else line
        started = started or line.strip() == start_at


class FileFilter:
    """Applies several edits to the same files."""

    def __init__(self, *filenames: Any) -> None:
        self.filenames = filenames

    def filter(self, regex: str, repl: Any, string: bool = False, **options: Any) -> None:
        """As ``filter_file``."""
        filter_file(regex, repl, *self.filenames, string=string, **options)


def change_sed_delimiter(old: str, new: str, *filenames: Any) -> None:
    """Make the ``s`` commands in scripts use ``new`` where they have ``old``."""
    mark = re.escape(old)
    command = rf"""(^|(?<=['"]))s{mark}[^{mark}]*{mark}[^{mark}]*{mark}[gIp]?(?=['"]|$)"""
    filter_file(command, lambda match: match[0].replace(old, new), *filenames)


def filter_compiler_wrappers(*files: str, **options: Any) -> None:
    """Do nothing: hpcpkg replaces its wrappers with the real compilers in installed text files."""


def filter_shebang(path: Any) -> None:
    """Do nothing: hpcpkg fixes every installed script whose first line is too long."""
