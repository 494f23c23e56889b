"""Lazy expansion: which recipes the solver is shown, and which packages stay leaves."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hpcpkg.model.graph import is_runtime
from hpcpkg.model.spec import Spec
from hpcpkg.solver.encode.slots import SlotKey
from hpcpkg.solver.errors import NoRoute
from hpcpkg.solver.forecast import Forecast
from hpcpkg.solver.routes import on_routes, route
from hpcpkg.solver.universe import Universe


class Frontier:
    """Starts at the packages that the request leads to by default, and grows on demand."""

    def __init__(self, universe: Universe) -> None:
        self.universe = universe
        problem = universe.problem
        self._forecast = Forecast(universe)
        self._forecast.follow(spec._replace(edges=()) for spec in problem.specs)
        below = [name for name in universe.requested if self._may_be_a_tool(name)]
        self.tools = frozenset(below)
        for spec in problem.specs:
            self._check_routes(spec)
        unlikely = [name for name in universe.requested if not self._is_likely(name)]
        self._forecast.follow(problem.specs)
        self.defaults = frozenset(self._forecast.guesses)
        self.expanded: set[SlotKey] | None = set() if problem.lazy else None
        self.expand((spec.name, False) for spec in problem.specs)
        self.searched: set[str] = set()
        self.search_for(unlikely)

    def _is_likely(self, name: str) -> bool:
        return not self._forecast.reached.isdisjoint([name, *self.universe.virtuals_of(name)])

    def _may_be_a_tool(self, name: str) -> bool:
        """Whether a request's ``^name`` is looked for below build dependencies too.

        Were every name, the solver would bend some tool's variants until it needed the library.
        """
        universe = self.universe
        if name in self._forecast.reached:
            return True
        if not universe.is_virtual(name) and universe[name].is_tool:
            return True
        return any(
            not is_runtime(decl.types)
            for user in self._forecast.guesses
            for decl in universe[user].dependencies.get(name, ())
        )

    def _check_routes(self, root: Spec) -> None:
        """Refuse a dependency that nothing could lead to, which would take every leaf to prove."""
        universe = self.universe
        for edge in root.edges:
            name = edge.spec.name
            if (
                edge.when is None
                and not edge.direct
                and name not in self.tools
                and not route(universe, root.name, name)
            ):
                rest = root._replace(edges=tuple(each for each in root.edges if each is not edge))
                raise NoRoute(root, name, rest)

    def expand(self, leaves: Iterable[SlotKey]) -> None:
        """Open the recipes of ``leaves``, and of all that they are likely to need."""
        if self.expanded is not None:
            keys = [key for key in leaves if not self.universe.is_virtual(key[0])]
            self._forecast.follow(Spec(name) for name, _ in keys)
            likely = self._forecast.guesses
            twins = ((name, True) for name in likely if self._forecast.needs_twin(name))
            self.expanded.update(keys, ((name, False) for name in likely), twins)

    def search_for(self, names: Sequence[str]) -> None:
        """Open all that may lead to each of a request's ``^names``, rather than a leaf a round."""
        if self.expanded is None:
            return
        universe, reached = self.universe, self._forecast.reached
        for name in names:
            self.searched.add(name)
            for root in universe.problem.specs:
                if any(spec.name == name for spec in root.walk()):
                    between = on_routes(universe, root.name, name, name in self.tools, reached)
                    self.expanded.update((each, False) for each in between)
