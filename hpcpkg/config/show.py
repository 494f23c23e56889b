"""Writes configuration as YAML, with the origin of each line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.secrets import masked_value
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.config import Config
from hpcpkg.config.entry import Entry
from hpcpkg.config.layers import MANIFEST_SETTINGS, SECTIONS, check_section
from hpcpkg.model.origin import Origin

Line = tuple[Origin, str]

_PLAIN = re.compile(r"(?!(?:~|null|Null|NULL)\Z)(?!.*: )[\w$/+~.][\w$/+~.@%^=,*: -]*(?<![: ])\Z")


def lookup(config: Config, path: str) -> Entry:
    """The merged value at ``section:key:...``, with its credentials masked."""
    section, *keys = path.rstrip(":").split(":")
    check_section(section, SECTIONS + MANIFEST_SETTINGS if config.manifest_layer else SECTIONS)
    entry = _masked(config.section(section), section)
    for key in keys:
        known = entry.mapping() if isinstance(entry.value, dict) else {}
        if key not in known:
            raise HpcpkgError(f"{path} is not set", hint=did_you_mean(key, known))
        entry = known[key]
    return entry


def _masked(entry: Entry, key: str) -> Entry:
    value = entry.value
    if isinstance(value, dict):
        return entry._replace(value={name: _masked(item, name) for name, item in value.items()})
    if isinstance(value, list):
        return entry._replace(value=[_masked(item, key) for item in value])
    return entry._replace(value=value and masked_value(key, value))


def yaml_lines(key: str, entry: Entry) -> Iterator[Line]:
    """The lines of ``key`` and its value."""
    head = f"{_scalar(key)}:"
    if isinstance(entry.value, (dict, list)) and (inner := list(value_lines(entry))):
        indent = "  " if isinstance(entry.value, dict) else ""
        yield entry.origin, head
        yield from ((origin, indent + text) for origin, text in inner)
    else:
        yield entry.origin, f"{head} {_leaf(entry)}"


def value_lines(entry: Entry) -> Iterator[Line]:
    """The lines of a mapping's keys, or of a list's items."""
    if isinstance(entry.value, dict):
        for key, value in entry.mapping().items():
            yield from yaml_lines(key, value)
    elif isinstance(entry.value, list):
        for item in entry.items():
            lines = list(value_lines(item)) or [(item.origin, _leaf(item))]
            for position, (origin, text) in enumerate(lines):
                yield origin, ("  " if position else "- ") + text


def as_yaml(key: str, value: Any) -> str:
    """Dicts, lists and strings as the YAML of one key."""
    return "\n".join(text for _, text in yaml_lines(key, _entry(value)))


def _entry(value: Any) -> Entry:
    if isinstance(value, dict):
        return Entry({key: _entry(item) for key, item in value.items()})
    return Entry(list(map(_entry, value)) if isinstance(value, list) else value)


def _leaf(entry: Entry) -> str:
    if isinstance(entry.value, str):
        return _scalar(entry.value)
    return "[]" if isinstance(entry.value, list) else "{}"


def _scalar(text: str) -> str:
    if _PLAIN.match(text):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)
