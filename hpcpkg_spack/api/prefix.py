"""Paths whose attributes are the paths below them."""

from __future__ import annotations

import os
from pathlib import Path


class Prefix(str):
    """A path. ``prefix.lib64.pkgconfig`` is ``PREFIX/lib64/pkgconfig``."""

    def __getattr__(self, name: str) -> Prefix:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.join(name)

    def join(self, name: object) -> Prefix:
        """The path ``name`` below this one."""
        return Prefix(os.path.join(self, str(name)))


def bash_completion_path(root: str) -> Path:
    """The folder below ``root`` in which bash looks for completions."""
    return Path(root, "share/bash-completion/completions")


def zsh_completion_path(root: str) -> Path:
    """The folder below ``root`` in which zsh looks for completions."""
    return Path(root, "share/zsh/site-functions")


def fish_completion_path(root: str) -> Path:
    """The folder below ``root`` in which fish looks for completions."""
    return Path(root, "share/fish/vendor_completions.d")
