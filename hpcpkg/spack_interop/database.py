"""Reads what Spack has installed, from a store's index or else from each prefix's spec.json."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.model.host import Platform
from hpcpkg.model.node import Dependency, External, Node
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import FLAG_NAMES, VariantValue
from hpcpkg.model.version import Version
from hpcpkg.spack_interop.declarations import spec_of

_INDEX, _SPEC = ".spack-db/index.json", ".spack/spec.json"
_PADDING = "__spack_path_placeholder__"
# How a package was built, and nothing that can be asked of an external.
_NO_VARIANTS = (*FLAG_NAMES, "patches", "dev_path", "commit")
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, HpcpkgError)


class Record(NamedTuple):
    """One package of Spack's. Its node has Spack's hash, and its prefix as ``external``."""

    node: Node
    is_built: bool  # false for an external of Spack's
    successor: str = ""  # the hash that `spack deprecate` has put in its place


def records_in(tree: Path, reporter: Reporter) -> dict[str, Record]:
    """The installed packages of an install tree, by hash."""
    records = {}
    for spec, prefix, successor in _installed(tree, reporter):
        try:
            record = Record(_node(spec, prefix), "external" not in spec, str(successor))
            if parse_spec(str(spec_of(record.node))).name != record.node.name:
                raise ValueError(f"{record.node.name!r} is no name of a package")
            records[record.node.hash] = record
        except _DAMAGE as error:
            reporter.warn(f"{prefix} is left out: its record cannot be read: {_said(error)}")
    return records


def is_install_tree(tree: Path) -> bool:
    """Whether Spack has left its database or a prefix in ``tree``."""
    return any({".spack", ".spack-db"}.intersection(folders) for _, folders, _ in os.walk(tree))


def _installed(tree: Path, reporter: Reporter) -> list[tuple[Any, str, str]]:
    indexes = [folder / _INDEX for folder in _padded(tree) if os.path.exists(folder / _INDEX)]
    try:
        if indexes:
            return [each for index in indexes for each in _indexed(index)]
    except _DAMAGE as error:
        reporter.warn(f"the index of {tree} cannot be read: {_said(error)}; reading the prefixes")
    return list(_scanned(tree, reporter))


def _padded(folder: Path) -> Iterator[Path]:
    """``folder``, and the folders that ``padded_length`` has put below it."""
    yield folder
    for name in sorted(os.listdir(folder)):
        if _PADDING.startswith(name[: len(_PADDING)]) and (folder / name).is_dir():
            yield from _padded(folder / name)


def _indexed(index: Path) -> Iterator[tuple[Any, str, str]]:
    for key, entry in json.loads(index.read_bytes())["database"]["installs"].items():
        if "name" not in entry["spec"]:
            raise ValueError("it is from Spack 0.16 or older")
        successor = entry.get("deprecated_for") or ""
        if entry["installed"] or successor:
            yield {**entry["spec"], "hash": key}, entry.get("path") or "", successor


def _scanned(tree: Path, reporter: Reporter) -> Iterator[tuple[Any, str, str]]:
    for parent, folders, _ in os.walk(tree):
        file = Path(parent, _SPEC)
        is_prefix = ".spack" in folders
        folders[:] = [] if is_prefix else sorted(n for n in folders if not n.startswith("."))
        try:
            if is_prefix:
                own, *others = json.loads(file.read_bytes())["spec"]["nodes"]
                yield own, parent, ""
                yield from ((each, "", "") for each in others if "external" in each)
        except _DAMAGE as error:
            reporter.warn(f"{parent} is left out: {_SPEC} cannot be read: {_said(error)}")


def _said(error: Exception) -> str:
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
        variants={k: _value(v) for k, v in parameters if k not in _NO_VARIANTS and v != []},
        dependencies=tuple(map(_edge, spec.get("dependencies", ()))),
        external=External(
            os.path.normpath(place) if (place := site.get("path") or prefix) else "",
            (modules,) if isinstance(modules, str) else tuple(map(str, modules)),
            {key: value for key, value in (site.get("extra_attributes") or {}).items() if value},
        ),
        hash=str(spec["hash"]),
    )


def _value(value: Any) -> VariantValue:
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
