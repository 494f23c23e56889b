"""Lazy expansion: which recipes are encoded for the solver, and which stay unread as leaves."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hpcpkg.model.graph import RUNTIME_TYPES, is_runtime
from hpcpkg.model.spec import Spec
from hpcpkg.solver.dependency_paths import packages_between, shortest_path
from hpcpkg.solver.encode.slots import SlotKey
from hpcpkg.solver.errors import UnreachableDependency
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.prediction import Prediction


class Expansion:
    """The set of expanded recipes. It starts with the request's defaults, and grows on demand."""

    def __init__(self, pool: PackagePool) -> None:
        self.pool = pool
        problem = pool.problem
        self.prediction = Prediction(pool)
        self.prediction.follow(spec._replace(edges=()) for spec in problem.specs)
        below = [name for name in pool.requested if self._may_be_a_tool(name)]
        self.tools = frozenset(below)
        for spec in problem.specs:
            self._check_reachable(spec)
        unlikely = [name for name in pool.requested if not self._is_likely(name)]
        self.prediction.follow(problem.specs)
        self.defaults = frozenset(self.prediction.likely)
        self.expanded: set[SlotKey] | None = set() if problem.lazy else None
        self.expand((spec.name, False) for spec in problem.specs)
        if problem.upgrade:  # a leaf would hide the packages below it that are to move
            old = problem.upgrade.old
            used = old.closure(old.root_nodes, RUNTIME_TYPES)
            self.expand((node.name, False) for node in used if not node.external)
        # With this, the recipes of leaves are encoded too, except for what they test with ^.
        self.reads_all = False
        # Large rules that few answers would break are left out, until a model needs them.
        self.limits_runtimes = self.limits_built_compilers = not problem.lazy
        self.single: set[str] = set()  # the packages whose limit of one node is encoded
        self.searched: set[str] = set()
        self.search_for(unlikely)

    def _is_likely(self, name: str) -> bool:
        return not self.prediction.reached.isdisjoint([name, *self.pool.virtuals_of(name)])

    def _may_be_a_tool(self, name: str) -> bool:
        """Whether a request's ``^name`` is also looked for below build dependencies.

        If every name were, the solver would change some tool's variants until it needed a library.
        """
        pool = self.pool
        if name in self.prediction.reached:
            return True
        if not pool.is_virtual(name) and pool[name].is_tool:
            return True
        return any(
            not is_runtime(decl.types)
            for user in self.prediction.likely
            for decl in pool[user].dependencies.get(name, ())
        )

    def _check_reachable(self, root: Spec) -> None:
        """Reject an unreachable ``^name`` early: the solver would expand every leaf to prove it."""
        pool = self.pool
        for edge in root.edges:
            name = edge.spec.name
            if (
                edge.when is None
                and not edge.direct
                and name not in self.tools
                and not shortest_path(pool, root.name, name)
            ):
                rest = root._replace(edges=tuple(each for each in root.edges if each is not edge))
                raise UnreachableDependency(root, name, rest)

    def expand(self, leaves: Iterable[SlotKey]) -> None:
        """Expand the recipes of ``leaves``, and of the packages that they are likely to need."""
        if self.expanded is not None:
            keys = [key for key in leaves if not self.pool.is_virtual(key[0])]
            self.prediction.follow(Spec(name) for name, _ in keys)
            likely = self.prediction.likely
            seconds = ((name, True) for name in likely if self.prediction.needs_second_node(name))
            self.expanded.update(keys, ((name, False) for name in likely), seconds)

    def search_for(self, names: Sequence[str]) -> None:
        """Expand at once, not one leaf a round, all that may lead to the request's ``^names``."""
        if self.expanded is None:
            return
        pool, reached = self.pool, self.prediction.reached
        for name in names:
            self.searched.add(name)
            for root in pool.problem.specs:
                if any(spec.name == name for spec in root.walk()):
                    between = packages_between(pool, root.name, name, name in self.tools, reached)
                    self.expanded.update((each, False) for each in between)
