"""Expands the variables and paths in configuration, and reports ignored keys."""

from __future__ import annotations

import os
import pwd
import re
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.locations import shipped
from hpcpkg.base.report import Reporter
from hpcpkg.config.entry import ConfigError, Entry


class UnsetVariable(ConfigError):
    """A path names a variable that has no value."""


class Context(NamedTuple):
    """The root, environment variables and reporter with which configuration is read."""

    root: Path
    environ: Mapping[str, str]
    reporter: Reporter

    def expand(self, entry: Entry) -> str:
        """A scalar with ``$name`` and ``${name}`` filled in. ``$$`` is a dollar sign."""

        def value_of(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            value = self._variable(name) if name else "$"
            if not value:
                hint = f"set {name}, or write $$ for a dollar sign"
                raise UnsetVariable(entry.origin, f"the variable ${name} is not set", hint=hint)
            return value

        text = entry.text()
        return re.sub(r"\$(?:\$|\{(\w+)\}|(\w+))", value_of, text) if "$" in text else text

    def path(self, entry: Entry) -> Path:
        """An absolute path. A relative one starts from the folder of its file."""
        text = self.expand(entry)
        if not text or "\n" in text:
            raise entry.expected("a path")
        if text.partition("/")[0] == "~" and self.environ.get("HOME"):
            text = self.environ["HOME"] + text[1:]
        folder = os.path.dirname(entry.origin.file)
        return Path(os.path.abspath(os.path.join(folder, os.path.expanduser(text))))

    def fields(
        self, entry: Entry, known: Collection[str], ignored: Collection[str]
    ) -> dict[str, Entry]:
        """As ``Entry.fields``, less the ``ignored`` keys, which cannot change a result."""
        if not isinstance(entry.value, dict):
            return entry.fields(known)
        for key in entry.value.keys() & set(ignored):
            self.reporter.ignore_key(key, *entry.value[key].origin[:2])
        kept = {key: value for key, value in entry.value.items() if key not in ignored}
        return entry._replace(value=kept).fields(known)

    def open_fields(self, entry: Entry, ignored: Collection[str]) -> dict[str, Entry]:
        """As ``fields``, for a mapping that may have any key."""
        return self.fields(entry, entry.value if isinstance(entry.value, dict) else (), ignored)

    def _variable(self, name: str) -> str:
        if name == "root":
            return str(self.root)
        if name == "root_id":
            return f"{zlib.crc32(os.fsencode(self.root)):08x}"
        if name == "hpcpkg":
            return str(shipped("repo").parent)
        if name == "tempdir":
            return os.path.abspath(self.environ.get("TMPDIR") or "/tmp")
        if name == "user":
            return _user_name()
        return self.environ.get(name, "")


def _user_name() -> str:
    """The name of the user id. $USER can be missing in a batch job, or stale after ``su``."""
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def escape_path(path: Path | str) -> str:
    """Escape ``path`` so that ``Context.path`` returns it unchanged."""
    return str(path).replace("$", "$$")
