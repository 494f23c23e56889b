"""Edits the pip list of a manifest, for `add --pip` and `remove --pip`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.context import escape_path
from hpcpkg.config.edit import Document
from hpcpkg.config.entry import ConfigError, Entry
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.pip_list import Item, parse_item, read_pip_list
from hpcpkg.environments.editing import edit_manifest
from hpcpkg.model.origin import Origin


def add_requirements(environment: Environment, texts: Sequence[str]) -> list[str]:
    """Add items, each in place of any other for its project or path. Return what was done."""
    items = [_typed(environment, text, check_files=True) for text in texts]
    done = []

    def change(keys: Document) -> None:
        entries = _entries(keys)
        for item in items:
            line, same = _written(environment, item), list(_positions(environment, entries, item))
            if not same:
                entries.append(line)
                done.append(f"added {line}")
            elif entries[same[0]] == line:
                done.append(f"{line} is there already")
            else:
                done.append(f"replaced {entries[same[0]]} with {line}")
                entries[same[0]] = line

    edit_manifest(environment, change)
    return done


def remove_requirements(environment: Environment, texts: Sequence[str]) -> list[str]:
    """Remove the items for the projects or paths ``texts``, and return them as written."""
    removed = []

    def change(keys: Document) -> None:
        entries = _entries(keys)
        for text in texts:
            if text in entries:  # which may name a file that is gone
                positions = [entries.index(text)]
            else:
                item = _typed(environment, text, check_files=False)
                positions = list(_positions(environment, entries, item, any_marker=True))
                if not positions:
                    raise _not_listed(environment, text, item, entries)
            for position in reversed(positions):
                removed.append(str(entries.pop(position)))
        if not entries:
            del keys["pip"]

    edit_manifest(environment, change)
    return removed


def _entries(keys: Document) -> list[Any]:
    if not isinstance(keys.get("pip"), list):
        keys["pip"] = [] if keys.get("pip") is None else [keys["pip"]]
    entries: list[Any] = keys["pip"]
    return entries


def _typed(environment: Environment, text: str, check_files: bool) -> Item:
    """An item from the command line, where a relative path starts from the current folder."""
    typed = Origin(os.path.abspath("-"))
    try:
        if check_files:
            read_pip_list([Entry(text, typed)], environment.context)
        return parse_item(Entry(text, typed), environment.context)
    except ConfigError as error:
        if error.origin != typed:
            raise
        raise UsageError(error.problem, hint=error.hint) from None


def _written(environment: Environment, item: Item) -> str:
    if not item.path:
        return " --hash=sha256:".join([item.line(), *item.hashes])
    if item.path.is_relative_to(environment.folder):
        return item.line(environment.folder)
    return item._replace(path=None, text=escape_path(item.path) + item.extras).line()


def _positions(
    environment: Environment, entries: Sequence[Any], item: Item, any_marker: bool = False
) -> Iterator[int]:
    """Where ``entries`` has an item for the same thing as ``item``."""

    def key(each: Item) -> object:
        marker = "" if any_marker else each.text.partition(";")[2].strip()
        return each.path or (each.project and (each.project, marker)) or each.line()

    for position, text in enumerate(entries):
        with suppress(ConfigError):
            entry = Entry(str(text), Origin(str(environment.manifest_path)))
            if key(parse_item(entry, environment.context)) == key(item):
                yield position


def _not_listed(
    environment: Environment, text: str, item: Item, entries: Sequence[Any]
) -> HpcpkgError:
    hint = did_you_mean(text, list(map(str, entries)))
    for other in environment.pip_list.requirements if environment.pip_list else ():
        if item.project and other.project == item.project:
            hint = f"it comes from {other.origin._replace(key='')}; remove it there"
    return HpcpkgError(f"the pip list of {environment.manifest_path} has no {text}", hint=hint)
