"""Follows the key ``include``, of a manifest or of a folder's include.yaml."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base import limits
from hpcpkg.base.private_cache import private_cache
from hpcpkg.config.context import Context, UnsetVariable, escape_path
from hpcpkg.config.entry import Entry
from hpcpkg.config.files import read_file
from hpcpkg.config.layers import (
    IGNORED_SECTIONS,
    SECTIONS,
    EntryLayer,
    FolderLayer,
    Layer,
    section_of,
)
from hpcpkg.config.remotes import (
    REF_KEYS,
    Fetcher,
    read_file_url,
    read_git,
    read_inner_paths,
    url_in,
)

_COMMON_KEYS = ("when", "optional", "name")
_REPLACED_IN_SPACK = ("user", "system")  # by an include of that name
_OVERRIDE_KEY = "path_override_env_var"


class FileLayer(NamedTuple):
    """A file of sections that a folder's include.yaml names."""

    document: Entry

    def section(self, name: str) -> Entry:
        return EntryLayer(self.document).section(name)


class Includes:
    """Finds what one manifest or folder includes, and keeps that within the limits."""

    def __init__(self, context: Context, holds: Callable[[Entry], bool], fetcher: Fetcher) -> None:
        self._context, self._holds, self._fetcher = context, holds, fetcher
        self._count = count(1)

    def places(self, section: Entry) -> Iterator[tuple[Entry, Path]]:
        """Each file or folder that applies, with its item. The first, which wins, comes last."""
        for item in reversed(section.items()):
            yield from ((item, path) for path in reversed(self._places_of(item)))

    def enter(self, item: Entry, path: Path, including: tuple[Path, ...]) -> tuple[Path, ...]:
        """``including`` with ``path`` added, unless that makes a loop or passes a limit."""
        if path.resolve() in including:
            raise item.error(f"{path} includes itself")
        if len(including) > limits.INCLUDE_DEPTH:
            raise item.error(f"includes may be nested at most {limits.INCLUDE_DEPTH} deep")
        if next(self._count) > limits.INCLUDED_FILES:
            raise item.error(f"includes may name at most {limits.INCLUDED_FILES:,} files")
        return (*including, path.resolve())

    def layers_of(self, place: Path, including: tuple[Path, ...] = ()) -> Iterator[Layer]:
        """The layers of what a folder or file of settings includes, and then its own."""
        cache_dir = private_cache(self._context.root)
        layer: Layer
        if including and not place.is_dir():
            document = read_file(place, cache_dir)
            keys = self._context.fields(document, [*SECTIONS, "include"], IGNORED_SECTIONS)
            layer, sections = FileLayer(document), [keys.get("include", Entry())]
        else:
            layer = folder = FolderLayer.of(place, cache_dir)
            files = (path for path in folder.stray_files if path.stem == "include")
            sections = [section_of(read_file(path, cache_dir), "include") for path in files]
        for item, path in (each for section in sections for each in self.places(section)):
            yield from self.layers_of(path, self.enter(item, path, including or (place.resolve(),)))
        yield layer

    def _places_of(self, item: Entry) -> list[Path]:
        given = item.mapping() if isinstance(item.value, dict) else {"path": item}
        if "when" in given and not self._holds(given["when"]):
            return []
        own = ["git", "paths", *REF_KEYS] if "git" in given else ["path", "sha256", _OVERRIDE_KEY]
        if isinstance(item.value, dict):
            self._context.fields(item, [*own, *_COMMON_KEYS], ["prefer_modify"])
        name = given["name"].text() if "name" in given else ""
        if name in _REPLACED_IN_SPACK and Path(item.origin.file).stem != "include":
            self._context.reporter.warn(
                f"{item.origin}: this include does not replace the {name}'s settings, as in Spack"
                " it would; `include::` hides them"
            )
        optional = "optional" in given and given["optional"].flag()
        try:
            if "git" in given:
                return self._in_repository(item, given, optional)
            return self._at_path(item, given, optional)
        except UnsetVariable:
            if optional:
                return []
            raise

    def _in_repository(self, item: Entry, given: dict[str, Entry], optional: bool) -> list[Path]:
        remote = read_git(given, self._context)
        names = read_inner_paths(given.get("paths", item._replace(value=".")), self._context)
        if (top := self._fetcher.copy_of(remote, optional)) is None:
            return []
        for name in () if optional else names:
            if not (top / name.value).exists():
                hint = "correct the path, or add `optional: true`"
                raise name.error(f"{remote} has no {name.value}", hint)
        return [top / name.value for name in names if (top / name.value).exists()]

    def _at_path(self, item: Entry, given: dict[str, Entry], optional: bool) -> list[Path]:
        written = given["path"] if "path" in given else item.required("path")
        if _OVERRIDE_KEY in given and (
            other := self._context.environ.get(given[_OVERRIDE_KEY].text())
        ):
            written = written._replace(value=escape_path(os.path.abspath(other)))
        if (url := url_in(written, self._context)).startswith("file://"):
            written = written._replace(value=escape_path(url[7:].removeprefix("localhost")))
        elif url:
            remote = read_file_url(url, written, given.get("sha256"))
            return list(filter(None, [self._fetcher.copy_of(remote, optional)]))
        path = self._context.path(written)
        if not (optional or path.exists()):
            raise item.error(f"there is no {path}", "correct the path, or add `optional: true`")
        return [path] if path.exists() else []
