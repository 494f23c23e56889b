"""Lays a graph out in columns, roots on the left, and draws it as an SVG image."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from hpcpkg.cli.drawings import caption, is_build_only
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node

_CHARACTER, _PADDING, _HEIGHT, _ROW, _GAP, _MARGIN = 7.3, 10, 24, 36, 70, 16
_SWEEPS = 6
_STYLE = """<style>
  text { font: 12px monospace; fill: #111827; text-anchor: middle; dominant-baseline: central }
  rect { fill: #dbeafe; stroke: #2563eb }
  .root { fill: #fde68a; stroke: #b45309 }
  .external { fill: #e5e7eb; stroke: #6b7280 }
  .edge { fill: none; stroke: #475569; marker-end: url(#arrow) }
  .build { stroke: #cbd5e1; stroke-dasharray: 4 3 }
</style>
<marker id="arrow" refX="7" refY="3" markerWidth="7" markerHeight="6" orient="auto">
  <path d="M0,0 L7,3 L0,6 z" fill="#64748b"/>
</marker>"""


class _Box(NamedTuple):
    left: int
    middle: int
    width: int


def as_svg(graph: Graph) -> Iterator[str]:
    """The lines of an SVG image. Externals are grey, and build-only edges dashed."""
    from html import escape

    columns = _reduce_crossings(graph, _columns(graph))
    height = max(map(len, columns), default=0) * _ROW + 2 * _MARGIN
    boxes, left = {}, _MARGIN
    for column in columns:
        width = round(max(len(caption(node)) for node in column) * _CHARACTER) + 2 * _PADDING
        pitch = (height - 2 * _MARGIN) / len(column)
        for row, node in enumerate(column):
            boxes[node.hash] = _Box(left, _MARGIN + round((row + 0.5) * pitch), width)
        left += width + _GAP
    width = max(left - _GAP, 0) + _MARGIN
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} style="background: white">'
    yield _STYLE
    edges = [(node, edge) for column in columns for node in column for edge in node.dependencies]
    for node, edge in sorted(edges, key=lambda pair: not is_build_only(pair[1])):
        kind = "edge build" if is_build_only(edge) else "edge"
        yield f'<path class="{kind}" d="{_curve(boxes[node.hash], boxes[edge.hash])}"/>'
    for key, (left, middle, width) in boxes.items():
        node = graph.nodes[key]
        kind = "root" if key in graph.roots else "external" if node.external else "node"
        frame = f'x="{left}" y="{middle - _HEIGHT // 2}" width="{width}" height="{_HEIGHT}" rx="6"'
        yield f'<g><title>{escape(str(node))}</title><rect class="{kind}" {frame}/>'
        yield f'<text x="{left + width // 2}" y="{middle}">{escape(caption(node))}</text></g>'
    yield "</svg>"


def _columns(graph: Graph) -> list[list[Node]]:
    """Each node one column to the right of its rightmost dependent."""
    depths: dict[str, int] = {}
    columns: dict[int, list[Node]] = {}
    for node in reversed(graph.in_order()):
        depth = depths.setdefault(node.hash, 0)
        columns.setdefault(depth, []).append(node)
        for edge in node.dependencies:
            depths[edge.hash] = max(depths.get(edge.hash, 0), depth + 1)
    return [columns[depth] for depth in sorted(columns)]


def _reduce_crossings(graph: Graph, columns: list[list[Node]]) -> list[list[Node]]:
    """Sort each column, several times, by the mean position of each node's neighbours."""
    neighbours: dict[str, list[str]] = {key: [key] for key in graph.nodes}
    for node in graph.in_order():
        for edge in node.dependencies:
            neighbours[node.hash].append(edge.hash)
            neighbours[edge.hash].append(node.hash)
    level = {n.hash: (row + 0.5) / len(col) for col in columns for row, n in enumerate(col)}

    def mean_level(node: Node) -> float:
        return sum(level[key] for key in neighbours[node.hash]) / len(neighbours[node.hash])

    for column in columns * _SWEEPS:
        column.sort(key=mean_level)
        level.update({node.hash: (row + 0.5) / len(column) for row, node in enumerate(column)})
    return columns


def _curve(start: _Box, end: _Box) -> str:
    right = start.left + start.width
    bend = (right + end.left) // 2
    controls = f"{bend},{start.middle} {bend},{end.middle}"
    return f"M{right},{start.middle} C{controls} {end.left},{end.middle}"
