"""A digest of all in a recipe that can change what it builds, the same under every Python.

It covers every statement of the recipe's module, of the modules of its base classes and of those
that they import from a repository, and the files in its folder. Left out are comments, layout,
docstrings, annotations, directives, addresses, the smoke test and detection, so that adding a
version rebuilds nothing. A member that is left out counts after all if other code uses it.
"""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base import limits
from hpcpkg.model.node import DIGEST_SCHEME
from hpcpkg.recipe.build_code import Code, ModuleCode, read_module
from hpcpkg.recipe.collector import DirectiveError
from hpcpkg.recipe.index import Stamp, stamp
from hpcpkg.recipe.reader import source_file

NOT_BUILD_CODE = frozenset(
    {"homepage", "url", "git", "url_for_version", "manual_download", "tags", "buildable", "test"}
    | {"executables", "libraries", "home_variables", "detect", "urls"}
    | {"relocatable", "relocated_environment"}
)
# Code with one of these names can find its own folder, and so read any file in it.
_WAYS_TO_THE_FOLDER = frozenset(
    {"__file__", "__path__", "__spec__", "__package__", "__code__", "package_dir"}
    | {"getfile", "getsourcefile", "importlib", "pkgutil"}
)
# What Python, version control, editors and file managers leave beside a file.
_LITTER = re.compile(r"__pycache__|\.(git|svn|hg|DS_Store|nfs\w+)|\.[_#].*|\..*\.sw.|#.*#|.*~")
_OWN_PACKAGES = ("hpcpkg", "hpcpkg_spack", "spack")


class RecipeDigest(NamedTuple):
    """The digest, and the files and folders whose change may change it."""

    value: str
    watched: frozenset[str]


def recipe_digest(
    classes: Iterable[type], ignored: frozenset[str] = NOT_BUILD_CODE
) -> RecipeDigest:
    """The digest of a recipe that is made of ``classes``, without their members ``ignored``."""
    parts: list[str] = []
    files: list[str] = []
    for cls in classes:
        if cls.__module__.partition(".")[0] not in _OWN_PACKAGES:
            files += filter(_is_in_a_repository, [source_file(cls)])
        elif "_revision" in vars(cls):
            # An upgrade of hpcpkg must not change hashes, so its own classes count by number.
            parts.append(f"{cls.__name__} {vars(cls)['_revision']}")
    modules = _with_imports(files, ignored)
    counted, left_out = _counted(modules.values())
    parts += [code.digest for code in counted]

    watched = set(modules)
    for folder in dict.fromkeys(Path(file).parent for file in files if file.endswith("package.py")):
        paths = list(_contents(folder))
        data = [path for path in paths if path.is_file() and str(path) not in modules]
        paths += (others := _files_outside(folder, modules, counted))
        parts += _data_parts(folder, data + others, counted, left_out)
        dangling = (path for path in paths if path.is_symlink() and not path.exists())
        parts += [ascii((os.path.relpath(path, folder), os.readlink(path))) for path in dangling]
        watched.update(map(str, paths))
    text = "\n".join(parts).encode("utf-8", "surrogateescape")
    return RecipeDigest(hashlib.sha256(text).hexdigest() + DIGEST_SCHEME, frozenset(watched))


def _with_imports(files: list[str], ignored: frozenset[str]) -> dict[str, ModuleCode]:
    """The code of ``files`` and of the recipe code that they import, at any depth."""
    modules: dict[str, ModuleCode] = {}
    pending = files[::-1]
    while pending:
        if (file := pending.pop()) not in modules:
            modules[file], imported = _read(file, stamp(file), ignored)
            pending += imported
    return modules


@lru_cache(maxsize=256)
def _read(file: str, then: Stamp, ignored: frozenset[str]) -> tuple[ModuleCode, list[str]]:
    code = read_module(Path(file).read_bytes(), ignored)
    return code, [each for level, name in code.imports if (each := _find(file, level, name))]


def _find(importer: str, level: int, name: str) -> str:
    """The file of a module that ``importer`` imports; empty if it is no recipe's code."""
    top = name.partition(".")[0]
    if level:
        stem = Path(importer).parents[level - 1].joinpath(*name.split("."))
        return next(filter(os.path.isfile, (f"{stem}.py", f"{stem}/__init__.py")), "")
    if top in _OWN_PACKAGES:
        return ""
    file = getattr(sys.modules.get(name), "__file__", None)
    if file is None and top == "spack_repo":  # a method may import it later
        with suppress(Exception):
            file = getattr(find_spec(name), "origin", None)
    return file if file and _is_in_a_repository(file) else ""


def _is_in_a_repository(file: str) -> bool:
    """Whether a module is a recipe's, and not one of Python's or of an installed library's."""
    is_installed = file.startswith(f"{os.path.dirname(os.__file__)}/") or "-packages/" in file
    is_recipe = re.search(r"/(packages/[^/]+|spack_repo/.+)/[^/]+$", file)
    return file.endswith(".py") and bool(is_recipe or not is_installed)


def _counted(modules: Iterable[ModuleCode]) -> tuple[list[Code], list[Code]]:
    """The code that counts, and the rest."""
    counted = [module.always for module in modules]
    waiting = [code for module in modules for code in module.optional]
    members = set().union(*(code.members for code in counted))
    while used := [code for code in waiting if code.defines & members]:
        counted += used
        waiting = [code for code in waiting if not code.defines & members]
        members.update(*(code.members for code in used))
    return counted, waiting


def _contents(folder: Path) -> Iterator[Path]:
    """A folder, and the files and folders below it."""
    pending, count = [folder], 0
    while pending:
        yield (path := pending.pop())
        if path.is_dir():
            pending += sorted(each for each in path.iterdir() if not _LITTER.fullmatch(each.name))
        if (count := count + 1) > limits.RECIPE_FILES:
            raise DirectiveError(
                f"a recipe's folder may hold at most {limits.RECIPE_FILES:,} files"
            )


def _files_outside(folder: Path, modules: Collection[str], counted: list[Code]) -> list[Path]:
    """The files outside ``folder`` whose names and folders the build code spells out.

    They are looked for among other recipes, at the top of the repository and beside ``modules``.
    """
    words = frozenset[str]().union(*(code.words for code in counted))
    if words.isdisjoint(_WAYS_TO_THE_FOLDER) and not any("../" in word for word in words):
        return []
    names = {
        part for word in words for part in word.split("/") if re.fullmatch(r"\w[\w.-]{,99}", part)
    }
    beside = (folder.parent / name for name in sorted(names - {folder.name}))
    inside = (path for each in beside if each.is_dir() for path in _contents(each))
    found = [path for path in inside if path.name in names and path.is_file()]
    tops = sorted({folder.parent.parent, *(Path(file).parent for file in modules)} - {folder})
    named = (path for top in tops for path in _named_in(top, names - {folder.parent.name}))
    new = (path for path in named if str(path) not in modules and folder not in path.parents)
    return list(dict.fromkeys([*found, *new]))


def _named_in(folder: Path, names: set[str]) -> Iterator[Path]:
    """The files of these names, and all in the folders of these names that could be a recipe's."""
    for name in sorted(names.intersection(os.listdir(folder))):
        try:
            yield from [path for path in _contents(folder / name) if path.is_file()]
        except DirectiveError:  # too large, as a "build" of the repository's own would be
            yield from _named_in(folder / name, names - {name})


def _data_parts(
    folder: Path, files: list[Path], counted: list[Code], left_out: list[Code]
) -> Iterator[str]:
    """The name and checksum of each file that the build may read.

    Code that cannot find its folder reads no patch for another version and no smoke test's file.
    """
    used = frozenset[str]().union(*(code.words | code.members for code in counted))
    unused = frozenset[str]().union(*(code.words for code in left_out))
    reads_any = not used.isdisjoint(_WAYS_TO_THE_FOLDER)
    for path in files:
        name = os.path.relpath(path, folder)
        is_aside = name in unused or re.fullmatch(r"\.[^.].*|README.*|.*\.(patch|diff|md)", name)
        if (reads_any or name in used or not is_aside) and os.access(path, os.R_OK):
            is_program = reads_any and bool(path.stat().st_mode & 0o100)
            yield f"{name!a} {is_program} {hashlib.sha256(path.read_bytes()).hexdigest()}"
