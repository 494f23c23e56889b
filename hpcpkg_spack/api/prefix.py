"""Paths that grow by attribute."""

from __future__ import annotations

import os


class Prefix(str):
    """A path, of which ``prefix.lib64.pkgconfig`` is a folder below."""

    def __getattr__(self, name: str) -> Prefix:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.join(name)

    def join(self, name: object) -> Prefix:
        """The path ``name`` below this one."""
        return Prefix(os.path.join(self, str(name)))
