"""Finds what other installed distributions add to hpcpkg, through standard entry points.

The metadata is read directly, since importing ``importlib.metadata`` costs a good part of a solve.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from functools import reduce
from importlib import import_module
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError


class BrokenPlugin(HpcpkgError):
    """An entry point that cannot be loaded."""


class _EntryPoint(NamedTuple):
    name: str
    target: str  # module:attribute
    distribution: str


def plugin_names(group: str) -> list[str]:
    """The names of the plugins in ``group``, such as ``hpcpkg.commands``, sorted."""
    return sorted({entry.name for entry in _entry_points(group)})


def load_plugin(group: str, name: str) -> Any | None:
    """The object that the plugin ``name`` offers, or None. The first on ``sys.path`` wins."""
    entry = next((entry for entry in _entry_points(group) if entry.name == name), None)
    if entry is None:
        return None
    module, _, attribute = entry.target.partition("[")[0].replace(" ", "").partition(":")
    try:
        return reduce(getattr, filter(None, attribute.split(".")), import_module(module))
    except (Exception, SystemExit) as error:
        raise BrokenPlugin(
            f"the plugin {name} ({group}) cannot be loaded",
            details=[f"{entry.target}: {type(error).__name__}: {error}"],
            hint=f"upgrade or uninstall {entry.distribution}, which offers it",
        ) from error


def _entry_points(group: str) -> Iterator[_EntryPoint]:
    header = f"[{group}]"
    for distribution, text in _metadata():
        inside = False
        for line in map(str.strip, text.splitlines() if header in text else ()):
            if line.startswith("["):
                inside = line == header
            elif inside and "=" in line and not line.startswith(("#", ";")):
                name, _, target = line.partition("=")
                yield _EntryPoint(name.strip(), target.strip(), distribution)


def _metadata() -> Iterator[tuple[str, str]]:
    """The name and the ``entry_points.txt`` of each distribution that has one."""
    for folder in sys.path:
        try:
            names = sorted(os.listdir(folder or "."))
        except OSError:
            continue
        for name in names:
            stem, suffix = os.path.splitext(name)
            if suffix not in (".dist-info", ".egg-info"):
                continue
            try:
                with open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                    text = file.read().decode(errors="replace")
            except OSError:
                continue
            yield stem.partition("-")[0], text
