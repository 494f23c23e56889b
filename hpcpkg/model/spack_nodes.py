"""Converts a node of Spack's JSON, as its stores and lockfiles hold it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from hpcpkg.model.host import Platform
from hpcpkg.model.node import Dependency, External, Node
from hpcpkg.model.spec import FLAG_NAMES, VariantValue
from hpcpkg.model.version import Version

# Spack lists these among the variants.
_NOT_VARIANTS = (*FLAG_NAMES, "patches", "dev_path", "commit")


def node_from_spack(spec: Mapping[str, Any], prefix: str = "") -> Node:
    """The node, with Spack's hash. Its ``external`` is its own place, or else ``prefix``."""
    arch, site = spec["arch"], spec.get("external") or {}
    target = arch["target"] if isinstance(arch["target"], str) else arch["target"]["name"]
    modules = site.get("module") or ()
    parameters = spec.get("parameters", {}).items()
    return Node(
        name=spec["name"],
        # It may be git.REF=VERSION, or a branch alone, as in git.feature/x.
        version=Version(spec["version"].rpartition("=")[2].replace("/", "_")),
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
