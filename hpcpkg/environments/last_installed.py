"""Finds what an environment last installed, while its lockfile is ahead of that.

A solve writes the lockfile hours before its builds end. Meanwhile the view stays as it was, and
shells, kernels and queued jobs have to go on using it.
"""

from __future__ import annotations

from hpcpkg.base.errors import FormatError
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.environments.trees.publishing import is_current
from hpcpkg.environments.views import View, contents_of
from hpcpkg.workspace import Workspace


def as_last_installed(workspace: Workspace, view: View | None) -> Workspace:
    """A workspace with the lockfile that ``view`` shows, if the present one is not installed.

    Otherwise, or if there is no such lockfile, it is ``workspace`` itself.
    """
    environment = workspace.require_environment()
    if environment.lockfile is None or _is_installed(workspace, environment.lockfile):
        return workspace
    from hpcpkg.environments.changes.history import History

    history = History(environment.folder)
    try:
        lockfile = history.read(history.position().number).parsed()
    except (OSError, FormatError):
        return workspace
    if not _is_installed(workspace, lockfile):
        return workspace
    earlier = workspace.replace()
    vars(earlier.require_environment()).update(manifest=environment.manifest, lockfile=lockfile)
    is_shown = view is None or is_current(view.root, contents_of(earlier, view)[0])
    return earlier if is_shown else workspace


def _is_installed(workspace: Workspace, lockfile: Lockfile) -> bool:
    return all(map(workspace.store.receipt, lockfile.graph.root_nodes))
