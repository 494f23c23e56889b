"""The argument and the result of ``Package.detect``, which recognises an install on the host."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol


class Probe(Protocol):
    """A command or library on the host whose name matches the recipe's patterns."""

    @property
    def path(self) -> Path:
        """The file that matched."""

    @property
    def prefix(self) -> Path:
        """The folder above its ``bin`` or ``lib``."""

    def output(self, *args: str, command: Path | None = None) -> str:
        """What ``path``, or ``command``, prints on both streams; empty if it fails or hangs."""


class Found(NamedTuple):
    """An install that a recipe recognised."""

    version: str
    variants: str = ""  # as in a spec: "+cuda fabrics=ucx"
    prefix: Path | None = None  # if it differs from the probe's
    attributes: Mapping[str, Any] = {}  # become `extra_attributes` in packages.yaml
