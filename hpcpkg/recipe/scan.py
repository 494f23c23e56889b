"""Finds which recipes provide a virtual or detect an install, without importing them all.

Most recipes do neither, and their text shows it. Those are grouped by their imports and base
classes, and one of each group is imported: if it inherits neither ability, the others do not.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hpcpkg.recipe.index import Stamps, stamp
from hpcpkg.recipe.info import RecipeInfo

_PROVIDES = rb"(?<!def )provides\s*\("
_MUST_IMPORT = rb"provides\s*\(|provides as |\n[ \t]+(?:def )?(?:executables|libraries)\b|\nfrom \."
_IMPORTS_AND_BASES = rb"\n[ \t]*(?:(?:from|import) [^\n(]*(?:\([^)]*\))?|class \w+(\([^)]*\)))"


class RecipeFacts(NamedTuple):
    """What a repository's summary needs to know about one recipe."""

    own_stamp: str = ""
    inherited: Mapping[str, str] = {}  # the stamps of the other files that it was read from
    virtuals: tuple[str, ...] = ()
    detection_tags: tuple[str, ...] | None = None  # None if it cannot detect an install
    is_broken: bool = False

    @classmethod
    def of(cls, info: RecipeInfo, sources: Stamps, file: str) -> RecipeFacts:
        """The facts of a recipe that was read from ``sources``."""
        virtuals = {virtual.name for decl in info.provides for virtual in decl.virtuals}
        tags = info.tags if info.executables or info.libraries else None
        inherited = {path: old for path, old in sources.items() if path != file}
        return cls(sources.get(file, ""), inherited, tuple(sorted(virtuals)), tags)


def scan_recipes(
    files: Mapping[str, str], read: Callable[[list[str]], Iterable[tuple[str, RecipeFacts]]]
) -> dict[str, RecipeFacts]:
    """The facts of each recipe in ``files``. ``read`` imports the recipes that it is given."""
    groups: dict[tuple[bytes, ...] | str, list[tuple[str, str]]] = {}
    for name, file in files.items():
        own_stamp, text = stamp(file), _text(file)
        key = name if not text or re.search(_MUST_IMPORT, text) else _imports_and_bases(text)
        groups.setdefault(key, []).append((name, own_stamp))
    facts = dict(read([members[0][0] for members in groups.values()]))

    @cache
    def may_provide(path: str) -> bool:
        return path.endswith(".py") and bool(re.search(_PROVIDES, _text(path)))

    remaining: list[str] = []
    for (first, _), *others in groups.values():
        sample = facts[first]
        is_plain = not (sample.is_broken or sample.virtuals) and sample.detection_tags is None
        if others and is_plain and not any(map(may_provide, sample.inherited)):
            facts.update((name, sample._replace(own_stamp=own_stamp)) for name, own_stamp in others)
        else:
            remaining += (name for name, _ in others)
    facts.update(read(remaining))
    return facts


def _text(file: str) -> bytes:
    try:
        return b"\n" + Path(file).read_bytes()
    except OSError:
        return b""


def _imports_and_bases(text: bytes) -> tuple[bytes, ...]:
    """A recipe's imports, except plain ones such as ``import os``, and its classes' bases."""
    lines = (match[1] or match[0].strip() for match in re.finditer(_IMPORTS_AND_BASES, text))
    return tuple(line for line in lines if not re.fullmatch(rb"import (os\.path|\w+)", line))
