"""The layers that configuration comes from, and how they are merged."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from hpcpkg.base import limits
from hpcpkg.base.errors import UsageError
from hpcpkg.base.suggest import NEAR_MISS, did_you_mean, nearest
from hpcpkg.config.entry import Entry, entry_of, joined_key
from hpcpkg.config.files import read_file

SECTIONS = (
    *("config", "packages", "concretizer", "modules"),
    *("mirrors", "repos", "upstreams", "machines", "toolchains", "compilers"),
)
# Sections of Spack's that cannot change a result.
IGNORED_SECTIONS = ("ci", "cdash", "gitlab-ci", "bootstrap")
# An environment's file has its sections under one of these.
MANIFEST_KEYS = ("hpcpkg", "spack")
# What only such a file may set, beside the sections.
MANIFEST_SETTINGS = ("view", "env_vars", "container")

# Lists that replace an earlier layer's. If they were joined, no layer could leave an item out.
_WHOLE_LISTS = (
    r"config:sources|modules:([^:]+:)?enable|machines:[^:]+:(cuda_arch|amdgpu_target|fabric)"
)
# After one of these keys the rest is the value, which may have colons of its own.
_SPEC_KEYS = r"packages:[^:]+:(require|prefer|conflict|version|variants|target)"
_KEY = r"(?:([\w.@+-]+)|'([^']+)'|\"([^\"]+)\")(::|:(?!//))"


class Layer(Protocol):
    """One source of configuration."""

    def section(self, name: str) -> Entry:
        """This layer's value of a section; an empty entry if it has none."""


class FolderLayer(NamedTuple):
    """A folder with one file for each section."""

    folder: Path
    cache_dir: Path
    stray_files: tuple[Path, ...]  # the YAML files that do not have the exact name of a section

    @classmethod
    def of(cls, folder: Path, cache_dir: Path) -> FolderLayer:
        """The layer of ``folder``, which need not exist."""
        names = sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else []
        files = (name for name in names if name.endswith((".yaml", ".yml")) and name[0] != ".")
        strays = (folder / name for name in files if name.removesuffix(".yaml") not in SECTIONS)
        return cls(folder, cache_dir, tuple(strays))

    def section(self, name: str) -> Entry:
        misnamed = [path for path in self.stray_files if section_meant_by(path) == name]
        files = [*misnamed, self.folder / f"{name}.yaml"]
        return reduce(merge, (section_of(read_file(f, self.cache_dir), name) for f in files))


def section_meant_by(path: Path) -> str:
    """The section that a misnamed file such as ``package.yml`` is for; empty if none.

    A name with a digit or a suffix, such as ``packages-old.yaml``, is taken for a backup copy.
    """
    stem = path.stem.lower()
    close = nearest(stem, SECTIONS, limit=1, cutoff=NEAR_MISS) if stem.isalpha() else []
    return next((name for name in close if len(stem) <= len(name) + 1), "")


class EntryLayer(NamedTuple):
    """Several sections in one mapping, as ``-c`` or an environment's file gives them."""

    sections: Entry

    def section(self, name: str) -> Entry:
        entry: Entry = (self.sections.value or {}).get(name, Entry())
        return entry


def as_top_level(entry: Entry, key: str = "") -> Entry:
    """``entry`` with its key paths made relative to it, since merging depends on the key path."""
    value = entry.value
    if isinstance(value, list):
        value = [as_top_level(item, key) for item in value]
    elif isinstance(value, dict):
        value = {name: as_top_level(v, joined_key(key, name)) for name, v in value.items()}
    return entry._replace(value=value, origin=entry.origin._replace(key=key))


def section_of(document: Entry, name: str) -> Entry:
    """The section ``name`` of a file. Any other top-level key is an error."""
    if document.value is None:
        return document
    if not isinstance(document.value, dict):
        raise document.expected(f"the key {name!r}", f"begin the file with `{name}:`")
    for key, entry in document.value.items():
        if key != name:
            hint = did_you_mean(key.lower(), [name]) or f"indent it under `{name}:`"
            if key in SECTIONS:
                hint = f"move it to {key}.yaml"
            raise entry.error(f"the only top-level key of this file is {name!r}", hint)
    return EntryLayer(document).section(name)


def is_whole_list(key: str) -> bool:
    """Whether the list at ``key`` replaces an earlier one instead of going before it."""
    return re.fullmatch(_WHOLE_LISTS, key) is not None


def merge(earlier: Entry, later: Entry) -> Entry:
    """Mappings merge key by key, a later list goes first, and anything else is replaced."""
    if later.overrides or earlier.value is None:
        return later
    if later.value is None:
        return earlier
    kinds = {type(earlier.value), type(later.value)}
    if kinds == {dict}:
        both = {
            key: merge(earlier.value.get(key, Entry()), new) for key, new in later.value.items()
        }
        rest = {key: old for key, old in earlier.value.items() if key not in both}
        return later._replace(value={**both, **rest})
    key = later.origin.key
    lone_requirement = key.endswith(":require") and isinstance(later.value, str)
    if list not in kinds or lone_requirement or is_whole_list(key):
        return later
    return later._replace(value=[*later.items(), *earlier.items()])


def check_section(name: str, sections: Sequence[str] = SECTIONS) -> None:
    """Raise ``UsageError`` unless ``name`` is one of ``sections``."""
    if name not in sections:
        hint = did_you_mean(name, SECTIONS + MANIFEST_SETTINGS)
        if name in MANIFEST_SETTINGS:
            hint = f"it belongs to an environment: `hpcpkg -e NAME config add {name}:...`"
        hint = hint or f"the sections are {', '.join(SECTIONS)}"
        raise UsageError(f"there is no section {name!r} in the configuration", hint=hint)


def split_setting(text: str, sections: Sequence[str] = SECTIONS) -> tuple[list[str], str]:
    """Split ``section:key:value`` into its keys and the rest. A key before ``::`` keeps a colon."""
    keys: list[str] = []
    while not re.fullmatch(_SPEC_KEYS, ":".join(key.removesuffix(":") for key in keys)):
        match = re.match(_KEY, text)
        if not match:
            break
        keys.append((match[1] or match[2] or match[3]) + match[4][1:])
        text = text[match.end() :]
        if len(keys) > limits.YAML_DEPTH:
            raise UsageError(f"keys may be nested at most {limits.YAML_DEPTH} deep")
    check_section(keys[0].removesuffix(":") if keys else text, sections)
    return keys, text.strip()


def parse_setting(text: str, sections: Sequence[str] = SECTIONS) -> tuple[list[str], Any]:
    """The keys of ``section:key:value``, and its value as the tree that the YAML reader gives."""
    keys, value = split_setting(text, sections)
    if not keys or not value:
        raise UsageError(
            f"{text!r} gives no value", hint="write SECTION:KEY:VALUE, as in config:build_jobs:8"
        )
    if value[0] not in "[{'\"":
        return keys, [0, value]

    from hpcpkg.config.reader import read_yaml

    return keys, read_yaml(os.fsencode(value), "")


def setting_layer(keys: Sequence[str], tree: Any) -> EntryLayer:
    """A layer that holds one setting."""
    for key in reversed(keys):
        tree = [0, {key: tree}]
    return EntryLayer(entry_of(tree, ""))
