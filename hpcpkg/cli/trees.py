"""Draws a graph as an indented tree."""

from __future__ import annotations

import re
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hpcpkg.base.units import counted
from hpcpkg.cli.brief_specs import BriefSpecs, Word, compiler_words, compilers_of, git_words
from hpcpkg.cli.pip_lists import pip_lines
from hpcpkg.cli.program import with_typed_name
from hpcpkg.cli.terminal import screen_width, styled
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.pip import is_pip
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace

_MARKS = {" - ": "yellow", "[+]": "green", "[e]": "blue"}
_STATES = {" - ": "to build", "[+]": "installed", "[e]": "external"}


class Detail(NamedTuple):
    """How much a tree says of each node."""

    hash_length: int = 0
    types: bool = False
    full: bool = False  # every variant, and the target and compilers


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


def print_graph(
    workspace: Workspace, graph: Graph, requests: Sequence[Spec], detail: Detail
) -> None:
    """Print the answer to ``requests``: a tree for each root, pip's packages, and a summary."""
    store = workspace.store
    marks = {
        key: "[e]" if node.external else "[+]" if store.receipt(node) else " - "
        for key, node in graph.nodes.items()
    }
    from_pip = sorted(filter(is_pip, graph.nodes.values()), key=lambda node: node.name)
    rows = [row for root in _tree_roots(graph, from_pip) for row in spanning_tree(graph, root)]
    drawn = {node.hash: node for _, node, _ in rows}
    brief = BriefSpecs(graph, drawn.values(), workspace.catalog, requests)
    is_compact = detail == Detail()
    if not is_compact:
        rows += [(0, node, None) for node in from_pip]
    for depth, node, edge in rows:
        words = _full_words(graph, node) if detail.full else brief.words(node)
        lead = _columns(marks[node.hash], node, edge, detail)
        lead.append(("    " * depth + ("^" if depth else ""), ""))
        _print_words([*lead, (node.name, "bold"), (f"@{node.version_text}", "cyan")], words, lead)
    if graph.nodes and not detail.full:
        _print_pip_packages(from_pip if is_compact else (), marks)
        _print_summary(brief, marks)


def _tree_roots(graph: Graph, from_pip: Sequence[Node]) -> list[Node]:
    """The roots that are not pip's, and then whatever only pip's packages need."""
    roots = [root for root in graph.root_nodes if not is_pip(root)]
    reached = {node.hash for node in graph.closure(roots)}
    for node in reversed(graph.closure(from_pip)):
        if node.hash not in reached and not is_pip(node):
            roots.append(node)
            reached.update(each.hash for each in graph.closure([node]))
    return roots


def _columns(mark: str, node: Node, edge: Dependency | None, detail: Detail) -> list[Word]:
    """What stands to the left of the tree: the status, hash and dependency types."""
    columns = [(mark, _MARKS[mark])]
    if detail.hash_length:
        columns.append((node.hash[: detail.hash_length], "dim"))
    if detail.types:
        held = edge.types if edge else ()
        letters = (kind[0] if kind in held else " " for kind in ("build", "link", "run"))
        columns.append((f"[{''.join(letters)}]", ""))
    return [word for column in columns for word in (column, ("  ", ""))]


def _full_words(graph: Graph, node: Node) -> Iterator[Word]:
    """What follows the version in a spec that matches ``node``."""
    text = str(node).removeprefix(f"{node.name}@{node.version_text}")
    yield from ((word, "") for word in re.split(r"(?= \w+=)", text))
    yield from git_words(node)
    if not node.external:
        words = [f"target={node.platform.target}", *compiler_words(compilers_of(graph, node))]
        yield from ((f" {word}", "magenta") for word in words)


def _print_words(start: Sequence[Word], words: Iterable[Word], lead: Sequence[Word] = ()) -> None:
    """Print a line. On a terminal, words that do not fit go on below, to the right of ``lead``."""
    width = screen_width() if sys.stdout.isatty() else sys.maxsize
    indent = " " * (sum(len(text) for text, _ in lead) + 2)
    line, used = [*start], sum(len(text) for text, _ in start)
    for text, style in words:
        if used + len(text) > width >= len(indent + text.lstrip()):
            line += [("\n" + indent, ""), (text.lstrip(), style)]
            used = len(indent + text.lstrip())
        else:
            line.append((text, style))
            used += len(text)
    print("".join(styled(text, style, sys.stdout) for text, style in line))


def _print_pip_packages(nodes: Sequence[Node], marks: Mapping[str, str]) -> None:
    for mark, style in _MARKS.items():
        if group := [node for node in nodes if marks[node.hash] == mark]:
            heading = f"{counted(len(group), 'package')} from pip:"
            _print_words([(mark, style), ("  ", ""), (heading, "bold")], ())
            print(*pip_lines(group, " " * 9, sys.stdout, "-l lists all"), sep="\n")


def _print_summary(brief: BriefSpecs, marks: Mapping[str, str]) -> None:
    counts = Counter(marks.values())
    states = ", ".join(f"{counts[mark]} {state}" for mark, state in _STATES.items() if counts[mark])
    print(f"\n{counted(len(marks), 'package')}: {states}")
    if shared := list(brief.shared()):
        _print_words([("unless noted: ", "")], shared)
    hint = with_typed_name("default variants are left out; `hpcpkg spec --full` shows them all")
    print(styled(hint, "dim", sys.stdout))
