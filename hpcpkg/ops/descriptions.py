"""Reads the descriptions of all recipes at once, without importing them.

A description is the docstring of the recipe's class. Importing Spack's 9,000 recipes takes about a
minute, so it is taken from the file's text where that is plain enough, and cached.
"""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.disk_cache import CacheEntry, stamp
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.repository import Repository
from hpcpkg.workspace import Workspace

_CACHE_FORMAT = 1
# A class, with its docstring if that has no escapes.
_CLASS = re.compile(r'(?m)^class (\w+)(?:\([^()]*\):\s*"""([^\\]*?)"""[ \t]*$)?')


def descriptions(workspace: Workspace) -> dict[str, tuple[str, str]]:
    """For each package, the namespace of its first recipe, and its description on one line."""
    return {
        name: (repository.namespace, text)
        for repository in reversed(workspace.catalog.repositories)
        for name, (_, text) in _of_repository(repository, workspace.cache_dir).items()
    }


def _of_repository(repository: Repository, cache_dir: Path) -> dict[str, list[str]]:
    """The stamp and the description of each recipe. Only those that have changed are read."""
    entry = CacheEntry(cache_dir / "descriptions", [_CACHE_FORMAT, str(repository.path)])
    known, found = entry.get(dict) or {}, {}
    for name, file in repository.files().items():
        now = stamp(file, exact=True)
        is_fresh = name in known and known[name][0] == now
        found[name] = known[name] if is_fresh else [now, _read(repository, name, file)]
    if found != known:
        entry.put(found)
    return found


def _read(repository: Repository, name: str, file: str) -> str:
    text = ""
    with suppress(OSError, UnicodeError):
        text = _docstring(name, Path(file).read_text("utf-8")) if file.endswith(".py") else ""
    with suppress(BrokenRecipe):
        text = text or repository.info(name).description
    return " ".join(text.split())


def _docstring(name: str, source: str) -> str:
    """The docstring of the only class in ``source``, or of the one named after the package."""
    classes: list[tuple[str, str]] = _CLASS.findall(source)
    if len(classes) > 1:
        wanted = re.sub(r"[-_]", "", name)
        classes = [each for each in classes if each[0].lower().replace("_", "") == wanted]
    return classes[0][1] if classes and not re.search(r"__doc__ *\+?=", source) else ""
