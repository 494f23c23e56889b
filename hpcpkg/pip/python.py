"""Finds the Python that an environment's pip list is installed for."""

from __future__ import annotations

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.pip.nodes import Solve


def python_for(graph: Graph, solve: Solve) -> Graph:
    """The graph of python-venv: that of ``graph``, or one for its Python, or the default."""
    nodes = graph.closure(graph.root_nodes, RUNTIME_TYPES)
    pythons = [node for node in nodes if node.name == "python"]
    if len({node.version.up_to(2) for node in pythons}) > 1:
        raise HpcpkgError(
            "a pip list is for one Python, and the environment has several",
            details=[node.label for node in pythons],
            hint="ask for the same one in each root, as with ^python@3.12",
        )
    if venv := next((node for node in nodes if node.name == "python-venv"), None):
        return graph.below(venv)
    return solve([f"python-venv ^python@={pythons[0].version}" if pythons else "python-venv"])
