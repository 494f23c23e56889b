"""Decides whether a new root of an environment takes the place of an older one."""

from __future__ import annotations

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.environment_files.matrices import implies, merge_specs
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace


def must_replace(workspace: Workspace, list_name: str, old: Spec, new: Spec) -> bool:
    """Whether two roots of one package, in ``specs`` or in a group, cannot both stay."""
    if not new.name or old.name != new.name or implies(old, new) or implies(new, old):
        return False
    from hpcpkg.environments.locking import workspace_for

    quiet = workspace.replace(reporter=Reporter())
    wanted = "" if list_name == "specs" else list_name
    groups = [group for group in quiet.require_environment().groups if group.name == wanted]
    if not groups:  # a definition, whose items need not become roots together
        return False
    scoped = workspace_for(quiet, groups[0])
    if scoped.config.concretizer.unify != "together":
        return False
    try:
        merge_specs(old, new)
    except HpcpkgError:
        return True
    # Only the recipes tell whether two compilers, providers or values exclude each other.
    return not _solves(scoped, [old, new]) and _solves(scoped, [new])


def _solves(workspace: Workspace, specs: list[Spec]) -> bool:
    from hpcpkg.concretize.problem import build_problem
    from hpcpkg.solver.engine import Deadline
    from hpcpkg.solver.hidden.choice import any_graph

    try:
        problem = build_problem(workspace, specs)._replace(deprecated=True)
        return any_graph(problem, Deadline(problem.time_limit)) is not None
    except HpcpkgError:
        return False
