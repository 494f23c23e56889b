"""Computes a digest of everything in a recipe that can change its build, equal on every Python.

It covers every statement of the recipe's module, of the modules of its base classes and of those
that they import from a repository, and the files in its folder. It omits comments, layout,
docstrings, annotations, directives, URLs, the smoke test and detection, so that adding a version
rebuilds nothing. An omitted member is hashed anyway if hashed code uses it.
"""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, TypeVar

from hpcpkg.base import limits
from hpcpkg.model.node import DIGEST_SCHEME
from hpcpkg.recipe.build_code import Code, ModuleCode, read_module
from hpcpkg.recipe.collector import DirectiveError
from hpcpkg.recipe.indexing.imports import Import, imports_in
from hpcpkg.recipe.indexing.index import stamp

NOT_BUILD_CODE = frozenset(
    {"homepage", "url", "git", "url_for_version", "manual_download", "tags", "buildable", "test"}
    | {"executables", "libraries", "home_variables", "detect", "urls"}
    | {"relocatable", "relocated_environment"}
)
# Code with one of these names can find its own folder, and so read any file in it.
_FOLDER_ACCESS_NAMES = frozenset(
    {"__file__", "__path__", "__spec__", "__package__", "__code__", "package_dir"}
    | {"getfile", "getsourcefile", "importlib", "pkgutil"}
)
# What Python, version control, editors and file managers leave in a folder.
_JUNK_FILES = re.compile(r"__pycache__|\.(git|svn|hg|DS_Store|nfs\w+)|\.[_#].*|\..*\.sw.|#.*#|.*~")
_Names = frozenset[str]
_T = TypeVar("_T")


class RecipeDigest(NamedTuple):
    """The digest, and the files and folders whose change may change it."""

    value: str
    watched: frozenset[str]


def content_digest(content: bytes) -> str:
    """The ``RecipeInfo.digest`` of a recipe whose build is determined by ``content``."""
    return hashlib.sha256(content).hexdigest() + DIGEST_SCHEME


def source_file(cls: type) -> str:
    """The file that defines ``cls``; empty for a built-in."""
    return getattr(sys.modules.get(cls.__module__), "__file__", None) or ""


def recipe_digest(classes: Iterable[type], ignored: _Names, tools: _Names) -> RecipeDigest:
    """The digest of a recipe that is made of ``classes``, without their members ``ignored``.

    ``tools`` are the Python packages of hpcpkg and of the recipe's format. An upgrade of
    those must not change hashes, so their classes count only by name and ``_revision``.
    """
    classes = list(classes)
    own = (cls for cls in classes if _is_of(cls, tools) and "_revision" in vars(cls))
    parts = [f"{cls.__name__} {vars(cls)['_revision']}" for cls in own]
    files = _recipe_files(classes, tools)
    modules = _with_imports(files, lambda file: _read(file, stamp(file), ignored, tools))
    hashed, unhashed = _split_hashed(modules.values())
    parts += [code.digest for code in hashed]

    watched = set(modules)
    for folder in dict.fromkeys(Path(file).parent for file in files if file.endswith("package.py")):
        paths = list(_walk(folder))
        data = [path for path in paths if path.is_file() and str(path) not in modules]
        paths += (others := _files_outside(folder, modules, hashed))
        parts += _data_checksums(folder, data + others, hashed, unhashed)
        dangling = (path for path in paths if path.is_symlink() and not path.exists())
        parts += [ascii((os.path.relpath(path, folder), os.readlink(path))) for path in dangling]
        watched.update(map(str, paths))
    text = "\n".join(parts).encode("utf-8", "surrogateescape")
    return RecipeDigest(content_digest(text), frozenset(watched))


def code_files(classes: Iterable[type], tools: _Names) -> Collection[str]:
    """The modules that ``recipe_digest`` would hash."""
    files = _recipe_files(classes, tools)
    return _with_imports(files, lambda file: (None, _read_imported(file, stamp(file), tools)))


def _is_of(cls: type, packages: _Names) -> bool:
    return cls.__module__.partition(".")[0] in packages


def _recipe_files(classes: Iterable[type], tools: _Names) -> list[str]:
    files = (source_file(cls) for cls in classes if not _is_of(cls, tools))
    return list(filter(_is_in_a_repository, files))


def _with_imports(files: list[str], read: Callable[[str], tuple[_T, list[str]]]) -> dict[str, _T]:
    """What ``read`` makes of ``files``, and of the files that it says they import, at any depth."""
    modules: dict[str, _T] = {}
    pending = files[::-1]
    while pending:
        if (file := pending.pop()) not in modules:
            modules[file], imported = read(file)
            pending += imported
    return modules


@lru_cache(maxsize=256)
def _read(file: str, _stamp: str, ignored: _Names, tools: _Names) -> tuple[ModuleCode, list[str]]:
    code = read_module(Path(file).read_bytes(), ignored)
    return code, _imported_files(file, code.imports, tools)


@lru_cache(maxsize=256)
def _read_imported(file: str, _stamp: str, tools: _Names) -> list[str]:
    return _imported_files(file, imports_in(Path(file).read_bytes()), tools)


def _imported_files(file: str, imports: Iterable[Import], tools: _Names) -> list[str]:
    outside = ((n, name) for n, name in imports if n or name.split(".")[0] not in tools)
    return [found for n, name in outside if (found := _imported_file(file, n, name))]


def _imported_file(importer: str, level: int, name: str) -> str:
    """The file of a module that ``importer`` imports; empty unless it is recipe code."""
    if level:
        stem = Path(importer).parents[level - 1].joinpath(*name.split("."))
        return next(filter(os.path.isfile, (f"{stem}.py", f"{stem}/__init__.py")), "")
    file = getattr(sys.modules.get(name), "__file__", None)
    if file is None and name.partition(".")[0] == "spack_repo":  # a method may import it later
        with suppress(Exception):
            file = getattr(find_spec(name), "origin", None)
    return file if file and _is_in_a_repository(file) else ""


def _is_in_a_repository(file: str) -> bool:
    """Whether a module is recipe code, and not part of Python or of an installed library."""
    is_installed = file.startswith(f"{os.path.dirname(os.__file__)}/") or "-packages/" in file
    is_recipe = re.search(r"/(packages/[^/]+|spack_repo/.+)/[^/]+$", file)
    return file.endswith(".py") and bool(is_recipe or not is_installed)


def _split_hashed(modules: Iterable[ModuleCode]) -> tuple[list[Code], list[Code]]:
    """Split the code into what is hashed and what is not."""
    hashed = [module.always for module in modules]
    unused = [code for module in modules for code in module.optional]
    members = set().union(*(code.members for code in hashed))
    while used := [code for code in unused if code.defines & members]:
        hashed += used
        unused = [code for code in unused if not code.defines & members]
        members.update(*(code.members for code in used))
    return hashed, unused


def _walk(folder: Path) -> Iterator[Path]:
    """A folder, and the files and folders below it."""
    pending, count = [folder], 0
    while pending:
        yield (path := pending.pop())
        if path.is_dir():
            pending += sorted(
                each for each in path.iterdir() if not _JUNK_FILES.fullmatch(each.name)
            )
        if (count := count + 1) > limits.RECIPE_FILES:
            raise DirectiveError(
                f"a recipe's folder may hold at most {limits.RECIPE_FILES:,} files"
            )


def _files_outside(folder: Path, modules: Collection[str], hashed: list[Code]) -> list[Path]:
    """The files outside ``folder`` whose names and folders appear in the build code.

    They are looked for among other recipes, at the top of the repository and beside ``modules``.
    """
    words = frozenset[str]().union(*(code.words for code in hashed))
    if words.isdisjoint(_FOLDER_ACCESS_NAMES) and not any("../" in word for word in words):
        return []
    names = {
        part for word in words for part in word.split("/") if re.fullmatch(r"\w[\w.-]{,99}", part)
    }
    siblings = (f"{folder.parent}/{name}" for name in sorted(names - {folder.name}))
    inside = (path for each in filter(os.path.isdir, siblings) for path in _walk(Path(each)))
    found = [path for path in inside if path.name in names and path.is_file()]
    tops = sorted({folder.parent.parent, *(Path(file).parent for file in modules)} - {folder})
    named = (path for top in tops for path in _named_in(top, names - {folder.parent.name}))
    new = (path for path in named if str(path) not in modules and folder not in path.parents)
    return list(dict.fromkeys([*found, *new]))


def _named_in(folder: Path, names: set[str]) -> Iterator[Path]:
    """The files with these names, and the files in the folders with these names."""
    for name in sorted(names.intersection(os.listdir(folder))):
        try:
            yield from [path for path in _walk(folder / name) if path.is_file()]
        except DirectiveError:  # too large for recipe data, like a "build" folder at the top
            yield from _named_in(folder / name, names - {name})


def _data_checksums(
    folder: Path, files: list[Path], hashed: list[Code], unhashed: list[Code]
) -> Iterator[str]:
    """The name and checksum of each file that the build may read.

    Patches and the files of smoke tests are omitted, unless the code can find its own folder.
    """
    used = frozenset[str]().union(*(code.words | code.members for code in hashed))
    unused = frozenset[str]().union(*(code.words for code in unhashed))
    reads_any = not used.isdisjoint(_FOLDER_ACCESS_NAMES)
    for path in files:
        name = os.path.relpath(path, folder)
        is_auxiliary = name in unused or re.fullmatch(
            r"\.[^.].*|README.*|.*\.(patch|diff|md)", name
        )
        if (reads_any or name in used or not is_auxiliary) and os.access(path, os.R_OK):
            is_program = reads_any and bool(path.stat().st_mode & 0o100)
            yield f"{name!a} {is_program} {hashlib.sha256(path.read_bytes()).hexdigest()}"
