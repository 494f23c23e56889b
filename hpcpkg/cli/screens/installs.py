"""Prints installed packages for `find`: a line each, in groups or not, and their total."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hpcpkg.base.units import counted, format_size
from hpcpkg.cli.terminal import screen_width, styled
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.node import SHORT_HASH_LENGTH, Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.model.template import Template
from hpcpkg.store import Store
from hpcpkg.store.disk_use import DiskUse

_SIZE_WIDTH = len("  999.9 MB")
_HEADING_WIDTH = 64
_NO_COMPILER = "no compiler"


class Layout(NamedTuple):
    """What the lines of `find` show."""

    hash_length: int = 0
    variants: bool = False  # and flags
    flags: bool = False
    namespaces: bool = False
    paths: bool = False
    deps: bool = False
    template: Template | None = None  # in place of the name and the version
    groups: bool | None = None  # None: on a terminal, if what was compiled is of several groups


def print_installs(
    store: Store,
    receipts: Sequence[Receipt],
    layout: Layout,
    sizes: Mapping[str, int],
    upstreams: Mapping[str, str],
) -> None:
    """Print ``receipts``. ``sizes`` and ``upstreams``, the names of their stores, are by hash."""
    groups = _grouped(receipts, layout)
    rows = [
        (heading, _line(store, layout, depth, spec, upstreams), spec.node)
        for heading, members in groups.items()
        for receipt in members
        for depth, spec in (_tree(receipt) if layout.deps else [(0, receipt.spec)])
    ]
    # A line that is too long pushes its own size to the right, and not every size.
    room = sys.maxsize if layout.paths else screen_width() - _SIZE_WIDTH
    width = max((len(line) for _, line, _ in rows if len(line) <= room), default=0)
    current = ""
    for heading, line, node in rows:
        if heading != current:
            rule = styled(f"-- {heading} ".ljust(_HEADING_WIDTH, "-"), "bold", sys.stdout)
            print(f"\n{rule}" if current else rule)
            current = heading
        if layout.paths:
            print(f"{line:<{width}}  {store.prefix_for(node)}")
        elif node.hash in sizes:
            print(f"{line:<{width}}{format_size(sizes[node.hash]):>{_SIZE_WIDTH}}")
        else:
            print(line)


def total_of(nodes: Sequence[Node], use: DiskUse, upstreams: Mapping[str, str]) -> str:
    """``24 packages (6 external), 7.1 GB on disk``."""
    kinds = {
        "external": sum(bool(node.external) for node in nodes),
        "upstream": sum(not node.external and node.hash in upstreams for node in nodes),
        "of unknown size": sum(not node.external and node.hash not in use.sizes for node in nodes),
    }
    among = ", ".join(f"{count} {kind}" for kind, count in kinds.items() if count)
    text = counted(len(nodes), "package") + (f" ({among})" if among else "")
    if use.sizes:
        text += f", {format_size(use.total)} on disk"
    saved = sum(use.sizes.values()) - use.total
    return f"{text}; shared files save {format_size(saved)}" if saved > 0 else text


def _grouped(receipts: Sequence[Receipt], layout: Layout) -> Mapping[str, Sequence[Receipt]]:
    """``receipts`` by the heading of their group. Without groups, the one heading is empty."""
    is_for_people = layout.groups is None and not layout.template and sys.stdout.isatty()
    groups: dict[tuple[str, bool, str], list[Receipt]] = {}
    for receipt in receipts if layout.groups or is_for_people else ():
        compilers = _compilers(receipt.spec)
        key = (str(receipt.node.platform), not compilers, compilers or _NO_COMPILER)
        groups.setdefault(key, []).append(receipt)
    compiled = [key for key in groups if not key[1]]
    if not (layout.groups or compiled[1:]):
        return {"": receipts}
    return {f"{key[0]} / {key[2]}": groups[key] for key in sorted(groups)}


def _compilers(spec: Concrete) -> str:
    """``llvm@17.0.6, gcc@12.2.0``: the compilers of C, C++ and Fortran, each once."""
    edges = (e for language in LANGUAGES for e in spec.node.dependencies if language in e.virtuals)
    names = (f"{edge.name}@{spec.across(edge).version}" for edge in edges)
    return ", ".join(dict.fromkeys(names)) or spec.node.compiler


def _tree(receipt: Receipt) -> list[tuple[int, Concrete]]:
    """Each node of the receipt's graph once, with its depth."""
    rows: dict[str, tuple[int, Concrete]] = {}
    stack = [(0, receipt.node)]
    while stack:
        depth, node = stack.pop()
        if node.hash not in rows:
            rows[node.hash] = depth, Concrete(receipt.graph, node)
            stack += [(depth + 1, child) for child in reversed(receipt.graph.children(node))]
    return list(rows.values())


def _line(
    store: Store, layout: Layout, depth: int, spec: Concrete, upstreams: Mapping[str, str]
) -> str:
    node = spec.node
    head = (f"{node.hash[: layout.hash_length]} " if layout.hash_length else "") + "    " * depth
    if layout.template:
        return head + layout.template.expand(spec, store.prefix_for)
    flags = node.flags if layout.flags else {}
    text = str(node if layout.variants else node._replace(variants={}, flags=flags))
    if layout.namespaces and node.namespace:
        text = f"{node.namespace}.{text}"
    if node.git and node.git.ref:
        text += f" commit={node.git.commit[:SHORT_HASH_LENGTH]}"
    if node.external:
        text += " (external)"
    elif node.hash in upstreams:
        text += f" (upstream {upstreams[node.hash]})"
    if node.relinked:
        text += " (relinked)"
    if store.replacements.of(node):
        text += " (replaced)"
    return head + text
