"""Adds and removes settings in the user's configuration, or in an environment's manifest."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.config.config import Config
from hpcpkg.config.context import escape_path
from hpcpkg.config.edit import Document, edit_file
from hpcpkg.config.entry import ConfigError, Entry, entry_of
from hpcpkg.config.layers import (
    MANIFEST_KEYS,
    MANIFEST_SETTINGS,
    SECTIONS,
    EntryLayer,
    Layer,
    as_top_level,
    is_whole_list,
    parse_setting,
    section_of,
    split_setting,
)
from hpcpkg.model.origin import Origin

# Keys that hold lists. A single value is added to these, and replaces the value of any other key.
_LISTS = (
    r"repos|config:(build_stage|host_libraries|keep_variables|build_modules)"
    r"|config:equivalent_sources:[^:]+|concretizer:reuse:(include|exclude|from)"
    r"|packages:[^:]+:(version|variants|target|prefer|conflict|externals|providers:[^:]+)"
    r"|modules:([^:]+:)?(tcl|lmod):(defaults|exclude|include|core_compilers|core_specs)"
    r"|modules:([^:]+:)?(tcl|lmod):[^:]+:(load|conflict|filter:\w+|environment:unset)"
    r"|modules:([^:]+:)?prefix_inspections:[^:]*|config:template_dirs"
    r"|view:[^:]+:(select|exclude|group)|env_vars:(unset|(prepend|append)_path:\w+)"
)
_PATHS = (
    r"repos|config:(install_tree|build_stage|template_dirs)|modules:([^:]+:)?roots:\w+|mirrors:[^:]+"
    r"|upstreams:[^:]+(:install_tree)?|view(:[^:]+(:root)?)?"
)

Reader = Callable[[Config, str], None]


def edit_section(
    config: Config,
    name: str,
    change: Callable[[Document], None],
    *,
    removing: bool = False,
    manifest: EntryLayer | None = None,
    read: Reader | None = None,
) -> None:
    """Apply ``change`` to the user's file of a section, unless the result is invalid.

    With ``removing``, a file that was invalid may stay so, so that errors can be fixed one by one.
    With ``manifest``, the file of that layer is changed instead. ``read`` validates a key that only
    an environment has.
    """
    user: Layer = manifest or config.user_layer
    below = config.layers[: config.layers.index(user)]

    def error_with(layer: Layer) -> ConfigError | None:
        try:
            changed = Config([*below, layer], config.context._replace(reporter=Reporter()))
            (read or Config.check)(changed, name)
        except ConfigError as error:
            return error
        return None

    def check(document: Entry) -> None:
        if manifest:
            document = as_top_level(document.value[_manifest_key(document.value)])
        else:
            section_of(document, name)
        new = error_with(EntryLayer(document))
        old = new and error_with(user)
        if new is None or (old and removing):
            return
        if old and (old.origin.key, old.problem) == (new.origin.key, new.problem):
            raise old
        # The error's line refers to content that will not be written, so only its key is kept.
        origin = Origin(key=new.origin.key)
        raise ConfigError(origin, new.problem, hint=new.hint, details=new.details)

    edit_file(
        _file_of(config, name, manifest), inside_manifest(change) if manifest else change, check
    )


def inside_manifest(change: Callable[[Document], None]) -> Callable[[Document], None]:
    """Wrap ``change`` so that it applies below the top-level key of a manifest."""

    def outer(document: Document) -> None:
        key = _manifest_key(document)
        if not document.get(key):
            document[key] = {}
        change(document[key])

    return outer


def _manifest_key(document: Document) -> str:
    return next((key for key in MANIFEST_KEYS if key in document), MANIFEST_KEYS[0])


def _file_of(config: Config, name: str, manifest: EntryLayer | None) -> Path:
    if manifest:
        return Path(manifest.sections.origin.file)
    return config.user_layer.folder / f"{name}.yaml"


def add_setting(config: Config, setting: str, read: Reader | None = None) -> None:
    """Write ``section:key:value``. A list gets the value prepended; ``key::value`` replaces it."""
    keys, tree = parse_setting(setting, MANIFEST_SETTINGS if read else SECTIONS)
    entry = entry_of(tree, "")
    value, path = entry.plain(), ":".join(key.removesuffix(":") for key in keys)
    if re.fullmatch(_PATHS, path) and not (path == "view" and entry.is_flag):
        value = _absolute(value)
    name, manifest = keys[0].removesuffix(":"), config.manifest_layer
    edit_section(
        config,
        name,
        lambda document: merge_setting(document, keys, value),
        manifest=manifest,
        read=read,
    )


def _absolute(value: Any) -> Any:
    """Make typed paths absolute, since in a file they would be relative to the file's folder."""
    if isinstance(value, list):
        return list(map(_absolute, value))
    if isinstance(value, str) and value[:1] not in "/~$" and "://" not in value:
        return os.path.normpath(os.path.join(escape_path(os.getcwd()), value))
    return value


def remove_setting(config: Config, setting: str, read: Reader | None = None) -> None:
    """Remove ``section:key``, or with ``section:key:value`` one value of a list."""
    keys, rest = split_setting(setting, MANIFEST_SETTINGS if read else SECTIONS)
    names = [key.removesuffix(":") for key in keys] + ([rest.strip("'\"")] if rest else [])

    def change(document: Document) -> None:
        if not _remove(document, names):
            raise HpcpkgError(
                f"{setting} is not set in {_file_of(config, names[0], config.manifest_layer)}",
                hint="a value of another layer is hidden with KEY::VALUE",
                command=Command("config", "blame", names[0]),
            )

    edit_section(config, names[0], change, removing=True, manifest=config.manifest_layer, read=read)


def written_key(mapping: Document, name: str) -> str:
    """The key for ``name`` in ``mapping``, which ends in a colon if it overrides earlier layers."""
    return f"{name}:" if f"{name}:" in mapping else name


def merge_setting(mapping: Document, keys: Sequence[str], value: Any, above: str = "") -> None:
    """Merge ``value`` into a document at ``keys``, as a later layer would."""
    name = keys[0].removesuffix(":")
    key, path = written_key(mapping, name), f"{above}:{name}".lstrip(":")
    if keys[0] != name:
        mapping.pop(name, None)
        key = keys[0]
        mapping[key] = None
    old = _unshared(mapping, key)
    if len(keys) > 1 or (isinstance(value, dict) and value and not _is_list(path, old)):
        if isinstance(old, list):
            raise ConfigError(Origin(key=path), "this is a list, and has no keys")
        if not isinstance(old, dict):
            mapping[key] = {}
        pairs = [(keys[1:], value)] if len(keys) > 1 else [([k], v) for k, v in value.items()]
        for inner_keys, inner in pairs:
            merge_setting(mapping[key], inner_keys, inner, path)
    elif (_is_list(path, old) or isinstance(value, list)) and not is_whole_list(path):
        mapping[key] = _prepended(value, old)
    else:
        mapping[key] = value


def _unshared(mapping: Any, key: str) -> Any:
    """The value at ``key``, copied first if an alias or ``<<`` shares it with other keys."""
    value = mapping.get(key)
    anchor = getattr(getattr(value, "anchor", None), "value", None)
    inherited = getattr(mapping, "merge", None) and key not in dict(mapping.non_merged_items())
    if value is not None and (anchor or inherited):
        value = mapping[key] = _copy(value)
    return value


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return list(map(_copy, value)) if isinstance(value, list) else value and str(value)


def _is_list(path: str, old: Any) -> bool:
    return isinstance(old, list) or (not isinstance(old, dict) and bool(re.fullmatch(_LISTS, path)))


def _prepended(value: Any, old: Any) -> list[Any]:
    items = old if isinstance(old, list) else [] if old is None else [old]
    for item in reversed(value if isinstance(value, list) else [value]):
        if item in items:
            del items[items.index(item)]
        items.insert(0, item)
    return items


def _remove(parent: Any, names: Sequence[str]) -> bool:
    """Remove the value at the path ``names``, and every parent that this leaves empty."""
    if isinstance(parent, list):
        value = ":".join(names)
        if value not in parent:
            return False
        del parent[parent.index(value)]
        return True
    if not isinstance(parent, dict) or (key := written_key(parent, names[0])) not in parent:
        return False
    if names[1:] and parent[key] != ":".join(names[1:]):
        if not _remove(_unshared(parent, key), names[1:]):
            return False
        if parent[key] or key != names[0]:
            return True
    del parent[key]
    return True
