"""Writes a graph as an ASCII tree, in Graphviz's language, and as a Mermaid flowchart."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency, Node


def restricted(graph: Graph, types: Collection[str]) -> Graph:
    """The part of ``graph`` that dependencies of ``types`` reach, without its other edges."""
    nodes = {
        node.hash: node._replace(
            dependencies=tuple(e for e in node.dependencies if not set(e.types).isdisjoint(types))
        )
        for node in graph.closure(graph.root_nodes, types)
    }
    return Graph(graph.roots, nodes)


def caption(node: Node) -> str:
    """What a node is called in a drawing. Names and versions hold nothing that needs escaping."""
    return f"{node.name}@{node.version}"


def is_build_only(edge: Dependency) -> bool:
    """Whether a dependency is needed only to build."""
    return edge.types == ("build",)


def as_ascii(graph: Graph) -> Iterator[str]:
    """The lines of an ASCII tree. A node's dependencies are shown once, and later as (*)."""
    shown: set[str] = set()
    stack = [("", "", root, "") for root in reversed(graph.root_nodes)]
    while stack:
        lead, indent, node, roles = stack.pop()
        repeated = node.hash in shown and node.dependencies
        marks = (" (external)" if node.external else "") + (" (*)" if repeated else "")
        yield f"{lead}{caption(node)}{roles}{marks}"
        shown.add(node.hash)
        for count, edge in enumerate(() if repeated else reversed(node.dependencies)):
            branch, below = ("|-- ", "|   ") if count else ("`-- ", "    ")
            notes = [*edge.virtuals, "build"] if is_build_only(edge) else edge.virtuals
            roles = f" [{', '.join(notes)}]" if notes else ""
            stack.append((indent + branch, indent + below, graph.nodes[edge.hash], roles))


def as_dot(graph: Graph) -> Iterator[str]:
    """The lines of a Graphviz graph. Externals are grey, and build-only edges dashed."""
    yield "digraph G {"
    yield '  node [shape=box, style="rounded,filled", fillcolor="#dbeafe"];'
    nodes = list(reversed(graph.in_order()))
    for node in nodes:
        fill = ', fillcolor="#e5e7eb"' if node.external else ""
        yield f'  "{node.hash}" [label="{caption(node)}"{fill}];'
    for node in nodes:
        for edge in node.dependencies:
            options = ["style=dashed"] if is_build_only(edge) else []
            if edge.virtuals:
                options.append(f'label="{",".join(edge.virtuals)}"')
            listed = f" [{', '.join(options)}]" if options else ""
            yield f'  "{node.hash}" -> "{edge.hash}"{listed};'
    yield "}"


def as_mermaid(graph: Graph) -> Iterator[str]:
    """The lines of a Mermaid flowchart. Externals are round, and build-only edges dotted."""
    yield "flowchart TD"
    nodes = list(reversed(graph.in_order()))
    names = {node.hash: f"n{number}" for number, node in enumerate(nodes)}
    for node in nodes:
        label = f'["{caption(node)}"]'
        yield f"  {names[node.hash]}{f'({label})' if node.external else label}"
    for node in nodes:
        for edge in node.dependencies:
            arrow = "-.->" if is_build_only(edge) else "-->"
            label = f'|"{",".join(edge.virtuals)}"|' if edge.virtuals else ""
            yield f"  {names[node.hash]} {arrow}{label} {names[edge.hash]}"
