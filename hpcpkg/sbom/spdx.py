"""Converts an inventory to an SPDX 2.3 document."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from hpcpkg import __version__
from hpcpkg.model.source import Source
from hpcpkg.sbom.inventory import Component, Inventory, describe_source, public_url

_UNKNOWN = "NOASSERTION"
_CHECKSUMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
# A link may be static or dynamic, and a graph does not say which.
_DEPENDENCIES = {
    "build": "BUILD_DEPENDENCY_OF",
    "link": "DEPENDENCY_OF",
    "run": "RUNTIME_DEPENDENCY_OF",
    "test": "TEST_DEPENDENCY_OF",
}


def document(inventory: Inventory) -> dict[str, Any]:
    """The document, as plain data."""
    packages = []
    relations = [_relation("SPDXRef-DOCUMENT", "DESCRIBES", _id(root)) for root in inventory.roots]
    references: dict[str, str] = {}
    for component in inventory.components:
        packages.append(_package(component))
        relations += _dependencies(component)
        for part, relation in _parts(component):
            packages.append(part)
            relations.append(relation)
        references.update(component.license.references)
    return {
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": "SPDXRef-DOCUMENT",
        "name": inventory.name,
        "documentNamespace": inventory.serial,
        "creationInfo": {"created": inventory.created, "creators": [f"Tool: hpcpkg-{__version__}"]},
        "packages": packages,
        "relationships": relations,
        "hasExtractedLicensingInfos": [
            {"licenseId": key, "name": name, "extractedText": f"The recipe names: {name}"}
            for key, name in sorted(references.items())
        ],
    }


def _id(node_hash: str) -> str:
    return f"SPDXRef-{node_hash}"


def _package(component: Component) -> dict[str, Any]:
    purl = {"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl"}
    optional = {"summary": component.summary, "homepage": public_url(component.homepage)}
    return {
        "SPDXID": _id(component.node.hash),
        "name": component.name,
        "versionInfo": component.version,
        **{key: value for key, value in optional.items() if value},
        **_source_fields(component.code),
        "licenseDeclared": component.license.expression or _UNKNOWN,
        "externalRefs": [{**purl, "referenceLocator": component.purl}],
        "comment": "\n".join(f"{key}: {value}" for key, value in component.extra_fields.items()),
    }


def _source_fields(source: Source | None) -> dict[str, Any]:
    fields: dict[str, Any] = {"filesAnalyzed": False, "downloadLocation": _UNKNOWN}
    if source is None:
        return fields
    fields["sourceInfo"] = describe_source(source)
    if source.kind in ("url", "git") and (url := public_url(source.location)):
        commit = f"@{source.digest}" if source.algorithm == "commit" else ""
        fields["downloadLocation"] = f"git+{url}{commit}" if source.kind == "git" else url
    if source.filename:
        fields["packageFileName"] = source.filename
    if source.algorithm in _CHECKSUMS:
        checksum = {"algorithm": source.algorithm.upper(), "checksumValue": source.digest}
        fields["checksums"] = [checksum]
    return fields


def _parts(component: Component) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """Each resource and patch as a package, with its relationship to the component."""
    parent = _id(component.node.hash)
    for kind, sources in (("resource", component.resources), ("patch", component.patches)):
        for number, source in enumerate(sources, 1):
            part = f"{parent}-{kind}-{number}"
            name = source.filename or f"{kind} {number} of {component.node.name}"
            if kind == "patch":
                relation = _relation(part, "PATCH_APPLIED", parent)
            else:
                relation = _relation(parent, "CONTAINS", part)
            yield {"SPDXID": part, "name": name, **_source_fields(source)}, relation


def _dependencies(component: Component) -> Iterator[dict[str, str]]:
    for edge in component.node.dependencies:
        provided = f", as {' and '.join(edge.virtuals)}" if edge.virtuals else ""
        for kind in edge.types:
            relation = _relation(_id(edge.hash), _DEPENDENCIES[kind], _id(component.node.hash))
            yield {**relation, "comment": kind + provided}


def _relation(subject: str, kind: str, other: str) -> dict[str, str]:
    return {"spdxElementId": subject, "relationshipType": kind, "relatedSpdxElement": other}
