"""The input and the result of a solve."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from hpcpkg.base.errors import Command
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.host import Host
from hpcpkg.model.node import Node
from hpcpkg.model.policy import ExternalDecl, GraphLimits, Policy, TargetRules
from hpcpkg.model.spec import Spec
from hpcpkg.model.version import Version
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.solver.targets import Targets
from hpcpkg.solver.upgrade import Upgrade


class Problem(NamedTuple):
    """A request, with the recipes, machine, settings and installs that decide its answer."""

    specs: tuple[Spec, ...]
    catalog: Catalog
    host: Host
    targets: Targets
    policy: Policy = Policy()
    # The nodes of one name that exist already: installed, or in a binary cache.
    reusable: Callable[[str], Iterable[Concrete]] = lambda name: ()
    is_explicit: Callable[[Node], bool] = lambda node: False  # whether it was installed by name
    pinned: Graph = Graph((), {})  # nodes to keep, unless the request rules them out
    # The solutions for compilers that are to be built first. Their nodes count as existing.
    planned: tuple[Solution, ...] = ()
    other_roots: tuple[Spec, ...] = ()  # the compilers among the roots that are solved apart
    develop: Mapping[str, str] = {}  # the working tree of each package in develop mode
    upgrade: Upgrade | None = None
    site_sources: Collection[str] = ()  # each NAME@VERSION that config:equivalent_sources has
    # By name and namespace, the versions whose source is nowhere. None where upstream is in reach.
    sourceless: Callable[[str, str], Collection[Version]] | None = None
    deprecated: bool = False  # whether deprecated versions may be built
    lazy: bool = True
    time_limit: float = 0.0  # in seconds; 0 for none
    command: tuple[str, ...] = ("spec",)  # the first words of the command that a failure suggests
    explain: bool = True  # if not, a failure says only which roots clash
    environment: str = ""  # the digest of what the site adds to the environment of builds
    target_rules: TargetRules = TargetRules()
    graph_limits: GraphLimits = GraphLimits()
    # An external of a package whose hidden recipe is in use, as that recipe sees it.
    reexamine: Callable[[ExternalDecl], ExternalDecl] = lambda decl: decl

    def as_command(self) -> Command:
        """The command that asks for this problem's specs."""
        flags = ["--deprecated"] if self.deprecated else []
        return Command(*self.command, *flags, specs=self.specs)


class Solution(NamedTuple):
    """The best graph for a problem."""

    graph: Graph
    cost: Mapping[str, int]  # by criterion, the most important first
    built: frozenset[str]  # the hashes of the nodes that were made from recipes
