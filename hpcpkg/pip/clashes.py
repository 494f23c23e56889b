"""Explains why a pip list has no answer, as a chain from the request like the solver's."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from hpcpkg.environment_files.pip_list import Item, PipList
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.pip.provided import Provided

# As uv writes a requirement: torch, torch>=2.11,<3, fsspec[http]==1, or mpi{marker}>=4.
_TERM = (
    r"([a-z0-9][\w.-]*?)(?:\[[^\]]*\]|\{[^}]*\})?"
    r"((?:,?[<>=!~]=?[\w.*+!-]*[\w*])*)(?=[,.]?(?:\s|$))"
)
_MAX_STEPS = 8


class Need(NamedTuple):
    """One step of uv's reasoning: a release, or the list itself, needs some versions."""

    needer: str  # empty for the list
    project: str
    versions: str

    def allows(self, version: str) -> bool:
        """Whether ``version`` meets this need."""
        try:
            return SpecifierSet(self.versions).contains(version, prereleases=True)
        except InvalidSpecifier:
            return True


class Clash:
    """What uv's ``reasoning`` says of the list and of the graph's projects."""

    def __init__(self, reasoning: str, pip_list: PipList, provided: Mapping[str, Provided]) -> None:
        named = {project for project, _ in re.findall(rf"(?<!\S){_TERM}", reasoning)}
        self.items: list[Item] = [
            item
            for item in pip_list.requirements
            if item.project in named or (not item.project and len(pip_list.requirements) == 1)
        ]
        steps = re.findall(rf"(?<!\S){_TERM} depends? on {_TERM}", reasoning)
        # One line for each pair of projects. uv ends with the newest releases.
        self.steps = list({(a, b): Need(a + at, b, bt) for a, at, b, bt in steps}.values())
        asked = (re.match(r"[\w.-]+(?:\[.*?\])?\s*([^;@]*)", item.text) for item in self.items)
        direct = [Need("", i.project, found[1]) for i, found in zip(self.items, asked) if found]
        self.unmet = [
            (need, provided[need.project])
            for need in (*direct, *self.steps)
            if need.project in provided and not need.allows(provided[need.project].version)
        ]

    def lines(self, graph: Graph) -> list[str]:
        """The chain, in two columns."""
        rows = list(self._rows(graph))
        width = max(len(left) for left, _ in rows)
        return [f"{left:<{width}}  {right}" for left, right in rows]

    def _rows(self, graph: Graph) -> Iterator[tuple[str, str]]:
        for item in self.items:
            yield "you asked for", f"{item.line()}  ({item.origin._replace(key='')})"
        for need in self.steps[-_MAX_STEPS:]:
            yield need.needer, f"needs {need.project}{need.versions}"
        for node in {each.node.hash: each.node for _, each in self.unmet}.values():
            above = (r for r in graph.root_nodes if node in graph.closure([r], RUNTIME_TYPES))
            users = ", ".join(root.name for root in above if root != node)
            yield "specs has", f"{node.name}@{node.version}" + (f", for {users}" if users else "")
