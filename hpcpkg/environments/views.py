"""Reads an environment's views from its manifest, chooses their packages and updates them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.ownership import NotOwned
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.entry import Entry
from hpcpkg.config.packages import read_spec
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.environment_files.manifest import manifest_in
from hpcpkg.environments.own_code.wrappers import write_wrappers
from hpcpkg.environments.registry import is_registered, register
from hpcpkg.environments.trees.merging import LINK_TYPES, Member
from hpcpkg.environments.trees.publishing import (
    Contents,
    has_mixed_builds,
    is_current,
    publish,
    view_lock,
    view_owner,
)
from hpcpkg.environments.view_choice import compatible_members
from hpcpkg.environments.view_venv import former_root, venv_of, venv_series
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.spec import Spec
from hpcpkg.model.template import Template
from hpcpkg.workspace import Workspace

DEFAULT_VIEW = "default"

_LINKS: Mapping[str, tuple[str, ...]] = {"all": RUNTIME_TYPES, "run": ("run",), "roots": ()}


class View(NamedTuple):
    """One merged prefix."""

    root: Path
    select: tuple[Spec, ...] = ()
    exclude: tuple[Spec, ...] = ()
    groups: tuple[str, ...] = ()  # none: the roots of every group
    link: str = "all"
    link_type: str = "symlink"
    projections: tuple[tuple[Spec, Template], ...] = ()  # the first that matches is taken


def read_views(environment: Environment) -> dict[str, View]:
    """The views of the manifest, by name."""
    entry = environment.manifest.get("view")
    if isinstance(entry.value, dict):
        views = {name: _view(environment, each) for name, each in entry.mapping().items()}
        if len({view.root for view in views.values()}) < len(views):
            raise entry.error("two views have the same root")
        return views
    if entry.value is not None and not entry.is_flag:
        return {DEFAULT_VIEW: View(environment.context.path(entry))}
    is_wanted = entry.value is None or entry.flag()
    return {DEFAULT_VIEW: View(environment.state_folder / "view")} if is_wanted else {}


def check_views(workspace: Workspace) -> None:
    """Raise if a view's root is another environment's, or holds something else."""
    for view in read_views(workspace.require_environment()).values():
        _check_owner(workspace, view)


def check_usable(workspace: Workspace, view: View) -> None:
    """Raise if the commands of ``view`` would run, and its pip change, another environment."""
    environment = workspace.require_environment()
    if former := former_root(view.root):
        raise HpcpkgError(
            f"the view of the environment {environment.name} was copied or moved",
            details=[f"its commands still use {former}"],
            command=environment.command("install"),
        )
    if venv_series(view.root):
        with suppress(NotOwned):  # that matters only to an update
            _check_owner(workspace, view)


def _check_owner(workspace: Workspace, view: View) -> None:
    owner, folder = view_owner(view.root), workspace.require_environment().folder
    is_other = owner and owner.resolve() != folder.resolve()
    if owner and is_other and _still_uses(workspace, owner, view.root):
        raise HpcpkgError(
            f"{view.root} is the view of the environment {owner}",
            hint="give this view another root; if that environment is gone, run"
            f" `hpcpkg env forget {shlex.quote(str(owner))}`",
        )


def update_views(workspace: Workspace, *, force: bool = False, restore: bool = False) -> None:
    """Make every view show what is locked and installed. ``force`` remakes current ones too.

    ``restore`` also puts back the locked packages that pip has replaced or removed. The
    environment's modules follow.
    """
    environment, viewed = workspace.require_environment(), {}
    environment.reload()  # another command may have changed the lockfile since this one began
    graph = environment.graph
    check_views(workspace)
    for name, view in read_views(environment).items():
        with workspace.store.snapshot():
            contents, _ = contents_of(workspace, view)
            on_paths, _ = split_by_clashes(workspace, view)
        if force or restore or not is_current(view.root, contents) or has_mixed_builds(view.root):
            contents = _update(workspace, view, force, restore)
            on_paths, _ = split_by_clashes(workspace, view)
        write_wrappers(workspace, name, view.root, on_paths)
        viewed[str(view.root)] = sorted(member.receipt.node.hash for member in contents.members)
    locked = Graph.union([graph, environment.graph])
    from hpcpkg.modules.root_changes import updating_modules

    explicit = environment.explicit_roots
    with updating_modules(workspace, partial(prefixes_in_view, workspace)):
        for root in register(workspace.store, environment.folder, locked, viewed, explicit):
            workspace.reporter.note(
                f"the earlier view {root} keeps its packages until you delete it"
            )


def prefixes_in_view(workspace: Workspace, name: Entry) -> dict[str, Path]:
    """By hash, the folder in which the view ``name`` shows each package that hpcpkg built."""
    views = read_views(workspace.require_environment())
    if (view := views.get(name.text())) is None:
        hint = did_you_mean(name.text(), views)
        raise name.error(f"the environment has no view named {name.text()!r}", hint)
    members = (each for each in selection_of(workspace, view)[0] if not each.receipt.node.external)
    return {member.receipt.node.hash: view.root / member.folder for member in members}


def _update(workspace: Workspace, view: View, force: bool, restore: bool) -> Contents:
    environment, reporter = workspace.require_environment(), workspace.reporter
    with view_lock(view.root):
        environment.reload()
        check_views(workspace)
        contents, left_out = contents_of(workspace, view)
        with reporter.progress(f"updating the view {view.root}", 0):
            problems = publish(
                view.root, contents, environment.folder, reporter.warn, whole=force, restore=restore
            )
    reporter.note(f"updated the view {view.root}")
    for problem in (*left_out, *problems):
        reporter.warn(f"in the view {view.root}, {problem}")
    return contents


def _still_uses(workspace: Workspace, folder: Path, root: Path) -> bool:
    """Whether the environment that made a view may still use it."""
    if not manifest_in(folder):
        return is_registered(workspace.store, folder)
    try:
        views = read_views(Environment(folder, workspace.in_environment(folder))).values()
    except HpcpkgError:
        return True
    return any(view.root.resolve() == root.resolve() for view in views)


def contents_of(workspace: Workspace, view: View) -> tuple[Contents, list[str]]:
    """What the tree of ``view`` is to hold, and why other packages are left out."""
    with workspace.store.snapshot():
        shown, left_out = selection_of(workspace, view)
        roots = workspace.require_environment().graph.roots if shown else ()
        venv = venv_of(workspace.store, view.root, shown, roots, view.exclude)
    built = [member for member in shown if not member.receipt.node.external]
    return Contents(built, view.link_type, venv), left_out


def selection_of(workspace: Workspace, view: View) -> tuple[list[Member], list[str]]:
    """The installed packages of ``view`` with its externals, roots first, and what is left out."""
    lockfile: Lockfile | None = workspace.require_environment().lockfile
    if lockfile is None:
        return [], []
    chosen = tuple(root for root in lockfile.roots if not view.groups or root.group in view.groups)
    graph = lockfile._replace(roots=chosen).trimmed().graph  # with the pip list
    roots = [root for root in graph.root_nodes if workspace.store.receipt(root)]
    nodes = {node.hash: node for node in (*roots, *graph.closure(roots, _LINKS[view.link]))}
    selected = {
        receipt.node.hash: Member(receipt, _projection_folder(view, receipt.spec))
        for receipt in filter(None, map(workspace.store.receipt, nodes.values()))
        if not view.select or any(map(receipt.spec.satisfies, view.select))
        if not any(map(receipt.spec.satisfies, view.exclude))
    }
    return compatible_members(
        selected, graph._replace(roots=tuple(r.hash for r in roots)), _LINKS[view.link]
    )


def split_by_clashes(workspace: Workspace, view: View) -> tuple[list[Member], list[Member]]:
    """A view's members in two lists: those that can be on the paths, and those that clash."""
    members, _ = selection_of(workspace, view)
    if not view.projections:
        return members, []
    flat, _ = selection_of(workspace, view._replace(projections=()))
    agreeing = {member.receipt.node.hash for member in flat}
    on_paths = [member for member in members if member.receipt.node.hash in agreeing]
    return on_paths, [member for member in members if member.receipt.node.hash not in agreeing]


def _view(environment: Environment, entry: Entry) -> View:
    if isinstance(entry.value, str):
        return View(environment.context.path(entry))
    known = ["root", "select", "exclude", "group", "link", "link_type", "projections"]
    given = environment.context.fields(entry, known, ["link_dirs"])
    projections = given.get("projections", Entry()).mapping()
    return View(
        root=environment.context.path(entry.required("root")),
        select=tuple(map(read_spec, given.get("select", Entry()).items())),
        exclude=tuple(map(read_spec, given.get("exclude", Entry()).items())),
        groups=tuple(_group(environment, item) for item in given.get("group", Entry()).items()),
        link=given["link"].choice(_LINKS) if "link" in given else "all",
        link_type=given["link_type"].choice(LINK_TYPES) if "link_type" in given else "symlink",
        projections=tuple(
            (
                Spec() if key == "all" else read_spec(pattern._replace(value=key)),
                _projection(pattern),
            )
            for key, pattern in sorted(projections.items(), key=lambda item: item[0] == "all")
        ),
    )


def _projection(entry: Entry) -> Template:
    with entry.locating_errors():
        template = Template(entry.text())
    shape = template.substitute(lambda token: "x")
    if template.needs_prefix or re.search(r"[{}$]|^/|(^|/)\.\.(/|$)", shape):
        hint = "it is a relative path with {name}, {version}, {hash:7}, {^mpi.name} and the like"
        raise entry.error(f"{entry.text()!r} is not a projection", hint)
    return template


def _group(environment: Environment, entry: Entry) -> str:
    """The name of a group that the manifest has, whether or not its condition holds here."""
    items = (item.value for item in environment.manifest.items("specs"))
    names = [item["group"].text() for item in items if isinstance(item, dict) and "group" in item]
    if entry.text() not in names:
        raise entry.error(f"no group is named {entry.text()!r}", did_you_mean(entry.text(), names))
    return entry.text()


def _projection_folder(view: View, spec: Concrete) -> str:
    pattern = next((each for wanted, each in view.projections if spec.satisfies(wanted)), None)
    return pattern.expand_path(spec) if pattern else ""
