"""Decides whether a spec can be a root of an environment, and whether it replaces an older one."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.model.merging import implies, merge_specs
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.solver.problem import Problem


def check_exists(workspace: Workspace, list_name: str, spec: Spec) -> None:
    """Raise if ``spec`` names a version, variant, value or dependency that nothing has."""
    if spec == Spec(spec.name):
        return
    from hpcpkg.solver.hidden.choice import check_request_revealing
    from hpcpkg.solver.request_checks import check_targets

    scoped = _scoped(workspace, list_name) or workspace.replace(reporter=Reporter())
    problem = _problem(scoped, [_for_any_machine(spec)])
    for wanted in (each for part in spec.walk() for each in part.machine):
        check_targets(problem.targets, wanted)
    check_request_revealing(problem)


def must_replace(workspace: Workspace, list_name: str, old: Spec, new: Spec) -> bool:
    """Whether two roots of one package, in ``specs`` or in a group, cannot both stay."""
    if not new.name or old.name != new.name:
        return False
    is_other_source = _has_ref_for_release(old, new) or _has_ref_for_release(new, old)
    if not is_other_source and (implies(old, new) or implies(new, old)):
        return False
    scoped = _scoped(workspace, list_name)
    # The items of a definition need not become roots together.
    if scoped is None or scoped.config.concretizer.unify != "together":
        return False
    try:
        merge_specs(old, new)
    except HpcpkgError:
        return True
    # Only the recipes tell whether two compilers, providers or values exclude each other.
    return is_other_source or (not _solves(scoped, [old, new]) and _solves(scoped, [new]))


def check_successor(workspace: Workspace, list_name: str, old: Spec, new: Spec) -> None:
    """Raise if ``new`` has no solution, and would take the place of a root that has one."""
    scoped = _scoped(workspace, list_name)
    if scoped and not _solves(scoped, [new]) and _solves(scoped, [old]):
        raise HpcpkgError(
            f"{new} cannot be solved, so it does not replace {old}",
            hint="`spec` says why; to have it all the same, `remove` the other first",
            command=workspace.require_environment().command("spec", specs=[str(new)]),
        )


def _has_ref_for_release(first: Spec, second: Spec) -> bool:
    """Whether ``first`` takes a package from git of which ``second`` names one release."""
    from_git = {part.name for part in first.walk() if part.has_git}
    same = (part for part in second.walk() if part.name in from_git and not part.has_git)
    return any(not part.versions.is_any and ":" not in str(part.versions) for part in same)


def _for_any_machine(spec: Spec) -> Spec:
    """``spec`` without its targets and the like: the manifest may be for another machine."""
    edges = tuple(edge._replace(spec=_for_any_machine(edge.spec)) for edge in spec.edges)
    return spec._replace(machine=(), edges=edges)


def _scoped(workspace: Workspace, list_name: str) -> Workspace | None:
    """A quiet workspace in which the list is solved; None for a definition."""
    from hpcpkg.environments.group_solving import workspace_for

    quiet = workspace.replace(reporter=Reporter())
    wanted = "" if list_name == "specs" else list_name
    groups = [group for group in quiet.require_environment().groups if group.name == wanted]
    return workspace_for(quiet, groups[0]) if groups else None


def _problem(workspace: Workspace, specs: list[Spec]) -> Problem:
    """The problem of ``specs``, which may name what only the lockfile has."""
    from hpcpkg.concretize.options import SolveOptions
    from hpcpkg.concretize.problem import build_problem

    environment, options = workspace.require_environment(), SolveOptions(deprecated=True)
    with suppress(FormatError):
        if environment.lockfile:
            options = options._replace(pinned=environment.graph)
    trees = environment.manifest.working_trees
    return build_problem(workspace, specs, options._replace(develop=trees))


def _solves(workspace: Workspace, specs: list[Spec]) -> bool:
    from hpcpkg.solver.engine import Deadline
    from hpcpkg.solver.hidden.choice import any_graph

    try:
        problem = _problem(workspace, specs)
        return any_graph(problem, Deadline(problem.time_limit)) is not None
    except HpcpkgError:
        return False
