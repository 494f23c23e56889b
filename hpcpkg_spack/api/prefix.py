"""The folders that recipes work in: ``prefix`` and ``self.stage``."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple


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


class Resource(NamedTuple):
    """A resource of the build. ``fetcher.stage`` is where it was put."""

    name: str
    fetcher: Any


@dataclass(frozen=True)
class Stage:
    """Where a package is built. Item 0 is the main source's stage; the rest are its resources'."""

    path: str
    source_path: str
    archive_file: str | None = None
    resource: Resource | None = None
    resources: tuple[Stage, ...] = ()

    def __getitem__(self, index: int | slice) -> Any:
        return [self, *self.resources][index]

    def __len__(self) -> int:
        return 1 + len(self.resources)
