"""The inputs of one build: the package to build, and the slot that it runs in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.config.values import BuildSettings
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.envops import EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.recipe.selection import BuildSources

SMOKE_TEST = "test"  # the last phase of every build that is tested


class TestNeeds(NamedTuple):
    """The packages that only the tests of a build need."""

    edges: tuple[Dependency, ...]
    nodes: Mapping[str, Node]  # those that the edges lead to, and all below them
    receipts: Mapping[str, Receipt]


class BuildJob(NamedTuple):
    """One node, and everything that is needed to build it."""

    graph: Graph  # with the node as its one root
    prefix: Path
    stage: Path
    receipts: Mapping[str, Receipt]  # of all dependencies, by hash
    settings: BuildSettings
    user_environ: Mapping[str, str]
    ccache_dir: Path
    sources: BuildSources = BuildSources()
    fetched: Mapping[Artifact, Fetched] = {}
    explicit: bool = False  # whether the user asked for this node by name
    unpack_in_prefix: bool = False  # to be on the store's file system, for hard links
    twins: tuple[Path, ...] = ()  # prefixes with the same files, which may be hard-linked
    private_attributes: Mapping[str, Mapping[str, Any]] = {}  # of externals with credentials
    module_ops: list[EnvOp] | None = None  # from config:build_modules; None if not loaded yet
    tests: TestNeeds | None = None  # None if the build runs no tests

    @property
    def node(self) -> Node:
        """The node to build."""
        return self.graph.root_nodes[0]

    @property
    def spec(self) -> Concrete:
        """The spec that the recipe sees, which includes its externals' credentials."""
        nodes = dict(self.graph.nodes)
        for node_hash, attributes in self.private_attributes.items():
            if site := nodes[node_hash].external:
                external = site._replace(attributes=attributes)
                nodes[node_hash] = nodes[node_hash]._replace(external=external)
        return Concrete(self.graph._replace(nodes=nodes), nodes[self.node.hash])

    def receipts_of(self, nodes: Iterable[Node]) -> list[Receipt]:
        """The receipts of those ``nodes`` that are installed; gc may have removed build tools."""
        return [self.receipts[node.hash] for node in nodes if node.hash in self.receipts]


class BuildSlot(NamedTuple):
    """A build's CPU allowance and its channel to the scheduler."""

    jobs: int = 1
    jobserver: Path | None = None  # a FIFO of tokens
    lock_fds: tuple[int, ...] = ()  # inherited by all commands, so the lock is held until they end
    marker_env: Mapping[str, str] = {}  # variables by which the watchdog finds those commands
    report_phase: Callable[[str], None] = lambda name: None
    warn: Callable[[str], None] = lambda message: None
    run_confined: Callable[[Callable[[], Any]], Any] = lambda work: work()  # for a recipe's code
