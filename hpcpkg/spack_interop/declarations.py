"""Writes installs as the ``externals`` of a packages.yaml, for either tool to read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from hpcpkg.externals.find_and_declare import external_to_config
from hpcpkg.model.node import Node
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.spec import Spec, VariantRequest, value_words
from hpcpkg.model.version import VersionSet


def spec_of(node: Node) -> Spec:
    """A node's name, version and variants."""
    variants = (VariantRequest(name, value_words(v)) for name, v in sorted(node.variants.items()))
    return Spec(node.name, VersionSet.parse(node.version.text), tuple(variants))


def external_id(tool: str, node: Node) -> str:
    """The id by which other externals refer to ``node``. ``tool`` computed its hash."""
    return f"{tool}-{node.name}-{node.hash[:10]}"


def with_externals(
    packages: dict[str, dict[str, Any]], decls: Iterable[ExternalDecl]
) -> dict[str, dict[str, Any]]:
    """Add ``decls`` to the entries ``packages``, and sort the entries by name."""
    listed: dict[str, dict[str, Any]] = {}
    for decl in decls:
        entry = listed.setdefault(decl.spec.name, {"externals": []})
        entry["externals"].append(external_to_config(decl))
    names = sorted({*packages, *listed}, key=lambda name: (name != "all", name))
    return {name: {**packages.get(name, {}), **listed.get(name, {})} for name in names}
