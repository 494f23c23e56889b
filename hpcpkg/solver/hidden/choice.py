"""Chooses the packages for which a solve reveals the hidden recipe.

A solve has one recipe for each name. Those revealed first are the ones that the request and its
likely packages need. A failure reveals those in its conflict, and at last all. An answer is solved
again if one of its packages went without a need, or if it took a hidden recipe without one.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.graph import Graph
from hpcpkg.recipe.catalog import SHIPPED, UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.solver.bootstrap import with_planned_compilers
from hpcpkg.solver.engine import Deadline
from hpcpkg.solver.errors import InvalidRequest, SolveTimeout, UnreachableDependency
from hpcpkg.solver.expansion import Expansion
from hpcpkg.solver.hidden.needs import Need, Needs
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.problem import Problem, Solution
from hpcpkg.solver.request_checks import check_propagated, check_request
from hpcpkg.solver.solve import clashing, gc_paused, search, unreachable, unsatisfiable

if TYPE_CHECKING:
    from hpcpkg.solver.explain.minimal_conflict import ConflictFinder
    from hpcpkg.solver.explain.reasons import Reason

Names = frozenset[str]


def solve_revealing(problem: Problem) -> tuple[Problem, Solution, Mapping[str, str]]:
    """As ``solve``, with hidden recipes where they are needed.

    Returns the problem with the recipes that were used, its solution, and for each package that
    the solution newly takes from a hidden recipe, the reason.
    """
    with gc_paused():
        choice = _Choice(problem, Deadline(problem.time_limit))
        found = choice.any_answer()
        if found is None:
            raise choice.error()
        best = choice.improved(found)
        assert best.solution
        return best.pool.problem, best.solution, choice.reasons(best)


def any_graph(problem: Problem, deadline: Deadline) -> Graph | None:
    """The first graph found, which may take more hidden recipes than it needs; None if none."""
    found = _Choice(problem, deadline).any_answer()
    return found.solution.graph if found and found.solution else None


def check_request_revealing(problem: Problem) -> None:
    """As ``check_request``, with the hidden recipes that the request needs."""
    needed = _packages(Needs(PackagePool(problem)).of_request())
    check_request(PackagePool(problem._replace(catalog=problem.catalog.revealing(needed))))


class _Attempt:
    """A solve with the hidden recipes of ``names``. Each step is taken on first use."""

    def __init__(self, pool: PackagePool, names: Names, deadline: Deadline) -> None:
        self.pool, self.names, self.deadline = pool, names, deadline
        self.refusal: HpcpkgError | None = None  # a failure with no conflict

    @cached_property
    def expansion(self) -> Expansion | None:
        try:
            check_request(self.pool)
            return Expansion(self.pool)
        except (BrokenRecipe, InvalidRequest, UnknownPackage, UnreachableDependency) as error:
            self.refusal = error
            return None

    @cached_property
    def solution(self) -> Solution | None:
        found = search(self.expansion, self.deadline) if self.expansion else None
        try:
            if found:
                check_propagated(self.pool.problem.specs, found.graph)
        except InvalidRequest as error:
            self.refusal = error
            return None
        return found

    @cached_property
    def finder(self) -> ConflictFinder:
        from hpcpkg.solver.explain.minimal_conflict import ConflictFinder

        assert self.expansion
        return ConflictFinder(self.expansion, self.deadline)

    @cached_property
    def conflict(self) -> list[Reason]:
        return [] if self.refusal else self.finder.minimal_conflict()

    @property
    def used(self) -> Names:
        """Those of ``names`` whose hidden recipe made a node of the solution."""
        assert self.solution
        built, pinned = self.solution.built, self.pool.problem.pinned.nodes
        return self.names.intersection(
            node.name
            for key, node in self.solution.graph.nodes.items()
            if node.namespace != SHIPPED and (key in built or (node.external and key not in pinned))
        )


class _Choice:
    """The search for the smallest set of hidden recipes that serves one problem."""

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        pool = with_planned_compilers(PackagePool(problem), lambda one: solve_revealing(one)[1])
        problem = pool.problem
        # A package that the request names with a namespace provides what that recipe provides.
        named = (
            s for root in problem.specs for s in root.walk() if s.namespace not in ("", SHIPPED)
        )
        self.problem = problem._replace(catalog=problem.catalog.revealing(s.name for s in named))
        self.deadline = deadline
        self.needs = Needs(PackagePool(self.problem))
        self.requested = _packages(self.needs.of_request())
        self._attempts = {Names(): _Attempt(self.needs.shipped, Names(), deadline)}
        self._failure: _Attempt | None = None  # the first that lacks no variant, virtual or version

    def any_answer(self) -> _Attempt | None:
        """An attempt that solves; None if there is none."""
        starts = [self._predicted(self.requested), self.requested] if self.needs.names else []
        for names in dict.fromkeys(starts):
            if found := self._past_conflicts(names):
                return found
        last = self._attempt(self.needs.names)
        return last if last.solution else None

    def improved(self, best: _Attempt) -> _Attempt:
        """``best`` with the recipes that its packages went without, and with none in vain."""
        tried = best.names
        while best.expansion and best.solution:
            wanted = _packages(self.needs.forgone(best.expansion.prediction, best.solution))
            if wanted <= tried:
                break
            tried |= wanted
            best = self._past_conflicts(self._predicted(best.names | wanted)) or best
        return self._without(best, sorted(self._unexplained(best)))

    def reasons(self, best: _Attempt) -> dict[str, str]:
        """Why each hidden recipe was used."""
        reasons = dict.fromkeys(sorted(best.used), "")
        for need in self.needs.of_graph(best.solution.graph) if reasons and best.solution else ():
            if reasons.get(need.package) == "":
                reasons[need.package] = str(need)
        return {name: text or "there is no answer without it" for name, text in reasons.items()}

    def error(self) -> HpcpkgError:
        """The error of the failure that no hidden recipe mends, with a request that solves."""
        if not self.problem.explain and (widest := self._attempt(self.needs.names).expansion):
            return clashing(widest, self.deadline)
        failed = self._failure or self._attempt(self.requested)
        if isinstance(failed.refusal, UnreachableDependency):
            return unreachable(failed.refusal, self.problem, self._graph_of)
        if failed.refusal is None:
            error = unsatisfiable(failed.finder, failed.conflict, self._graph_of)
            return self._naming(error, failed.names & self.needs.involved(failed.conflict))
        # A misspelt name may be nearer to one of the hidden recipe's.
        other = self._attempt(self.needs.names).refusal
        is_nearer = other and other.hint.startswith("did") > failed.refusal.hint.startswith("did")
        if other and is_nearer:
            return other
        named = failed.names.intersection(failed.pool.requested)
        return self._naming(failed.refusal, named)

    def _naming(self, error: HpcpkgError, names: Names) -> HpcpkgError:
        """``error``, saying that it is about the hidden recipes of ``names``."""
        if not names:
            return error
        hidden = self.problem.catalog.hidden
        listed = ", ".join(f"{hidden[name].namespace}.{name}" for name in sorted(names))
        line = f"in place of shipped recipes that lack what is needed, this is with {listed}"
        return error.replace(details=[*error.details, line])

    def _graph_of(self, other: Problem) -> Graph | None:
        with suppress(SolveTimeout):
            return any_graph(other._replace(catalog=self.problem.catalog), self.deadline)
        return None

    def _attempt(self, names: Names) -> _Attempt:
        if names not in self._attempts:
            problem = self.problem._replace(catalog=self.problem.catalog.revealing(names))
            self._attempts[names] = _Attempt(PackagePool(problem), names, self.deadline)
        return self._attempts[names]

    def _predicted(self, names: Names) -> Names:
        """``names``, and the packages whose hidden recipes are then likely to be needed."""
        while expansion := self._attempt(names).expansion:
            more = _packages(self.needs.of_prediction(expansion.prediction))
            if more <= names:
                break
            names |= more
        return names

    def _past_conflicts(self, names: Names) -> _Attempt | None:
        """Solve with ``names``, revealing the packages of each conflict until there are no more."""
        while not (attempt := self._attempt(names)).solution:
            more = _packages(self.needs.of_conflict(attempt.conflict)) - names
            if not more:
                self._failure = self._failure or attempt
                more = Names(self.needs.involved(attempt.conflict)) - names
            if not more:
                return None
            names |= more
        return attempt

    def _unexplained(self, attempt: _Attempt) -> Names:
        """The hidden recipes in use of which the solution needs no variant, virtual or version."""
        if not (attempt.used and attempt.solution):
            return Names()
        return attempt.used - _packages(self.needs.of_graph(attempt.solution.graph))

    def _without(self, best: _Attempt, names: list[str]) -> _Attempt:
        """``best``, with the shipped recipes for as many of ``names`` as still solves."""
        if not (names and best.solution):
            return best
        present = {node.name for node in best.solution.graph.nodes.values()}
        attempt = self._attempt(best.names.intersection(present).difference(names))
        if attempt.solution:
            return self._without(
                attempt, sorted(self._unexplained(attempt) - self._unexplained(best))
            )
        if names[1:]:
            best = self._without(best, names[: len(names) // 2])
            best = self._without(best, names[len(names) // 2 :])
        return best


def _packages(needs: Iterable[Need]) -> Names:
    return Names(need.package for need in needs)
