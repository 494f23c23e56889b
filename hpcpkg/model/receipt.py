"""The record of an installed package, which can be used without its recipe."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from hpcpkg.model.concrete import Concrete
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.source import Source


class Offer(NamedTuple):
    """What a package gives the builds that depend on it. All paths are absolute."""

    libraries: tuple[str, ...] = ()  # files to link
    library_dirs: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    commands: Mapping[str, str] = {}  # by role: "c", "cxx", "fortran", "mpicc", "python"
    environment: tuple[EnvOp, ...] = ()  # for the builds of its dependents


class Receipt(NamedTuple):
    """The record of an install. A prefix counts as installed once this exists."""

    graph: Graph  # with this package as its one root
    prefix: Path  # for an external, the site's
    environment: tuple[EnvOp, ...] = ()  # this package's own; its dependencies have theirs
    offer: Offer = Offer()
    sources: tuple[Source, ...] = ()  # those that were used
    log: str = ""  # the path of the build's log
    installed_at: float = 0.0
    cuda_use: str = ""  # what inspection must find for +cuda: "kernels", "link" or "prebuilt"
    optional_libraries: tuple[str, ...] = ()  # patterns of sonames that may be missing
    strict_inspection: bool = True  # whether the inspection's findings are errors

    @property
    def node(self) -> Node:
        """The package itself."""
        return self.graph.nodes[self.graph.roots[0]]

    @property
    def spec(self) -> Concrete:
        """The package in its graph, to match specs against."""
        return Concrete(self.graph, self.node)
