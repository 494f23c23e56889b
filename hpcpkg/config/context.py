"""Expands the variables and paths in configuration, and reports ignored keys."""

from __future__ import annotations

import os
import pwd
import re
import time
import zlib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.base.locations import shipped
from hpcpkg.base.report import Reporter
from hpcpkg.config.entry import ConfigError, Entry

if TYPE_CHECKING:
    from hpcpkg.model.host import Platform

SPACK_SHORT_VERSION = "1.2"  # the release of Spack whose settings are read

# The variables that can differ from one node or day to the next.
_OF_THE_NODE = (
    *("architecture", "arch", "platform", "operating_system", "os", "target", "target_family"),
    "date",
)
# The keys whose paths hpcpkg only reads. Only there can $spack be a tree of Spack's own.
_READ_ONLY_KEYS = r"(include|repos|packages|compilers|mirrors|concretizer|config:template_dirs)\b"


class UnsetVariable(ConfigError):
    """A path names a variable that has no value."""


class Context(NamedTuple):
    """The root, environment variables and reporter with which configuration is read."""

    root: Path
    environ: Mapping[str, str]
    reporter: Reporter
    platform: Callable[[], Platform] | None = None  # of this node
    variables: Mapping[str, str] = {}  # these replace built-in ones

    def expand(self, entry: Entry) -> str:
        """A scalar with ``$name`` and ``${name}`` filled in. ``$$`` is a dollar sign."""

        def value_of(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            value = self._variable(name, entry.origin.key) if name else "$"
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
        for key in (each for each in entry.value if each in ignored):
            self.reporter.ignore_key(key, *entry.value[key].origin[:2])
        kept = {key: value for key, value in entry.value.items() if key not in ignored}
        return entry._replace(value=kept).fields(known)

    def open_fields(self, entry: Entry, ignored: Collection[str]) -> dict[str, Entry]:
        """As ``fields``, for a mapping that may have any key."""
        return self.fields(entry, entry.value if isinstance(entry.value, dict) else (), ignored)

    def variables_for_other_nodes(self) -> dict[str, str]:
        """The ``variables`` with which another node reads the same paths as this one."""
        return {name: self._variable(name, "") for name in ("env", *_OF_THE_NODE)}

    def _variable(self, name: str, key: str) -> str:
        if name.lower() in self.variables and (name.islower() or name not in self.environ):
            return self.variables[name.lower()]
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
        # Environment Modules sets ENV to a script of its own.
        if name.lower() == "env" and "env" in self.environ:
            return self.environ["env"]
        if not name.islower() and name in self.environ:
            return self.environ[name]
        return self._spack_variable(name.lower(), key) or self.environ.get(name, "")

    def _spack_variable(self, name: str, key: str) -> str:
        if name == "spack":
            is_read_only = re.match(_READ_ONLY_KEYS, key) and not key.endswith(":destination")
            return (is_read_only and self.environ.get("SPACK_ROOT")) or str(self.root / "spack")
        if name == "date":
            return time.strftime("%Y-%m-%d")
        if name in _OF_THE_NODE:
            return _platform_variable(name, self.platform()) if self.platform else ""
        if name == "spack_short_version":
            return SPACK_SHORT_VERSION
        own = {"user_cache_path": "root", "spack_instance_id": "root_id"}
        own.update(user="user", tempdir="tempdir")
        return self._variable(own[name], key) if name in own else ""


def _platform_variable(name: str, platform: Platform) -> str:
    if name == "target_family":
        from hpcpkg.model.host import target_lineage

        return target_lineage(platform.target)[-1]
    parts = {"platform": platform.system, "target": platform.target}
    parts.update(os=platform.os, operating_system=platform.os)
    return parts.get(name, str(platform))


def _user_name() -> str:
    """The name of the user id. $USER can be missing in a batch job, or stale after ``su``."""
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def escape_path(path: Path | str) -> str:
    """Escape ``path`` so that ``Context.path`` returns it unchanged."""
    return str(path).replace("$", "$$")
