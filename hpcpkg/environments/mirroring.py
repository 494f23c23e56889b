"""Copies a locked environment into a mirror, so that the mirror is all another machine needs."""

from __future__ import annotations

from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.listings import replacing_folder
from hpcpkg.base.locations import shipped
from hpcpkg.config.changes import inside_manifest, written_key
from hpcpkg.config.edit import Document, edit_file
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.generated_manifest import repos_section
from hpcpkg.environments.editing import edit_manifest
from hpcpkg.environments.lifecycle import copy_from
from hpcpkg.model.graph import Graph
from hpcpkg.model.pip import is_pip
from hpcpkg.recipe.repository import Repository
from hpcpkg.workspace import Workspace

_MARK = ".made-by-mirror-create"


def add_environment(workspace: Workspace, origin: Path, graph: Graph, mirror: Path) -> Path:
    """Copy the environment or lockfile ``origin``, of ``graph``, and return the copy's folder."""
    folder = mirror.resolve() / "environment"
    if folder in (origin.resolve(), *origin.resolve().parents):
        return folder
    if folder.exists() and not (folder / _MARK).exists():
        raise HpcpkgError(f"{folder} is in the way", hint="move it, or choose another folder")
    with replacing_folder(folder, workspace.reporter.warn) as new:
        copy_from(workspace, str(origin), new, is_leaving=True)
        if origin.is_dir():
            _keep_unify(workspace.in_environment(origin), Environment(new, workspace))
            _keep_git_repos(workspace, Environment(new, workspace))
        write_atomically(new / _MARK, "")
    _warn_of_uncopied_inputs(workspace, graph, origin, folder)
    return folder


def _keep_unify(original: Workspace, copy: Environment) -> None:
    """Write this site's ``unify`` setting into the copy, whose lockfile depends on it."""
    unify = original.config.concretizer.unify
    stated = original.require_environment().manifest.get("concretizer").mapping()
    if unify != "together" and "unify" not in stated:
        value = "false" if unify == "apart" else unify

        def change(keys: Document) -> None:
            keys["concretizer"] = {**(keys.get("concretizer") or {}), "unify": value}

        edit_manifest(copy, change)


def _keep_git_repos(workspace: Workspace, copy: Environment) -> None:
    """List in the copy the pinned repositories that only this site's settings name."""
    files = workspace.require_environment().manifest.files
    decls = workspace.config.repo_decls
    keys = {d.git.key for d in decls if d.git and not all(Path(f) in files for f in d.files)}
    items = repos_section([pin for pin in copy.remote_pins() if pin.key in keys])

    def change(document: Document) -> None:
        key = written_key(document, "repos")
        listed = document.get(key) or []
        if isinstance(listed, dict):
            listed.update({item.pop("name", item["git"]): item for item in items})
        else:
            document[key] = [*items, *([listed] if isinstance(listed, str) else listed)]

    if items:
        edit_file(copy.manifest_path, inside_manifest(change), lambda document: None)


def _warn_of_uncopied_inputs(workspace: Workspace, graph: Graph, origin: Path, copy: Path) -> None:
    built = [node for node in graph.in_order() if not node.external]
    home, needs = origin if origin.is_dir() else origin.resolve().parent, []
    for node in (node for node in built if node.dev_path):
        if is_pip(node) and (tree := Path(node.dev_path)).is_relative_to(home):
            needs.append(f"your project {tree}: copy it to {copy / tree.relative_to(home)}")
        else:
            needs.append(f"the working tree {node.dev_path}")
    pinned = {entry.path for entry in workspace.config.repo_entries if entry.commit}
    for repo in workspace.catalog.repositories:
        if isinstance(repo, Repository) and any(node.namespace == repo.namespace for node in built):
            is_included = repo.path in (shipped("repo"), *pinned) or origin in repo.path.parents
            needs += [] if is_included else [f"the recipes in {repo.path}"]
    for need in needs:
        workspace.reporter.warn(f"the other machine also needs {need}")
