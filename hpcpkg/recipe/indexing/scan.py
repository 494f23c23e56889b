"""Finds which recipes provide a virtual or detect an install, without importing them all.

Most recipes do neither, and their text shows it, unless they inherit the ability. That depends on
their imports and base classes, so a recipe is imported only if it has one that no other has shown
to be harmless.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from hpcpkg.recipe.indexing.imports import imports_in
from hpcpkg.recipe.indexing.index import Stamps, stamp
from hpcpkg.recipe.info import RecipeInfo

# Patterns that begin with a fixed word are searched many times faster.
_PROVIDES = rb"provides(?:\s*\(| as )"
_DETECTION_MEMBERS = (b"executables", b"libraries")
_DEFINED = rb"(?:,[\w, ]*)? *(?:\+?=|:|\()"
_STANDARD = getattr(sys, "stdlib_module_names", ("os", "sys", "re", "glob", "copy", "typing"))
_CLASS = rb"class (\w+)\(([^)]*)\)"


class _Ancestry(NamedTuple):
    """Where a recipe can get abilities from. A virtual may also come from an imported function."""

    imports: frozenset[str]
    bases: frozenset[str]  # each with the imports that may define it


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
    files: Mapping[str, str], read: Callable[[str], RecipeFacts]
) -> Iterator[tuple[str, RecipeFacts]]:
    """The facts of each recipe in ``files``. ``read`` imports a recipe."""
    groups: dict[_Ancestry, list[tuple[int, str, str]]] = {}
    for name, file in files.items():
        own_stamp, text = stamp(file), _text(file)
        if not text or b"\nfrom ." in text or _may_provide(text) or _may_detect(text):
            yield name, read(name)
        else:
            groups.setdefault(_ancestry(text), []).append((len(text), name, own_stamp))

    @cache
    def abilities(path: str) -> tuple[bool, bool]:
        text = _text(path)
        return _may_provide(text), _may_detect(text)

    harmless: dict[str, Stamps] = {}  # each with the modules that it may stand for
    # The smallest recipes are the quickest to import.
    for ancestry, members in sorted(groups.items(), key=lambda group: min(group[1])):
        members.sort()
        parts = ancestry.imports | ancestry.bases
        if ancestry.bases and parts <= harmless.keys():
            modules = {path: old for part in parts for path, old in harmless[part].items()}
        else:
            first = members.pop(0)[1]
            yield first, (sample := read(first))
            modules = {p: old for p, old in sample.inherited.items() if p.endswith(".py")}
            is_plain = not (sample.is_broken or sample.virtuals) and sample.detection_tags is None
            if not is_plain or any(abilities(path)[0] for path in modules):
                yield from ((name, read(name)) for _, name, _ in members)
                continue
            # A base that detects nothing by itself may do so together with another.
            shown = ancestry.imports if any(abilities(path)[1] for path in modules) else parts
            harmless = {**dict.fromkeys(shown, modules), **harmless}
        yield from ((name, RecipeFacts(own_stamp, modules)) for _, name, own_stamp in members)


def _text(file: str) -> bytes:
    try:
        with open(file, "rb", buffering=0) as stream:
            return b"\n" + stream.readall()
    except OSError:
        return b""


def _may_provide(text: bytes) -> bool:
    calls = re.finditer(_PROVIDES, text) if b"provides" in text else ()
    return any(not text.endswith(b"def ", 0, call.start()) for call in calls)


def _may_detect(text: bytes) -> bool:
    """Whether a class may define a member that detection needs."""
    for member in (each for each in _DETECTION_MEMBERS if each in text):
        for match in re.finditer(member + _DEFINED, text):
            start = text.rfind(b"\n", 0, match.start())
            line = re.fullmatch(rb"\n([ \t]+)(?:def )?", text[start : match.start()])
            if line and not _is_in_function(text[:start], len(line[1])):
                return True
    return False


def _is_in_function(before: bytes, indent: int) -> bool:
    """Whether the line after ``before`` belongs to a ``def``, and not directly to a class."""
    for line in reversed(before.split(b"\n")):
        code = line.lstrip()
        if code[:1] not in b"#)" and (depth := len(line) - len(code)) < indent:
            if code.startswith((b"def ", b"class ")) or not depth:
                return code.startswith(b"def ")
            indent = depth
    return False


def _ancestry(text: bytes) -> _Ancestry:
    """Imports from Python's own library are left out, and so are the recipe's own classes."""
    imports = [name for _, name in imports_in(text) if name.partition(".")[0] not in _STANDARD]
    classes = re.findall(_CLASS, text)
    named = {base.strip() for _, listed in classes for base in listed.split(b",")}
    bases = []
    for base in named.difference([b""], (name for name, _ in classes)):
        word = base.partition(b".")[0].decode("latin-1")
        origins = [each for each in imports if each.rpartition(".")[2] == word]
        bases.append(f"{base!r} {origins or imports}")
    return _Ancestry(frozenset(imports), frozenset(bases))
