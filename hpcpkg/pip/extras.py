"""Finds what the extras of a graph's Python package need, as in ``fsspec[http]``."""

from __future__ import annotations

from collections.abc import Iterator
from email import message_from_string
from pathlib import Path

from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.fetch.unpacking import unpack
from hpcpkg.model.graph import Graph
from hpcpkg.model.pip import normalized
from hpcpkg.pip.provided import Provided, metadata_texts
from hpcpkg.recipe.selection import sources_of
from hpcpkg.workspace import Workspace


def extras_metadata(
    workspace: Workspace, graph: Graph, provided: Provided, retriever: Retriever
) -> list[str]:
    """The lines of the project's metadata that define its extras.

    They come from the install, or else from the source that it will be installed from.
    """
    for text in _metadata_texts(workspace, graph, provided, retriever):
        fields = message_from_string(text)
        if normalized(fields.get("Name", "")) == provided.project:
            needs = [each for each in fields.get_all("Requires-Dist", []) if "extra ==" in each]
            names = fields.get_all("Provides-Extra", [])
            return [
                *(f"Provides-Extra: {n}" for n in names),
                *(f"Requires-Dist: {n}" for n in needs),
            ]
    return []


def _metadata_texts(
    workspace: Workspace, graph: Graph, provided: Provided, retriever: Retriever
) -> Iterator[str]:
    node = provided.node
    if node.external or workspace.store.receipt(node):
        prefix = Path(node.external.prefix) if node.external else workspace.store.prefix_for(node)
        yield from metadata_texts(prefix, *prefix.glob("lib*/python3*/*-packages"))
        return
    artifacts = sources_of(workspace.catalog, graph, node).artifacts
    own = [each for each in artifacts if normalized(each.name) in ("", provided.project)]
    fetched, missing = retriever.fetch_all(own)
    if missing:
        raise MissingSources(missing)
    for each in fetched.values():
        if not each.source.expand:
            yield from metadata_texts(Path(each.path))
            continue
        with retriever.session.scratch() as folder:
            unpack(each, folder / "source")
            texts = [file.read_text("utf-8", "replace") for file in folder.glob("source/PKG-INFO")]
        yield from texts
