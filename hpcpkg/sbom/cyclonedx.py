"""Converts an inventory to a CycloneDX 1.6 document."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from hpcpkg import __version__
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.source import Source
from hpcpkg.sbom.inventory import Component, Inventory, describe_source, public_url

_TOP_REF = "stack"
_REFERENCE_TYPES = {"url": "distribution", "git": "vcs"}
_HASHES = {"md5": "MD5", **{f"sha{bits}": f"SHA-{bits}" for bits in (1, 256, 384, 512)}}


def document(inventory: Inventory) -> dict[str, Any]:
    """The document, as plain data."""
    graph = Graph(inventory.roots, {each.node.hash: each.node for each in inventory.components})
    needed = {node.hash for node in graph.closure(graph.root_nodes, RUNTIME_TYPES)}
    edges = {node.hash: [edge.hash for edge in node.dependencies] for node in graph.nodes.values()}
    tool = {"type": "application", "name": "hpcpkg", "version": __version__}
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": inventory.serial,
        "version": 1,
        "metadata": {
            "timestamp": inventory.created,
            "tools": {"components": [tool]},
            "component": {"type": "application", "bom-ref": _TOP_REF, "name": inventory.name},
        },
        "components": [_component(each, each.node.hash in needed) for each in inventory.components],
        "dependencies": [
            {"ref": ref, "dependsOn": sorted(set(below))}
            for ref, below in {_TOP_REF: list(inventory.roots), **edges}.items()
        ],
    }


def _component(component: Component, is_needed_to_run: bool) -> dict[str, Any]:
    node, expression = component.node, component.license.expression
    download = _source_fields(component.code) if component.code else {}
    homepage = public_url(component.homepage)
    # CycloneDX dependencies have no types, so the types go in properties.
    edges = [(f"depends-on:{kind}", e.hash) for e in node.dependencies for kind in e.types]
    parts = [("resource", source) for source in component.resources]
    parts += [("patch", source) for source in component.patches]
    files = [
        {"type": "file", "name": each.filename or kind, "description": kind, **_source_fields(each)}
        for kind, each in dict.fromkeys(parts)
    ]
    website = [{"type": "website", "url": homepage}] if homepage else []
    properties = _properties([*component.extra_fields.items(), *edges])
    fields = {
        "type": "library",
        "bom-ref": node.hash,
        "name": component.name,
        "version": component.version,
        "description": component.summary,
        "scope": "required" if is_needed_to_run else "excluded",
        "purl": component.purl,
        "licenses": expression and [{"expression": expression, "acknowledgement": "declared"}],
        "hashes": download.get("hashes"),
        "externalReferences": website + download.get("externalReferences", []),
        "components": files,
        "properties": properties + download.get("properties", []),
    }
    return {key: value for key, value in fields.items() if value}


def _source_fields(source: Source) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if algorithm := _HASHES.get(source.algorithm):
        fields["hashes"] = [{"alg": algorithm, "content": source.digest}]
    if source.kind in _REFERENCE_TYPES and (url := public_url(source.location)):
        fields["externalReferences"] = [{"type": _REFERENCE_TYPES[source.kind], "url": url}]
    return {**fields, "properties": _properties([("source", describe_source(source))])}


def _properties(pairs: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": f"hpcpkg:{name}", "value": value} for name, value in pairs]
