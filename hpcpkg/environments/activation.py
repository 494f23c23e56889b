"""Activates and deactivates an environment in a shell, as an entry in its journal of loads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import WRAPPERS_DIR
from hpcpkg.base.report import Reporter
from hpcpkg.environment_files.env_vars import expand_env_vars
from hpcpkg.environment_files.manifest import manifest_in
from hpcpkg.environments.last_installed import as_last_installed
from hpcpkg.environments.own_code.wrappers import wrapper_ops
from hpcpkg.environments.registry import ensure_registered
from hpcpkg.environments.trees.merging import Member
from hpcpkg.environments.view_venv import with_venv
from hpcpkg.environments.views import DEFAULT_VIEW, View, check_usable, read_views, split_by_clashes
from hpcpkg.model.envops import EnvOp, apply_ops, with_default_manpath
from hpcpkg.model.receipt import Receipt
from hpcpkg.shell import journal
from hpcpkg.shell.clashes import check_no_clash
from hpcpkg.shell.loading import loaded, runtime_ops
from hpcpkg.workspace import ENVIRONMENT_VARIABLE, Workspace

# The entry's hash in the journal. No package's hash is this short.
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
    with workspace.store.snapshot():
        result = journal.with_loaded(environ, [_activation(workspace, environ, view_name)])
    _check_beside_loaded(workspace, result)
    ensure_registered(workspace)
    return result


def is_active(workspace: Workspace, environ: Mapping[str, str]) -> bool:
    """Whether the workspace's environment is the one that was activated in ``environ``."""
    environment, ops = workspace.environment, activation_ops(environ)
    return bool(environment and ops and ops[0].value == str(environment.folder))


def refresh(workspace: Workspace, environ: Mapping[str, str]) -> dict[str, str]:
    """``environ`` with its activation up to date. What was loaded or edited since stays on top."""
    if not is_active(workspace, environ):
        return dict(environ)
    name = active_view(read_views(workspace.require_environment()), environ)
    if not name and any(WRAPPERS_DIR in Path(op.value).parts for op in activation_ops(environ)):
        name = DEFAULT_VIEW  # the view has moved
    result = journal.with_replaced(environ, _activation(workspace, environ, name))
    _check_beside_loaded(workspace, result)
    return result


def note_outdated_shell(workspace: Workspace) -> None:
    """Say so if the shell that ran hpcpkg lacks variables, and no shell function will set them."""
    shell = workspace.environ
    if shell.get("HPCPKG_SHELL") == "refresh" or not is_active(workspace, shell):
        return
    with suppress(HpcpkgError):  # it is for the next activation to report
        fresh = refresh(workspace.replace(reporter=Reporter()), shell)
        changed = {name for name, _ in fresh.items() ^ shell.items()} - {journal.VARIABLE}
        if changed:
            workspace.reporter.note(f"activate again to update {', '.join(sorted(changed))}")


def _activation(
    workspace: Workspace, environ: Mapping[str, str], view_name: str | None
) -> journal.Load:
    environment = workspace.require_environment()
    views = read_views(environment)
    if view_name not in (*views, DEFAULT_VIEW, None):
        raise HpcpkgError(
            f"the environment {environment.name} has no view named {view_name}",
            hint=f"its views are: {', '.join(views)}" if views else "",
        )
    # Without an earlier activation, or `FLAGS: -g $FLAGS` would grow each time.
    shell = journal.without_loaded(environ, [ACTIVATION])
    ops = [EnvOp("set", ENVIRONMENT_VARIABLE, str(environment.folder))]
    if view_name and view_name in views:
        view = views[view_name]
        check_usable(workspace, view)
        if (earlier := as_last_installed(workspace, view)) is not workspace:
            warn_of_pending_install(workspace)
            workspace = earlier
        members, clashing = split_by_clashes(workspace, view)
        if labels := ", ".join(member.receipt.node.label for member in clashing):
            workspace.reporter.warn(f"not on this shell's paths, where they would clash: {labels}")
        ops += _view_ops(workspace, view, members)
        ops += wrapper_ops(workspace, view_name, view.root, members, shell)
    ops += expand_env_vars(environment.manifest.env_vars, apply_ops(shell, ops))
    return journal.Load("environment", "active", ACTIVATION, tuple(with_default_manpath(ops)))


def warn_of_pending_install(workspace: Workspace) -> None:
    """Say that the environment is used as it was, since its lockfile is not installed."""
    name = workspace.require_environment().name
    workspace.reporter.warn(
        f"the new lockfile of {name} is not installed yet, so its last install is used"
    )


def _check_beside_loaded(workspace: Workspace, environ: Mapping[str, str]) -> None:
    if receipts := workspace.store.receipts_of(loaded(environ)):
        check_beside_view(workspace, receipts, environ)


def activation_ops(environ: Mapping[str, str]) -> list[EnvOp]:
    """The changes that the activation in ``environ`` made; none if there is no activation."""
    return [op for load in journal.loaded(environ) if load.hash == ACTIVATION for op in load.ops]


def active_view(views: Mapping[str, View], environ: Mapping[str, str]) -> str | None:
    """The name of the one of ``views`` that is on the paths of ``environ``, if any is."""
    ops = activation_ops(environ)
    return next((name for name, view in views.items() if _is_on_paths(view, ops)), None)


def _is_on_paths(view: View, ops: Sequence[EnvOp]) -> bool:
    return EnvOp("prepend_path", "CMAKE_PREFIX_PATH", str(view.root)) in ops


def check_beside_view(
    workspace: Workspace, receipts: Sequence[Receipt], environ: Mapping[str, str]
) -> None:
    """Raise an error unless ``receipts`` agree with the roots of the view that ``environ`` has."""
    ops = activation_ops(environ)
    if not ops or not manifest_in(Path(ops[0].value)):
        return
    try:
        roots = list(_roots_on_paths(workspace.in_environment(ops[0].value), ops))
    except HpcpkgError as error:
        if workspace.environment and workspace.environment.folder == Path(ops[0].value):
            raise
        workspace.reporter.warn(f"clashes with the active environment go unchecked: {error.cause}")
        return
    for root, receipt in product(roots, receipts):
        check_no_clash([root, receipt])


def _roots_on_paths(active: Workspace, ops: Sequence[EnvOp]) -> Iterator[Receipt]:
    environment = active.require_environment()
    for view in read_views(environment).values() if environment.lockfile else ():
        if _is_on_paths(view, ops):
            used = as_last_installed(active, view)
            roots = used.require_environment().graph.roots
            shown = (member.receipt for member in split_by_clashes(used, view)[0])
            yield from (each for each in shown if each.node.hash in roots)


def deactivate(environ: Mapping[str, str]) -> dict[str, str]:
    """``environ`` as it would be had no environment been activated."""
    is_recorded = any(load.hash == ACTIVATION for load in journal.loaded(environ))
    if not is_recorded and not environ.get(ENVIRONMENT_VARIABLE):
        raise HpcpkgError("no environment is active")
    result = journal.without_loaded(environ, [ACTIVATION])
    result.pop(ENVIRONMENT_VARIABLE, None)
    return result


def _view_ops(workspace: Workspace, view: View, members: Sequence[Member]) -> list[EnvOp]:
    """What loading the view's packages would do, with search paths that point into the view."""
    built = [member for member in members if not member.receipt.node.external]
    for member in built:
        workspace.store.check_in_place(member.receipt)
    places = {member.receipt.prefix: view.root / member.folder for member in built}
    shown = [member.receipt for member in reversed(members)]
    ops = [_redirect_to_view(op, places) for op in runtime_ops(workspace.store, shown)]
    ops = with_venv(view.root, ops)
    ops += [EnvOp("prepend_path", name, str(view.root / part)) for name, part in _VIEW_PATHS]
    return list(dict.fromkeys(reversed(ops)))[::-1]


def _redirect_to_view(op: EnvOp, places: Mapping[Path, Path]) -> EnvOp:
    path = Path(op.value)
    prefix = next((each for each in (path, *path.parents) if each in places), None)
    if prefix is None or not op.action.endswith("_path"):
        return op
    return op._replace(value=str(places[prefix] / path.relative_to(prefix)))
