"""Draws a graph as an indented tree."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterator

from hpcpkg.cli.terminal import styled
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.spec import LANGUAGES

_MARKS = {"[+]": "green", "[e]": "green", " - ": "dim"}


def spanning_tree(graph: Graph, root: Node) -> Iterator[tuple[int, Node, Dependency | None]]:
    """Each node under ``root`` once, at its least depth, with that depth and the edge to it."""
    children: dict[str, list[Dependency]] = {root.hash: []}
    waiting = deque([root])
    while waiting:
        node = waiting.popleft()
        for edge in node.dependencies:
            if edge.hash not in children:
                children[node.hash].append(edge)
                children[edge.hash] = []
                waiting.append(graph.nodes[edge.hash])
    stack: list[tuple[int, Node, Dependency | None]] = [(0, root, None)]
    while stack:
        depth, node, _ = entry = stack.pop()
        yield entry
        stack += ((depth + 1, graph.nodes[e.hash], e) for e in reversed(children[node.hash]))


def spec_lines(
    graph: Graph, is_installed: Callable[[Node], bool], hash_length: int, types: bool
) -> Iterator[str]:
    """What ``spec`` prints: each node's status, hash, variants, target and compilers."""
    for root in graph.root_nodes:
        for depth, node, edge in spanning_tree(graph, root):
            mark = "[e]" if node.external else "[+]" if is_installed(node) else " - "
            columns = [styled(mark, _MARKS[mark], sys.stdout)]
            if hash_length:
                columns.append(styled(node.hash[:hash_length], "dim", sys.stdout))
            if types:
                held = edge.types if edge else ()
                letters = (kind[0] if kind in held else " " for kind in ("build", "link", "run"))
                columns.append(f"[{''.join(letters)}]")
            name, _, rest = describe(graph, node).partition("@")
            lead = "    " * depth + ("^" if depth else "")
            yield "  ".join([*columns, f"{lead}{styled(name, 'bold', sys.stdout)}@{rest}"])


def describe(graph: Graph, node: Node) -> str:
    """A node as a spec that matches it."""
    if node.external:
        return str(node)
    words = [str(node), f"target={node.platform.target}"]
    for edge in node.dependencies:
        if languages := [name for name in edge.virtuals if name in LANGUAGES]:
            words.append(f"%{','.join(languages)}={edge.name}@{graph.nodes[edge.hash].version}")
    return " ".join(words)
