"""Creates, copies and removes the folders of environments."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.files import remove_tree, write_atomically
from hpcpkg.config.context import literal
from hpcpkg.ops.environments.editing import edit_manifest
from hpcpkg.ops.environments.environment import Environment, locate, named_folder, names_in
from hpcpkg.ops.environments.lockfile import LOCKFILE, Lockfile, read_lockfile, write_lockfile
from hpcpkg.ops.environments.manifest import MANIFESTS, manifest_in
from hpcpkg.ops.environments.registry import forget, register
from hpcpkg.ops.workspace import Workspace

_EMPTY = """\
# The packages of this environment. `hpcpkg install` pins them in hpcpkg.lock.
hpcpkg:
  specs: []
"""


def folder_for(workspace: Workspace, place: str, *, is_folder: bool = False) -> Path:
    """The folder of a new environment that is given by name or, with a slash, by its path."""
    if is_folder or "/" in place or place in (".", ".."):
        return Path(place).expanduser().resolve()
    if not re.fullmatch(r"\w[\w.-]*", place):
        hint = "a name has letters, digits, '.', '-' and '_'"
        raise UsageError(f"{place!r} cannot name an environment", hint=hint)
    return (named_folder(workspace.root) / place).resolve()


def create(
    workspace: Workspace, folder: Path, origin: str = "", view: str | bool | None = None
) -> Environment:
    """Make an environment: an empty one, or a copy of a manifest, lockfile or environment."""
    if taken := manifest_in(folder):
        raise HpcpkgError(f"there is an environment in {folder} already", details=[str(taken)])
    lockfile = folder / LOCKFILE
    if origin and lockfile.exists() and lockfile != Path(origin).resolve():
        raise HpcpkgError(f"{lockfile} is in the way", hint="start from it, or move it away")
    if origin:
        copy_from(workspace, origin, folder)
    else:
        write_atomically(folder / MANIFESTS[0], _EMPTY)
    created = workspace.in_environment(folder)
    environment = Environment(folder, created)
    if view is not None:
        path = isinstance(view, str) and literal(os.path.abspath(os.path.expanduser(view)))
        edit_manifest(environment, lambda keys: keys.update(view=path or str(view).lower()))
    if environment.lockfile:
        register(created.store, folder, environment.graph.nodes)
    return environment


def copy_from(workspace: Workspace, origin: str, folder: Path) -> None:
    """Fill ``folder`` from a lockfile, from a manifest alone, or from a whole environment."""
    path = Path(origin).expanduser()
    if path.is_file() and path.suffix in (".lock", ".json"):
        lockfile = read_lockfile(path)
        write_lockfile(folder / LOCKFILE, lockfile)
        write_atomically(folder / MANIFESTS[0], _manifest_for(lockfile))
        return
    home = path.resolve().parent if path.is_file() else locate(workspace.root, origin)
    source = Environment(home, workspace, path.resolve() if path.is_file() else None)
    lockfile_to_copy = None if path.is_file() else source.lockfile
    *included, manifest = source.manifest.files
    repos = workspace.with_layers(source.manifest.layers).config.repo_entries
    own_repos = [repo.path for repo in repos if Path(repo.origin.file) in source.manifest.files]
    _copy_along(workspace, [*included, *own_repos], home, folder)
    if lockfile_to_copy:
        write_lockfile(folder / LOCKFILE, lockfile_to_copy)
    write_atomically(folder / MANIFESTS[0], manifest.read_bytes())


def remove(workspace: Workspace, name: str) -> None:
    """Delete a named environment. Its packages stay until gc."""
    folder = removable(workspace, name)
    forget(workspace.store, folder.resolve())
    remove_tree(folder)


def removable(workspace: Workspace, name: str) -> Path:
    """The folder of the named environment ``name``, if nothing stands against deleting it."""
    found = locate(workspace.root, name)
    if name not in names_in(workspace.root):
        raise HpcpkgError(f"{found} is a folder of yours", hint="delete it, or its two files")
    if workspace.environment and workspace.environment.folder == found:
        raise HpcpkgError(f"the environment {name} is active", command="hpcpkg env deactivate")
    develop = Environment(found, workspace).manifest.develop
    trees = [each.path for each in develop.values() if found in (each.path, *each.path.parents)]
    if trees := [tree for tree in trees if tree.exists()]:
        cause = f"the environment {name} holds working trees"
        raise HpcpkgError(cause, details=map(str, trees), hint="move them out, or delete them")
    return named_folder(workspace.root) / name


def _copy_along(workspace: Workspace, paths: Iterable[Path], home: Path, folder: Path) -> None:
    for path in paths:
        if home not in path.parents:
            workspace.reporter.warn(f"{path} is outside {home}, and is not copied with it")
        elif path.is_dir():
            litter = shutil.ignore_patterns(".git", "__pycache__")
            shutil.copytree(
                path, folder / path.relative_to(home), ignore=litter, dirs_exist_ok=True
            )
        else:
            write_atomically(folder / path.relative_to(home), path.read_bytes())


def _manifest_for(lockfile: Lockfile) -> str:
    """A manifest that asks for just what ``lockfile`` answers."""
    lines = ["hpcpkg:", "  specs:" if lockfile.roots else "  specs: []"]
    is_unified = True
    for group in dict.fromkeys(root.group for root in lockfile.roots):
        roots = [root for root in lockfile.roots if root.group == group]
        lines += [f"  - group: {json.dumps(group)}", "    specs:"] if group else []
        lines += [f"  {'  ' * bool(group)}- {json.dumps(str(root.spec))}" for root in roots]
        graph = lockfile.below(roots)
        linked = graph.closure(graph.root_nodes, ("link", "run"))
        is_unified &= len({node.name for node in linked}) == len(linked)
    lines += [] if is_unified else ["  concretizer:", "    unify: false"]
    trees = {node.name: node.dev_path for node in lockfile.graph.in_order() if node.dev_path}
    lines += ["  develop:"] if trees else []
    lines += [f"    {name}: {{path: {json.dumps(literal(path))}}}" for name, path in trees.items()]
    return "".join(f"{line}\n" for line in lines)
