"""An inventory as a CycloneDX 1.6 document."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from hpcpkg import __version__
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.source import Source
from hpcpkg.sbom.inventory import Component, Inventory, origin_of, web_address

_WHOLE = "stack"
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
            "component": {"type": "application", "bom-ref": _WHOLE, "name": inventory.name},
        },
        "components": [_component(each, each.node.hash in needed) for each in inventory.components],
        "dependencies": [
            {"ref": ref, "dependsOn": sorted(set(below))}
            for ref, below in {_WHOLE: list(inventory.roots), **edges}.items()
        ],
    }


def _component(component: Component, is_needed_to_run: bool) -> dict[str, Any]:
    node, expression = component.node, component.license.expression
    download = _download(component.code) if component.code else {}
    homepage = web_address(component.homepage)
    # The format's own edges have no types.
    edges = [(f"depends-on:{kind}", e.hash) for e in node.dependencies for kind in e.types]
    parts = [("resource", source) for source in component.resources]
    parts += [("patch", source) for source in component.patches]
    return _filled(
        {
            "type": "library",
            "bom-ref": node.hash,
            "name": node.name,
            "version": node.version.text,
            "description": component.summary,
            "scope": "required" if is_needed_to_run else "excluded",
            "purl": component.purl,
            "licenses": expression and [{"expression": expression, "acknowledgement": "declared"}],
            "hashes": download.get("hashes"),
            "externalReferences": [
                *([{"type": "website", "url": homepage}] if homepage else []),
                *download.get("externalReferences", []),
            ],
            "components": [
                {"type": "file", "name": s.filename or kind, "description": kind, **_download(s)}
                for kind, s in dict.fromkeys(parts)
            ],
            "properties": [
                *_properties([*component.facts.items(), *edges]),
                *download.get("properties", []),
            ],
        }
    )


def _download(source: Source) -> dict[str, Any]:
    algorithm = _HASHES.get(source.algorithm)
    kind = {"url": "distribution", "git": "vcs"}.get(source.kind)
    url = web_address(source.location)
    return _filled(
        {
            "hashes": algorithm and [{"alg": algorithm, "content": source.digest}],
            "externalReferences": kind and url and [{"type": kind, "url": url}],
            "properties": _properties([("source", origin_of(source))]),
        }
    )


def _properties(pairs: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": f"hpcpkg:{name}", "value": value} for name, value in pairs]


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
