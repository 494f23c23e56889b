"""Records which installs `replace` has superseded, so that solves and modules pass over them.

The records are the store's own, and not in the packages' folders: an upstream store is read-only,
and a build that `gc` has removed must not return from a binary cache.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.files import write_atomically
from hpcpkg.base.locations import METADATA_DIR
from hpcpkg.base.ownership import remove_record
from hpcpkg.base.records import read_record, texts
from hpcpkg.model.node import SHORT_HASH_LENGTH, Node

REPLACEMENT_FORMAT = 1
FOLDER = f"{METADATA_DIR}/replaced"
_MAX_BYTES = 4096


class Replacement(NamedTuple):
    """What has taken the place of one install."""

    name: str
    hash: str
    cause: str  # the hashes of OLD and NEW, joined by a space; or "rebuild"

    @property
    def label(self) -> str:
        """The successor's name and short hash."""
        return f"{self.name}/{self.hash[:SHORT_HASH_LENGTH]}"


class Replacements:
    """The records of the stores at ``roots``, of which the first is the user's own.

    ``is_installed`` takes a name and a hash.
    """

    def __init__(self, roots: Sequence[Path], is_installed: Callable[[str, str], bool]) -> None:
        self.folder, self._roots, self._is_installed = roots[0] / FOLDER, roots, is_installed

    def of(self, node: Node) -> Replacement | None:
        """The record of ``node``. It counts while its successor, or a later one, is installed."""
        return self._read(node.hash) if self.latest(node) else None

    def latest(self, node: Node) -> Replacement | None:
        """The record that names the last of the successors of ``node`` that is installed."""
        chain: list[Replacement] = []
        found = self._read(node.hash)
        while found and found not in chain and found.hash != node.hash:
            chain.append(found)
            found = self._read(found.hash)
        return next(
            (each for each in chain[::-1] if self._is_installed(each.name, each.hash)), None
        )

    def add(self, node: Node, replacement: Replacement) -> None:
        """Record that ``node`` is replaced."""
        self._paths[node.hash] = path = self.folder / f"{node.hash}.json"
        text = json.dumps({"format": REPLACEMENT_FORMAT, **replacement._asdict()})
        write_atomically(path, text + "\n")

    def forget(self, node: Node) -> None:
        """Drop the user's own record of ``node``, which is in use again."""
        if (path := self._paths.get(node.hash)) and path.parent == self.folder:
            remove_record(self._paths.pop(node.hash))

    @cached_property
    def _paths(self) -> dict[str, Path]:
        paths = {}
        for folder in (root / FOLDER for root in reversed(self._roots)):
            with suppress(OSError):
                paths.update({n.removesuffix(".json"): folder / n for n in os.listdir(folder)})
        return paths

    def _read(self, node_hash: str) -> Replacement | None:
        with suppress(FileNotFoundError):
            return read_replacement(self._paths[node_hash]) if node_hash in self._paths else None
        return None


def read_replacement(path: Path) -> Replacement:
    """The record in the file ``path``."""
    hint = "remove that file, and run the same `replace` again"
    with read_record(path, REPLACEMENT_FORMAT, hint=hint, max_bytes=_MAX_BYTES) as data:
        return Replacement(*texts([data[field] for field in Replacement._fields]))
