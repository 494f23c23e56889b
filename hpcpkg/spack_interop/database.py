"""Reads what Spack has installed, from a store's index or else from each prefix's spec.json."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base import limits
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.records import parse_json, read_bounded
from hpcpkg.base.report import Reporter
from hpcpkg.model.host import Platform
from hpcpkg.model.node import Dependency, External, Node
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import FLAG_NAMES, VariantValue
from hpcpkg.model.version import Version
from hpcpkg.spack_interop.declarations import spec_of

_INDEX, _SPEC = ".spack-db/index.json", ".spack/spec.json"
_PADDING = "__spack_path_placeholder__"
# Spack lists these among the variants, but they cannot be requested of an external.
_NOT_VARIANTS = (*FLAG_NAMES, "patches", "dev_path", "commit")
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
            record = Record(_node(spec, prefix), "external" not in spec, str(successor))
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


def _node(spec: Mapping[str, Any], prefix: str) -> Node:
    arch, site = spec["arch"], spec.get("external") or {}
    target = arch["target"] if isinstance(arch["target"], str) else arch["target"]["name"]
    modules = site.get("module") or ()
    parameters = spec.get("parameters", {}).items()
    return Node(
        name=spec["name"],
        version=Version(spec["version"].rpartition("=")[2]),  # git.REF=VERSION
        platform=Platform(str(arch["platform"]), str(arch["platform_os"]), "", str(target)),
        variants={k: _variant(v) for k, v in parameters if k not in _NOT_VARIANTS and v != []},
        dependencies=tuple(map(_edge, spec.get("dependencies", ()))),
        external=External(
            os.path.normpath(place) if (place := site.get("path") or prefix) else "",
            (modules,) if isinstance(modules, str) else tuple(map(str, modules)),
            {key: value for key, value in (site.get("extra_attributes") or {}).items() if value},
        ),
        hash=str(spec["hash"]),
    )


def _variant(value: Any) -> VariantValue:
    if isinstance(value, list):
        return tuple(sorted(map(str, value)))
    return value if isinstance(value, bool) else str(value)


def _edge(edge: Mapping[str, Any]) -> Dependency:
    # Before Spack 0.21, an edge had only its types.
    given = edge.get("parameters") or {"deptypes": edge["type"]}
    types, virtuals = (
        tuple(sorted(map(str, given.get(key, ())))) for key in ("deptypes", "virtuals")
    )
    return Dependency(str(edge["name"]), str(edge["hash"]), types, virtuals)
