"""Reads hpcpkg.yaml, or spack.yaml, with the files that it includes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import cache, reduce
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.base.private_cache import private_cache
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.context import Context
from hpcpkg.config.entry import ConfigError, Entry
from hpcpkg.config.files import read_file
from hpcpkg.config.layers import (
    IGNORED_SECTIONS,
    MANIFEST_KEYS,
    SECTIONS,
    EntryLayer,
    as_top_level,
    merge,
)
from hpcpkg.config.packages import read_spec
from hpcpkg.environment_files.env_vars import Change, read_env_vars
from hpcpkg.model.origin import Origin
from hpcpkg.model.spec import Spec

if TYPE_CHECKING:
    from hpcpkg.config.includes import Includes
    from hpcpkg.config.remotes import Fetcher

MANIFESTS = ("hpcpkg.yaml", "spack.yaml")

_KEYS = (
    *("specs", "pip", "definitions", "include", "view", "develop", "env_vars", "container"),
    *SECTIONS,
)
_UNSUPPORTED = {
    "include_concrete": "include the other environment's manifest",
}


Holds = Callable[[Entry], bool]


class Develop(NamedTuple):
    """A package that is built from a working tree."""

    spec: Spec
    path: Path


class Manifest(NamedTuple):
    """The content of a manifest and its includes. Specs and views are parsed from it later."""

    documents: tuple[Entry, ...]  # the keys of each file; the last is the manifest's, and wins
    context: Context
    # What the site's and the user's settings have for a key, below these files.
    defaults: Callable[[str], list[Entry]] = lambda key: []

    @property
    def layers(self) -> list[EntryLayer]:
        """The environment's layers of the configuration."""
        return [EntryLayer(document) for document in self.documents]

    @property
    def files(self) -> list[Path]:
        """The files that were read."""
        names = dict.fromkeys(document.origin.file for document in self.documents)
        return [Path(name) for name in names if name]

    def get(self, key: str) -> Entry:
        """One top-level key, merged over the files."""
        return reduce(merge, self._values(key), Entry())

    def items(self, key: str) -> list[Entry]:
        """The items of a top-level list, those of included files first."""
        return [item for value in self._values(key) for item in value.items()]

    def _values(self, key: str) -> list[Entry]:
        return [*self.defaults(key), *(layer.section(key) for layer in self.layers)]

    @property
    def develop(self) -> dict[str, Develop]:
        """The packages in develop mode, by name."""
        entries = self.get("develop").mapping()
        return {name.lower(): self._develop_entry(name.lower(), entries[name]) for name in entries}

    @property
    def working_trees(self) -> dict[str, str]:
        """The folder of each package in develop mode."""
        return {name: str(each.path) for name, each in self.develop.items()}

    @property
    def env_vars(self) -> tuple[Change, ...]:
        """What activation does to variables, beside what the packages ask for."""
        return read_env_vars(self.get("env_vars"), self.context)

    def _develop_entry(self, name: str, entry: Entry) -> Develop:
        if isinstance(entry.value, str):
            entry = entry._replace(value={"path": entry})
        given = entry.fields(["spec", "path"])
        written = given.get("spec", entry._replace(value=name))
        spec = read_spec(written)
        if spec.name != name:
            raise written.error(f"{spec} is not a spec of {name}")
        return Develop(spec, self.context.path(given.get("path", entry._replace(value=name))))


def manifest_in(folder: Path) -> Path | None:
    """The path of the manifest in ``folder``, if it has one."""
    return next((folder / name for name in MANIFESTS if os.path.isfile(folder / name)), None)


def read_manifest(
    path: Path, context: Context, holds: Holds, fetcher: Callable[[], Fetcher]
) -> Manifest:
    """The manifest at ``path``. ``holds`` decides the conditions of its includes."""
    document = read_file(path, private_cache(context.root))
    if document.value is None:
        # Taken for a list of no specs, a file that was cut off would empty the lockfile too.
        hint = "restore it, or write `hpcpkg: {specs: []}`"
        raise ConfigError(Origin(str(path)), "the file is empty", hint=hint)
    if not _top_key(document):
        first = next(iter(document.value), "") if isinstance(document.value, dict) else ""
        hint = (
            did_you_mean(first.lower(), MANIFEST_KEYS)
            or "begin with `hpcpkg:`, and indent the rest"
        )
        raise document.error("the top-level key must be 'hpcpkg'", hint)

    @cache
    def includes() -> Includes:
        from hpcpkg.config.includes import Includes

        return Includes(context, holds, fetcher())

    return Manifest(tuple(_documents(path, context, includes, (path.resolve(),))), context)


def _top_key(document: Entry) -> str:
    keys = document.value if isinstance(document.value, dict) else ()
    return next((key for key in MANIFEST_KEYS if key in keys), "")


def _documents(
    path: Path, context: Context, includes: Callable[[], Includes], including: tuple[Path, ...]
) -> Iterator[Entry]:
    """The documents that ``path`` includes, recursively, and then its own."""
    document = read_file(path, private_cache(context.root))
    if top := _top_key(document):
        for key, stray in document.value.items():
            if key != top:
                raise stray.error(
                    f"{key!r} is at the same level as {top!r}", f"indent it under `{top}:`"
                )
        document = as_top_level(document.value[top])
    keys = _validated_keys(document, context)
    for item, place in includes().places(keys["include"]) if "include" in keys else ():
        for file in _files_at(place):
            yield from _documents(file, context, includes, includes().enter(item, file, including))
    yield document._replace(value=keys, origin=document.origin._replace(file=str(path)))


def _with_unify(document: Entry) -> Entry:
    """``document`` with ``concretization``, as Spack had it before 0.19, as ``concretizer``."""
    if (old := document.mapping().get("concretization")) is None:
        return document
    unify = old._replace(value=str(old.choice(["together", "separately"]) == "together").lower())
    keys = {key: entry for key, entry in document.value.items() if entry is not old}
    keys["concretizer"] = merge(
        old._replace(value={"unify": unify}), keys.get("concretizer", Entry())
    )
    return document._replace(value=keys)


def _validated_keys(document: Entry, context: Context) -> dict[str, Entry]:
    document = _with_unify(document)
    for key, entry in document.mapping().items():
        if key in _UNSUPPORTED and entry.value:
            raise entry.error(f"hpcpkg does not support the key {key!r}", _UNSUPPORTED[key])
    context.fields(document, _KEYS, (*IGNORED_SECTIONS, *_UNSUPPORTED))
    return {key: entry for key, entry in (document.value or {}).items() if key in _KEYS}


def _files_at(place: Path) -> list[Path]:
    """An included file, or those of a folder. What its include.yaml names is below the others."""
    if not place.is_dir():
        return [place]
    if manifest := manifest_in(place):
        return [manifest]
    files = [*place.glob("[!.]*.yaml"), *place.glob("[!.]*.yml")]
    return sorted(files, key=lambda file: (file.stem != "include", file))
