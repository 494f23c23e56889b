"""Activates an environment in a shell, as one more load in its journal, and takes it out again."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.envops import EnvOp
from hpcpkg.modules import journal
from hpcpkg.modules.values import keeping_default_manpath
from hpcpkg.ops.environments.environment import required
from hpcpkg.ops.environments.views import DEFAULT_VIEW, View, members_of, read_views, receipts_for
from hpcpkg.ops.loading import runtime_ops
from hpcpkg.ops.workspace import ENVIRONMENT_VARIABLE, Workspace

# What stands for a hash in the journal. No package's can be this short.
ACTIVATION = "env"

# Put on the paths whether they exist or not, so that what is installed later is found.
_VIEW_PATHS = (
    ("PATH", "bin"),
    ("MANPATH", "share/man"),
    ("PKG_CONFIG_PATH", "lib/pkgconfig"),
    ("CMAKE_PREFIX_PATH", ""),
)


def activate(
    workspace: Workspace, environ: Mapping[str, str], view_name: str | None = DEFAULT_VIEW
) -> dict[str, str]:
    """``environ`` with the workspace's environment in place of any other, and one of its views."""
    environment = required(workspace)
    views = read_views(environment)
    if view_name not in (*views, DEFAULT_VIEW, None):
        raise HpcpkgError(
            f"the environment {environment.name} has no view named {view_name}",
            hint=f"its views are: {', '.join(views)}" if views else "",
        )
    ops = [EnvOp("set", ENVIRONMENT_VARIABLE, str(environment.folder))]
    ops += _view_ops(workspace, views[view_name]) if view_name and view_name in views else []
    ops = keeping_default_manpath([*ops, *environment.manifest.env_vars])
    load = journal.Load("environment", "active", ACTIVATION, tuple(ops))
    return journal.with_loaded(environ, [load])


def deactivate(environ: Mapping[str, str]) -> dict[str, str]:
    """``environ`` as it would be had no environment been activated."""
    is_recorded = any(load.hash == ACTIVATION for load in journal.loaded(environ))
    if not is_recorded and not environ.get(ENVIRONMENT_VARIABLE):
        raise HpcpkgError("no environment is active")
    result = journal.without_loaded(environ, [ACTIVATION])
    result.pop(ENVIRONMENT_VARIABLE, None)
    return result


def _view_ops(workspace: Workspace, view: View) -> list[EnvOp]:
    """What loading the view's packages would do, with their search paths led through the view."""
    members, _ = members_of(workspace, view)
    for member in members:
        workspace.store.check_in_place(member.receipt)
    places = {member.receipt.prefix: view.root / member.folder for member in members}
    shown = (r for r in receipts_for(workspace, view) if r.node.external or r.prefix in places)
    ops = [_through_view(op, places) for op in runtime_ops(workspace.store, list(shown)[::-1])]
    ops += [EnvOp("prepend_path", name, str(view.root / part)) for name, part in _VIEW_PATHS]
    return list(dict.fromkeys(reversed(ops)))[::-1]


def _through_view(op: EnvOp, places: Mapping[Path, Path]) -> EnvOp:
    path = Path(op.value)
    prefix = next((each for each in (path, *path.parents) if each in places), None)
    if prefix is None or not op.action.endswith("_path"):
        return op
    return op._replace(value=str(places[prefix] / path.relative_to(prefix)))
