"""What a bill of materials says of each package, whatever its format."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple
from urllib.parse import quote

from hpcpkg.fetch.urls import without_credentials
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.licenses import License, license_of
from hpcpkg.model.node import Node
from hpcpkg.model.source import Source
from hpcpkg.recipe.catalog import BrokenRecipe, UnknownPackage
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.workspace import Workspace

_ALGORITHMS = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}
_INDEXES = {
    "debian": "the Debian source package",
    "pypi": "the PyPI project",
    "conda": "the conda-forge package",
}


class Component(NamedTuple):
    """One node, and what it was or would be made from."""

    node: Node
    status: Literal["installed", "not installed", "external"]
    summary: str = ""
    homepage: str = ""
    license: License = License()
    code: Source | None = None
    resources: tuple[Source, ...] = ()
    patches: tuple[Source, ...] = ()

    @property
    def purl(self) -> str:
        """The package URL. Scanners know a Python distribution by its name on the index."""
        name, version = quote(self.node.name), quote(self.node.version.text)
        for source in filter(None, (self.code, *self.resources)):
            project = re.sub(r"[-_.]+", "-", source.location).lower()
            if source.kind == "pypi" and name.startswith("py-"):
                return f"pkg:pypi/{quote(project)}@{quote(source.ref)}"
        return f"pkg:generic/{name}@{version}"

    @property
    def facts(self) -> dict[str, str]:
        """What neither format has a field for."""
        node = self.node
        facts = {
            "hash": node.hash,
            "status": self.status,
            "options": node.options(),
            "platform": str(node.platform),
            "glibc": node.platform.libc,
            "prefix": node.external.prefix if node.external else "",
            "modules": " ".join(node.external.modules) if node.external else "",
            "working-tree": node.dev_path,
        }
        return {key: value for key, value in facts.items() if value}


class Inventory(NamedTuple):
    """All that a document holds."""

    name: str
    created: str
    serial: str  # urn:uuid:...
    roots: tuple[str, ...]
    components: Sequence[Component]


def component_of(workspace: Workspace, graph: Graph, node: Node) -> Component:
    """Describe ``node``: by its receipt if it has one, and otherwise by its recipe."""
    try:
        info = workspace.catalog.info(node.name, node.namespace)
    except (UnknownPackage, BrokenRecipe) as error:
        if not node.external:
            workspace.reporter.warn(f"the licence of {node.label} is unknown: {error.cause}")
        info = RecipeInfo(node.name)
    spec = Concrete(graph, node)
    described = Component(
        node,
        "external",
        " ".join(info.description.partition("\n\n")[0].split()),
        info.homepage,
        license_of([decl.identifier for decl in info.licenses if spec.holds(decl.when)]),
    )
    if node.external:
        return described

    receipt, known = workspace.store.receipt(node), _known_sources(info)
    has_code = bool(node.inputs.source and not node.dev_path)
    identities = [node.inputs.source] * has_code + list(node.inputs.resources)
    digests = [identity.partition(":")[0] for identity in identities]
    used = [known.get(digest) or _only_a_digest(digest) for digest in digests]
    # A receipt lists the code, the resources and the downloaded patches, in that order.
    if receipt and len(receipt.sources) >= len(used):
        used = list(receipt.sources[: len(used)])
    patches = (identity.partition(":")[0] for identity in node.inputs.patches)
    return described._replace(
        status="installed" if receipt else "not installed",
        code=used[0] if has_code else None,
        resources=tuple(used[has_code:]),
        patches=tuple(known.get(digest) or _only_a_digest(digest) for digest in patches),
    )


def origin_of(source: Source) -> str:
    """Where a source comes from, in words."""
    proof = f"{source.algorithm} {source.digest}"
    if source.kind in _INDEXES:
        return f"{source.filename} of {_INDEXES[source.kind]} {source.location}, {proof}"
    return ", ".join(filter(None, [source.location or source.filename, proof]))


def web_address(url: str) -> str:
    """``url`` if it means something on other machines, escaped as a URI; otherwise nothing."""
    host = r"(https?|ftp|git|ssh)://([a-z0-9]+[.-])*[a-z0-9]+\.[a-z]{2,}(:\d+)?(/|$)"
    return quote(url, safe="%/:?#@!$&'()*+,;=") if re.match(host, url) else ""


def _known_sources(info: RecipeInfo) -> dict[str, Source]:
    """The recipe's sources by the digests that a node holds, which outlast edits to the recipe."""
    declared = [decl.sources for decl in info.versions] + [decl.sources for decl in info.resources]
    known = {sources[0].digest: sources[0] for sources in declared if sources}
    for patch in info.patches:
        local = Source("", "", patch.sha256, filename=os.path.basename(patch.path))
        known[patch.sha256] = patch.source or local
    return {digest: without_credentials(source) for digest, source in known.items()}


def _only_a_digest(digest: str) -> Source:
    return Source("", "", digest, _ALGORITHMS.get(len(digest), "digest"))
