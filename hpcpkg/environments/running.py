"""Computes the variables with which a command runs in an environment that need not be active."""

from __future__ import annotations

from collections.abc import Mapping

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.environments.activation import (
    activate,
    active_view,
    is_active,
    refresh,
    warn_of_pending_install,
)
from hpcpkg.environments.last_installed import as_last_installed
from hpcpkg.environments.views import DEFAULT_VIEW, read_views
from hpcpkg.model.receipt import Receipt
from hpcpkg.shell.loading import cpu_mismatch, load_receipts
from hpcpkg.workspace import Workspace

_SHOWN_NAMES = 5


def run_environ(
    workspace: Workspace, environ: Mapping[str, str], view_name: str | None = None
) -> dict[str, str]:
    """``environ`` as after activation. The environment must be installed, for this node's CPU.

    The view is by default the active one, or else the default one. Without either, the roots are
    loaded from the store.
    """
    environment = workspace.require_environment()
    views = read_views(environment)
    name = view_name or active_view(views, environ) or DEFAULT_VIEW
    used = as_last_installed(workspace, views.get(name))
    roots = installed_roots(used)
    if roots and name in views and not views[name].root.is_dir():
        raise HpcpkgError(
            f"the view of the environment {environment.name} has not been made",
            command=environment.command("install"),
        )
    if problem := cpu_mismatch(roots, workspace.cache_dir):
        raise HpcpkgError(problem, hint="run it on a node of that kind, or install it for this one")
    if name == active_view(views, environ) and is_active(workspace, environ):
        return refresh(workspace, environ)
    if name == DEFAULT_VIEW and name not in views:
        if used is not workspace:
            warn_of_pending_install(workspace)
        environ = load_receipts(workspace.store, roots[::-1], environ)
    return activate(workspace, environ, name)


def installed_roots(workspace: Workspace) -> list[Receipt]:
    """The receipts of the environment's roots. It is an error if one is not installed."""
    environment = workspace.require_environment()
    install = environment.command("install")
    if environment.lockfile is None:
        if any(map(environment.manifest.items, ("specs", "pip"))):
            cause = f"the environment {environment.name} is not installed: it has no lockfile yet"
            raise HpcpkgError(cause, command=install)
        return []
    found = [(root, workspace.store.receipt(root)) for root in environment.graph.root_nodes]
    if missing := [root.label for root, receipt in found if receipt is None]:
        details = [f"missing: {label}" for label in missing[:_SHOWN_NAMES]]
        if missing[_SHOWN_NAMES:]:
            details.append(f"and {len(missing) - _SHOWN_NAMES} more")
        cause = f"the environment {environment.name} is locked, but not installed"
        raise HpcpkgError(cause, details=details, command=install)
    return [receipt for _, receipt in found if receipt]
