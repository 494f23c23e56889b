"""The options of a solve."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.buildcache.lookup import BinaryCaches
    from hpcpkg.concretize.shared import SharedWork
    from hpcpkg.solver.upgrade import Upgrade


class SolveOptions(NamedTuple):
    """What a solve depends on besides the specs and the workspace."""

    fresh: bool = False  # reuse nothing, except what a spec names by hash
    deprecated: bool = False  # allow deprecated versions
    command: tuple[str, ...] = ("spec",)  # the first words of the command that a failure suggests
    caches: BinaryCaches | None = None  # to reuse from; by default, the configured ones
    pinned: Graph = Graph((), {})  # nodes to keep, unless the request rules them out
    other_roots: tuple[Spec, ...] = ()  # of the same command or group, if each is solved apart
    develop: Mapping[str, str] = {}  # the working tree of each package in develop mode
    kept_commits: Collection[Node] = ()  # nodes whose git refs keep their commits, even if rebuilt
    upgrade: Upgrade | None = None  # what is to move, in spite of its pin
    explain: bool = True  # if not, a failure says only which roots clash
    jobs: int = 0  # the most roots to solve at once; 0 for config:build_jobs
    shared: SharedWork | None = None  # with other solves in the same workspace
    # For a `Solver` that changes its options: what it makes of them, for solving ahead of it.
    foresee: Callable[[Sequence[Spec], SolveOptions], SolveOptions] = lambda specs, given: given


DEFAULT_OPTIONS = SolveOptions()

Solver = Callable[[Workspace, Sequence[Spec], SolveOptions], Graph]  # such as `concretize`
