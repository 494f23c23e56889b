"""Collects what a bill of materials says about each package, independently of the format."""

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
from hpcpkg.model.pip import distribution_of, is_pip, normalized
from hpcpkg.model.source import Source
from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.recipe.selection import code_sources
from hpcpkg.sbom.pip_packages import pip_info
from hpcpkg.workspace import Workspace

_ALGORITHMS = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}
_INDEXES = {
    "debian": "the Debian source package",
    "pypi": "the PyPI project",
    "conda": "the conda-forge package",
}


class Component(NamedTuple):
    """One node, with the sources that it was or would be built from."""

    node: Node
    status: Literal["installed", "not installed", "external"]
    summary: str = ""
    homepage: str = ""
    license: License = License()
    code: Source | None = None
    resources: tuple[Source, ...] = ()
    patches: tuple[Source, ...] = ()

    @property
    def name(self) -> str:
        """The package's name; for one of the pip list, its project's."""
        return distribution_of(self.node).project if is_pip(self.node) else self.node.name

    @property
    def version(self) -> str:
        """The version, as its makers write it."""
        return distribution_of(self.node).version if is_pip(self.node) else self.node.version.text

    @property
    def purl(self) -> str:
        """The package URL. Scanners know a Python distribution by its name on the index."""
        name, version = quote(self.name), quote(self.version)
        for source in filter(None, (self.code, *self.resources)):
            if source.kind == "pypi" and (name.startswith("py-") or is_pip(self.node)):
                return f"pkg:pypi/{quote(normalized(source.location))}@{quote(source.ref)}"
        return f"pkg:generic/{name}@{version}"

    @property
    def extra_fields(self) -> dict[str, str]:
        """The data for which neither format has a standard field."""
        node = self.node
        fields = {
            "hash": node.hash,
            "status": self.status,
            "options": node.options(),
            "platform": str(node.platform),
            "glibc": node.platform.libc,
            "prefix": node.external.prefix if node.external else "",
            "modules": " ".join(node.external.modules) if node.external else "",
            "working-tree": node.dev_path,
            "git-ref": node.git.ref if node.git else "",
            "git-commit": (node.git.commit or "unresolved") if node.git else "",
            "relinked-from": node.relinked.build if node.relinked else "",
            "built-against": " ".join(node.relinked.built_against) if node.relinked else "",
        }
        return {key: value for key, value in fields.items() if value}


class Inventory(NamedTuple):
    """The content of one document."""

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
    receipt = workspace.store.receipt(node)
    if is_pip(node):
        info = pip_info(node, receipt)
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

    known = _known_sources(info)
    if node.git:
        (source,) = code_sources(info, node)
        url = workspace.config.packages.of(node.name).git or source.location
        known[node.git.commit] = without_credentials(source._replace(location=url))
    code = [node.inputs.source] if node.inputs.source and not node.dev_path else []
    used = [_source_for(identity, known) for identity in (*code, *node.inputs.resources)]
    # A receipt lists the code, the resources and the downloaded patches, in that order.
    if receipt and len(receipt.sources) >= len(used) and not is_pip(node):
        used = list(receipt.sources[: len(used)])
    return described._replace(
        status="installed" if receipt else "not installed",
        code=used[0] if code else None,
        resources=tuple(used[len(code) :]),
        patches=tuple(_source_for(identity, known) for identity in node.inputs.patches),
    )


def describe_source(source: Source) -> str:
    """Where a source comes from, in words."""
    checksum = f"{source.algorithm} {source.digest}"
    if source.kind in _INDEXES:
        return f"{source.filename} of {_INDEXES[source.kind]} {source.location}, {checksum}"
    return ", ".join(filter(None, [source.location or source.filename, checksum]))


def public_url(url: str) -> str:
    """``url`` escaped as a URI if it names a public host; otherwise an empty string."""
    host = r"(https?|ftp|git|ssh)://([a-z0-9]+[.-])*[a-z0-9]+\.[a-z]{2,}(:\d+)?(/|$)"
    return quote(url, safe="%/:?#@!$&'()*+,;=") if re.match(host, url) else ""


def _known_sources(info: RecipeInfo) -> dict[str, Source]:
    """The recipe's sources by digest: a node's digests stay valid when the recipe is edited."""
    declared = [decl.sources for decl in info.versions] + [decl.sources for decl in info.resources]
    known = {sources[0].digest: sources[0] for sources in declared if sources}
    for patch in info.patches:
        local = Source("", "", patch.sha256, filename=os.path.basename(patch.path))
        known[patch.sha256] = patch.source or local
    return {digest: without_credentials(source) for digest, source in known.items()}


def _source_for(identity: str, known: dict[str, Source]) -> Source:
    """The recipe's source for one of a node's inputs, or else a source with just its digest."""
    digest = identity.partition(":")[0]
    return known.get(digest) or Source("", "", digest, _ALGORITHMS.get(len(digest), "digest"))
