"""Turns specs into a graph, with a workspace's recipes, configuration and store."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from hpcpkg.concretize.answers import Answers
from hpcpkg.concretize.faulty_versions import warn_of_faulty_versions
from hpcpkg.concretize.git_refs import solve_with_commits
from hpcpkg.concretize.options import DEFAULT_OPTIONS, SolveOptions, Solver
from hpcpkg.concretize.problem import build_problem, shared_work
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.catalog import Catalog, UnknownPackage
from hpcpkg.solver.config_checks import check_required_targets, check_supported, config_typos
from hpcpkg.solver.errors import SolveError, SolveTimeout, Unsatisfiable
from hpcpkg.solver.problem import Problem, Solution
from hpcpkg.workspace import Workspace


def concretize(
    workspace: Workspace, specs: Sequence[Spec | str], options: SolveOptions = DEFAULT_OPTIONS
) -> Graph:
    """The best graph for ``specs``, solved together, with its roots in their order.

    A failure is a ``SolveError`` that says why.
    """
    return find_solution(workspace, specs, options).graph


def solve_request(
    workspace: Workspace, specs: Sequence[Spec], solver: Solver, options: SolveOptions
) -> Graph:
    """Solve a command line's specs as ``concretizer:unify`` says. The roots keep their order."""
    unify = workspace.config.concretizer.unify
    if unify == "together" or len(specs) == 1:
        return solver(workspace, specs, options)
    from hpcpkg.concretize.batches import BatchSolver
    from hpcpkg.concretize.failures import combined_error

    batcher = BatchSolver(workspace, solver, options._replace(other_roots=tuple(specs)))
    batches = batcher.apart(specs) if unify == "apart" else batcher.when_possible(specs)
    if batcher.failures:
        raise combined_error(workspace, batcher.failures)
    roots = {spec: root for some, graph in batches for spec, root in zip(some, graph.roots)}
    whole = Graph.union(graph for _, graph in batches)
    return whole._replace(roots=tuple(roots[spec] for spec in specs))


def installed_or_solved(
    workspace: Workspace, specs: Sequence[Spec], options: SolveOptions
) -> Graph:
    """The installed graphs if every spec has a hash, and otherwise the result of a solve."""
    if all(spec.hash for spec in specs):
        return Graph.union(workspace.store.one_matching(spec).graph for spec in specs)
    return solve_request(workspace, specs, concretize, options)


def find_solution(
    workspace: Workspace, specs: Sequence[Spec | str], options: SolveOptions = DEFAULT_OPTIONS
) -> Solution:
    """Solve as ``concretize`` does, and also return the cost and which nodes are new."""
    # Solve first with the index as it is, and again if recipes turn out to have changed.
    workspace.catalog.begin_quick_checks()
    try:
        solution = _solve_with_commits(workspace, specs, options)
        if not workspace.catalog.end_quick_checks(thorough=False):
            return solution
    except (SolveError, UnknownPackage) as error:
        if isinstance(error, SolveTimeout) or not workspace.catalog.end_quick_checks(thorough=True):
            raise
    return _solve_with_commits(workspace, specs, options)


def _solve_with_commits(
    workspace: Workspace, specs: Sequence[Spec | str], options: SolveOptions
) -> Solution:
    shared = shared_work(workspace, options)
    problem = build_problem(workspace, specs, options._replace(shared=shared))
    solve = partial(_solve_and_check, workspace, shared.answers)
    return solve_with_commits(workspace, problem, options, solve)


def _solve_and_check(workspace: Workspace, answers: Answers, problem: Problem) -> Solution:
    """Solve, and warn of faulty versions and of entries in packages.yaml that have no effect."""

    def warn_of_typos(names: Iterable[str]) -> None:
        for message in config_typos(problem, set(names)):
            workspace.reporter.warn(message)

    check_required_targets(problem)
    try:
        solution, revealed, reasons = answers.to(problem)
    except Unsatisfiable:
        warn_of_typos(spec.name for root in problem.specs for spec in root.walk())
        raise
    problem = problem._replace(catalog=problem.catalog.revealing(revealed))
    check_supported(problem, solution.graph)
    if reasons:
        workspace.reporter.note_once(_describe_revealed(problem.catalog, reasons))
    warn_of_typos(node.name for node in solution.graph.nodes.values())
    warn_of_faulty_versions(workspace, solution.graph)
    return solution


def _describe_revealed(catalog: Catalog, reasons: Mapping[str, str]) -> str:
    listed = (f"{catalog.hidden[name].namespace}.{name} ({why})" for name, why in reasons.items())
    return f"in place of shipped recipes, using {', '.join(listed)}"
