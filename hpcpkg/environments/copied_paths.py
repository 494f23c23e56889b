"""Keeps the paths of a pip list working in a copy of its environment.

Requirements files and wheels inside the environment's folder are copied. Projects are not, as
working trees are not: the copy names the original, unless it has that folder itself.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.config.changes import inside_manifest
from hpcpkg.config.context import Context, escape_path
from hpcpkg.config.edit import Document, edit_file
from hpcpkg.config.entry import ConfigError, Entry
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.environment_files.manifest import MANIFESTS
from hpcpkg.environment_files.pip_list import PROJECT_FILES, Item, parse_item, read_pip_list
from hpcpkg.model.origin import Origin


class PipCopy(NamedTuple):
    """What a copy of an environment needs for its pip list."""

    files: list[Path]  # to copy
    entries: dict[str, str]  # the new text for some entries of the manifest
    lines: dict[str, str]  # and for the lockfile's record of them

    def lockfile(self, original: Lockfile) -> Lockfile:
        """The lockfile of the copy."""
        lines = tuple(self.lines.get(line, line) for line in original.pip.requirements)
        return original._replace(pip=original.pip._replace(requirements=lines))

    def edit(self, manifest: Path) -> None:
        """Change the copy of the manifest."""

        def change(keys: Document) -> None:
            if not isinstance(keys["pip"], list):
                keys["pip"] = [keys["pip"]]
            for position, text in enumerate(keys["pip"]):
                if text in self.entries:
                    keys["pip"][position] = self.entries[text]

        if self.entries:
            edit_file(manifest, inside_manifest(change), lambda document: None)


def copy_of_list(source: Environment, folder: Path, is_leaving: bool = False) -> PipCopy:
    """What the pip list of ``source`` needs in order to work in ``folder``.

    A copy that ``is_leaving`` this machine cannot name the original of a project.
    """
    home, copy = source.folder, PipCopy([], {}, {})

    def is_carried(path: Path, is_project: bool) -> bool:
        return path.is_relative_to(home) and (
            not is_project or is_leaving or _has_project(folder / path.relative_to(home), path)
        )

    for entry in source.manifest.items("pip") if home != folder else ():
        item, named = parse_item(entry, source.context), read_pip_list([entry], source.context)
        items = [each for each in named.items if each.path]
        places = [(file, False) for file in named.files] + list(_places(items))
        if item.path is None or _path_from(folder, entry.text(), source.context) == item.path:
            copy.lines.update({each.line(home): each.line(folder) for each in items})
        elif all(is_carried(*place) for place in places):
            copy.files.extend(path for path, is_project in places if not is_project)
        elif Path(entry.origin.file) != source.manifest.files[-1]:
            source.context.reporter.warn(f"{entry.origin}: check this path in the copy")
        else:
            copy.entries[entry.text()] = _absolute(item)
            copy.lines.update({each.line(home): each.line(folder) for each in items})
    return copy


def copy_of_lockfile(lockfile: Lockfile, home: Path, folder: Path, context: Context) -> Lockfile:
    """``lockfile``, from ``home``, naming the files beside it that ``folder`` does not have."""
    lines = {}
    for line in lockfile.pip.requirements:
        if not re.match(r"(-\S+ )?\.", line):
            continue
        with suppress(ConfigError):
            item = _item_from(home, line, context)
            if not _path_from(folder, line, context):
                lines[line] = item.line(folder)
        if line not in lines and not _path_from(folder, line, context):
            context.reporter.warn(f"the pip list has {line}, which you need to put in {folder}")
    return PipCopy([], {}, lines).lockfile(lockfile)


def _places(items: list[Item]) -> Iterator[tuple[Path, bool]]:
    """The paths of ``items``, each with whether it is a project."""
    for item in items:
        if item.path:
            yield item.path, item.is_requirement and item.path.is_dir()


def _has_project(place: Path, original: Path) -> bool:
    return any((place / name).is_file() for name in PROJECT_FILES if (original / name).is_file())


def _item_from(folder: Path, text: str, context: Context) -> Item:
    """``text`` as a manifest in ``folder`` means it."""
    context = context._replace(environ={**context.environ, "env": str(folder)})
    return parse_item(Entry(text, Origin(str(folder / MANIFESTS[0]))), context)


def _path_from(folder: Path, text: str, context: Context) -> Path | None:
    with suppress(ConfigError):
        return _item_from(folder, text, context).path
    return None


def _absolute(item: Item) -> str:
    line = item._replace(path=None, text=escape_path(item.path or "") + item.extras).line()
    return " --hash=sha256:".join([line, *item.hashes])
