"""Reads what Spack has installed, from a store's index or else from each prefix's spec.json."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base import limits
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.records import parse_json, read_bounded
from hpcpkg.base.report import Reporter
from hpcpkg.model.node import Node
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spack_nodes import node_from_spack
from hpcpkg.spack_interop.declarations import spec_of

_INDEX, _SPEC = ".spack-db/index.json", ".spack/spec.json"
_PADDING = "__spack_path_placeholder__"
_READ_ERRORS = (OSError, ValueError, LookupError, TypeError, AttributeError, HpcpkgError)


class Record(NamedTuple):
    """A package in Spack's store. The node has Spack's hash, and its prefix as ``external``."""

    node: Node
    is_built: bool  # false if Spack records it as an external
    successor: str = ""  # the hash that `spack deprecate` replaced it with


def read_records(tree: Path, reporter: Reporter) -> dict[str, Record]:
    """The installed packages of an install tree, by hash."""
    records = {}
    for spec, prefix, successor in _raw_records(tree, reporter):
        try:
            record = Record(node_from_spack(spec, prefix), "external" not in spec, str(successor))
            if parse_spec(str(spec_of(record.node))).name != record.node.name:
                raise ValueError(f"{record.node.name!r} is not a valid package name")
            records[record.node.hash] = record
        except _READ_ERRORS as error:
            reporter.warn(f"{prefix} is left out: its record cannot be read: {_reason(error)}")
    return records


def is_install_tree(tree: Path) -> bool:
    """Whether ``tree`` holds Spack's database or a prefix that Spack installed."""
    return any({".spack", ".spack-db"}.intersection(folders) for _, folders, _ in os.walk(tree))


def _raw_records(tree: Path, reporter: Reporter) -> list[tuple[Any, str, str]]:
    indexes = list(filter(os.path.exists, (folder / _INDEX for folder in _with_padding(tree))))
    try:
        if indexes:
            return [each for index in indexes for each in _read_index(index)]
    except _READ_ERRORS as error:
        reporter.warn(f"the index of {tree} cannot be read: {_reason(error)}; reading the prefixes")
    return list(_scan_prefixes(tree, reporter))


def _with_padding(folder: Path) -> Iterator[Path]:
    """``folder``, and the folders that ``padded_length`` has put below it."""
    yield folder
    for name in sorted(os.listdir(folder)):
        if _PADDING.startswith(name[: len(_PADDING)]) and (folder / name).is_dir():
            yield from _with_padding(folder / name)


def _read_index(index: Path) -> Iterator[tuple[Any, str, str]]:
    for key, entry in _read_json(index)["database"]["installs"].items():
        if "name" not in entry["spec"]:
            raise ValueError("it is from Spack 0.16 or older")
        successor = entry.get("deprecated_for") or ""
        if entry["installed"] or successor:
            yield {**entry["spec"], "hash": key}, entry.get("path") or "", successor


def _scan_prefixes(tree: Path, reporter: Reporter) -> Iterator[tuple[Any, str, str]]:
    for parent, folders, _ in os.walk(tree):
        file = Path(parent, _SPEC)
        is_prefix = ".spack" in folders
        folders[:] = [] if is_prefix else sorted(n for n in folders if not n.startswith("."))
        try:
            if is_prefix:
                own, *others = _read_json(file)["spec"]["nodes"]
                yield own, parent, ""
                yield from ((each, "", "") for each in others if "external" in each)
        except _READ_ERRORS as error:
            reporter.warn(f"{parent} is left out: {_SPEC} cannot be read: {_reason(error)}")


def _read_json(file: Path) -> Any:
    return parse_json(read_bounded(file, limits.LISTING_BYTES), file)


def _reason(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"the key {error} is missing"
    return getattr(error, "strerror", None) or str(error)
