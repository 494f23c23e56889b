"""Finds which recipes provide a virtual or recognise an install, without importing them all.

Most recipes do neither, and their text shows it. Of those that are silent and have the same
imports and bases, one is read for the rest: what it does not inherit, they do not.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hpcpkg.recipe.index import Stamp, Stamps, stamp
from hpcpkg.recipe.info import RecipeInfo

_PROVIDES = rb"(?<!def )provides\s*\("
_TELLING = rb"provides\s*\(|provides as |\n[ \t]+(?:def )?(?:executables|libraries)\b|\nfrom \."
_LINEAGE = rb"\n[ \t]*(?:(?:from|import) [^\n(]*(?:\([^)]*\))?|class \w+(\([^)]*\)))"


class Brief(NamedTuple):
    """What the summary of a repository needs of one recipe."""

    own: Stamp = ()
    inherited: Mapping[str, Stamp] = {}
    virtuals: tuple[str, ...] = ()
    detection_tags: tuple[str, ...] | None = None
    is_broken: bool = False

    @classmethod
    def of(cls, info: RecipeInfo, sources: Stamps, file: str) -> Brief:
        """The brief of a recipe that was read from ``sources``."""
        virtuals = {virtual.name for decl in info.provides for virtual in decl.virtuals}
        tags = info.tags if info.executables or info.libraries else None
        inherited = {path: then for path, then in sources.items() if path != file}
        return cls(sources.get(file, ()), inherited, tuple(sorted(virtuals)), tags)


def survey(
    files: Mapping[str, str], read: Callable[[list[str]], Iterable[tuple[str, Brief]]]
) -> dict[str, Brief]:
    """The brief of each recipe in ``files``. ``read`` imports those that must be."""
    kinds: dict[tuple[bytes, ...] | str, list[tuple[str, Stamp]]] = {}
    for name, file in files.items():
        own, text = stamp(file), _text(file)
        kind = name if not text or re.search(_TELLING, text) else _lineage(text)
        kinds.setdefault(kind, []).append((name, own))
    briefs = dict(read([members[0][0] for members in kinds.values()]))

    @cache
    def may_provide(path: str) -> bool:
        return path.endswith(".py") and bool(re.search(_PROVIDES, _text(path)))

    unsettled: list[str] = []
    for (first, _), *others in kinds.values():
        model = briefs[first]
        is_quiet = not (model.is_broken or model.virtuals) and model.detection_tags is None
        if others and is_quiet and not any(map(may_provide, model.inherited)):
            briefs.update((name, model._replace(own=own)) for name, own in others)
        else:
            unsettled += (name for name, _ in others)
    briefs.update(read(unsettled))
    return briefs


def _text(file: str) -> bytes:
    try:
        return b"\n" + Path(file).read_bytes()
    except OSError:
        return b""


def _lineage(text: bytes) -> tuple[bytes, ...]:
    """What a recipe imports, but for plain modules such as ``os``, and the bases of its classes."""
    lines = (match[1] or match[0].strip() for match in re.finditer(_LINEAGE, text))
    return tuple(line for line in lines if not re.fullmatch(rb"import (os\.path|\w+)", line))
