"""Splits a request into single attributes, and rebuilds it with one of them changed."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from hpcpkg.model.spec import Edge, Spec
from hpcpkg.model.version import ANY_VERSION
from hpcpkg.solver.explain.reasons import RequestPart


def parts_of(root: int, spec: Spec, path: tuple[int, ...] = ()) -> Iterator[RequestPart]:
    """Each attribute that ``spec`` asks for, in the order in which it is printed."""
    version = Spec(versions=spec.versions, ref=spec.ref, commit=spec.commit)
    parts = [
        *([Spec()] if path else []),
        *([] if version == Spec() else [version]),
        *(Spec(variants=(request,)) for request in spec.variants),
        *(Spec(flags=(request,)) for request in spec.flags),
        *(Spec(machine=(request,)) for request in spec.machine),
        *([Spec(hash=spec.hash)] if spec.hash else []),
    ]
    yield from (RequestPart(root, path, part) for part in parts)
    for position, edge in enumerate(spec.edges):
        yield from parts_of(root, edge.spec, (*path, position))


def edge_at(spec: Spec, path: tuple[int, ...]) -> Edge:
    """The edge that ``path`` ends with; for an empty path, one that leads to ``spec``."""
    edge = Edge(spec)
    for position in path:
        edge = edge.spec.edges[position]
    return edge


def with_only_part(spec: Spec, asked: RequestPart) -> Spec:
    """``spec`` with no attribute but that of ``asked``."""
    if not asked.path:
        return asked.part._replace(name=spec.name)
    edge = spec.edges[asked.path[0]]
    inner = with_only_part(edge.spec, asked._replace(path=asked.path[1:]))
    return Spec(spec.name, edges=(edge._replace(spec=inner),))


def edit_node(spec: Spec, path: tuple[int, ...], edit: Callable[[Spec], Spec | None]) -> Spec:
    """``spec`` with the node at ``path`` edited, or with its edge gone if ``edit`` gives None."""
    if not path:
        return edit(spec) or spec
    edge = spec.edges[path[0]]
    inner = edit_node(edge.spec, path[1:], edit) if path[1:] else edit(edge.spec)
    kept = () if inner is None else (edge._replace(spec=inner),)
    return spec._replace(edges=(*spec.edges[: path[0]], *kept, *spec.edges[path[0] + 1 :]))


def without_part(node: Spec, part: Spec) -> Spec | None:
    """One node of a request without one attribute; None if that is the node's existence."""
    if part == Spec():
        return None
    return node._replace(
        versions=node.versions if part.versions.is_any else ANY_VERSION,
        variants=tuple(each for each in node.variants if each not in part.variants),
        flags=tuple(each for each in node.flags if each not in part.flags),
        machine=tuple(each for each in node.machine if each not in part.machine),
        hash="" if part.hash else node.hash,
        ref="" if part.has_git else node.ref,
        commit="" if part.has_git else node.commit,
    )
