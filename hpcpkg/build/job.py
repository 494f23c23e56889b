"""What a build is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.config.values import BuildSettings
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.recipe.selection import Ingredients
from hpcpkg.store.home import ATTEMPT, LOG


class BuildJob(NamedTuple):
    """One node, with everything in hand to build it."""

    graph: Graph  # with the node as its one root
    prefix: Path
    stage: Path
    receipts: Mapping[str, Receipt]  # of the nodes below, by hash
    settings: BuildSettings
    user_environ: Mapping[str, str]
    ccache_dir: Path
    ingredients: Ingredients = Ingredients()
    fetched: Mapping[Artifact, Fetched] = {}
    explicit: bool = False  # whether the node was asked for
    unpack_in_prefix: bool = False  # on the store's file system, so that files can be linked
    twins: tuple[Path, ...] = ()  # installs whose files this one may link to
    private_attributes: Mapping[str, Mapping[str, Any]] = {}  # of externals with credentials

    @property
    def node(self) -> Node:
        """What is to be built."""
        return self.graph.root_nodes[0]

    @property
    def spec(self) -> Concrete:
        """The node in its graph, as recipes see it: with the credentials of its externals."""
        nodes = dict(self.graph.nodes)
        for node_hash, attributes in self.private_attributes.items():
            if site := nodes[node_hash].external:
                nodes[node_hash] = nodes[node_hash]._replace(
                    external=site._replace(attributes=attributes)
                )
        return Concrete(self.graph._replace(nodes=nodes), nodes[self.node.hash])


class Seat(NamedTuple):
    """A build's share of the machine, and its line to whoever scheduled it."""

    jobs: int = 1
    jobserver: Path | None = None  # a FIFO of tokens
    held_fds: tuple[int, ...] = ()  # every command inherits these, so the lock outlives them all
    mark: Mapping[str, str] = {}  # variables by which the build's processes are found, to end them
    phase: Callable[[str], None] = lambda name: None
    warn: Callable[[str], None] = lambda message: None
    confined: Callable[[Callable[[], Any]], Any] = lambda work: work()  # runs a recipe's code


def log_path(home: Path) -> Path:
    """The log of the build of the package at ``home``, finished or not."""
    return home / LOG


def attempt_path(home: Path) -> Path:
    """The graph of an unfinished build, by which ``hpcpkg log`` matches it to a spec."""
    return home / ATTEMPT
