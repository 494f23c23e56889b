"""Reads ``packages:NAME:permissions``: who may read and change what is installed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from hpcpkg.config.entry import Entry
from hpcpkg.model.node import Node
from hpcpkg.model.origin import Origin

LEVELS = ("user", "group", "world")
_BITS = {"user": 0o700, "group": 0o770, "world": 0o777}


class Access(NamedTuple):
    """Who may read and write (user, group or world), and the group that files belong to."""

    read: str = "world"
    write: str = "user"
    group: str = ""  # a name or a number; empty leaves it to the file system
    origin: Origin = Origin()  # of the group
    is_read_set: bool = False  # False where ``read`` is the default
    allow_sgid: bool = True  # whether folders may have the set-group-ID bit

    @property
    def mode(self) -> int:
        """The mode of a folder or a program."""
        return _BITS[self.read] & (0o555 | _BITS[self.write])


class Permissions(NamedTuple):
    """The access of each entry of packages.yaml that sets one, with defaults from ``all``."""

    entries: Mapping[str, Access] = {}

    @property
    def common(self) -> Access | None:
        """The access of locks, pins and shared folders. None leaves it to the umask."""
        return self.entries.get("all")

    def of(self, node: Node) -> Access | None:
        """A package's access: from its own entry, that of a virtual it provides, or ``all``."""
        names = (node.name, *sorted(node.provides), "all")
        return next((self.entries[name] for name in names if name in self.entries), None)


def read_permissions(section: Entry, allow_sgid: bool = True) -> Permissions:
    """The ``permissions`` of every entry of packages.yaml."""
    given = {
        name.lower(): entry.mapping()["permissions"]
        for name, entry in section.mapping().items()
        if "permissions" in entry.mapping()
    }
    base = _access(given.get("all", Entry()), Access(allow_sgid=allow_sgid))
    return Permissions({name: _access(entry, base) for name, entry in given.items()})


def _access(entry: Entry, base: Access) -> Access:
    given = entry.fields(["read", "write", "group"])
    read = given["read"].choice(LEVELS) if "read" in given else base.read
    # An entry that narrows the readers narrows the writers that it inherits.
    inherited = min(base.write, read, key=LEVELS.index)
    write = given["write"].choice(LEVELS) if "write" in given else inherited
    if LEVELS.index(write) > LEVELS.index(read):
        raise given["write"].error(
            f"write is {write}, which is wider than read, which is {read}", f"set read to {write}"
        )
    access = base._replace(read=read, write=write, is_read_set=base.is_read_set or "read" in given)
    if "group" in given:
        return access._replace(group=given["group"].text(), origin=given["group"].origin)
    return access
