"""Creates, copies and removes the folders of environments."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.files import remove_tree, write_atomically
from hpcpkg.config import load_config
from hpcpkg.config.context import literal
from hpcpkg.ops.environments.editing import edit_manifest, point_at_trees
from hpcpkg.ops.environments.environment import Environment, locate, named_folder, names_in
from hpcpkg.ops.environments.lockfile import LOCKFILE, Lockfile, read_lockfile, write_lockfile
from hpcpkg.ops.environments.manifest import MANIFESTS, Manifest, manifest_in
from hpcpkg.ops.environments.registry import forget, register
from hpcpkg.ops.environments.views import read_views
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
    if path.suffix in (".lock", ".json", ".yaml") and not path.exists():
        raise HpcpkgError(f"there is no file {path}")
    if path.is_file() and path.suffix in (".lock", ".json"):
        lockfile = read_lockfile(path)
        write_lockfile(folder / LOCKFILE, lockfile)
        write_atomically(folder / MANIFESTS[0], _manifest_for(lockfile))
        return
    home = path.resolve().parent if path.is_file() else locate(workspace.root, origin)
    source = Environment(home, workspace, path.resolve() if path.is_file() else None)
    lockfile_to_copy = None if path.is_file() else source.lockfile
    *included, manifest = source.manifest.files
    _copy_along(workspace, [*included, *_own_repos(workspace, source.manifest)], home, folder)
    if lockfile_to_copy:
        write_lockfile(folder / LOCKFILE, lockfile_to_copy)
    write_atomically(folder / MANIFESTS[0], manifest.read_bytes())
    if trees := [each for each in source.manifest.develop.values() if each.path.is_dir()]:
        point_at_trees(folder / MANIFESTS[0], trees)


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
    if trees := _users_folders(workspace, Environment(found, workspace)):
        cause = f"the environment {name} holds working trees, or other folders of yours"
        raise HpcpkgError(cause, details=map(str, trees), hint="move them out, or delete them")
    return named_folder(workspace.root) / name


def _users_folders(workspace: Workspace, environment: Environment) -> list[Path]:
    """The folders in an environment that may hold work, such as a tree that left develop mode."""
    home, own, trees = environment.folder, [], []
    with suppress(HpcpkgError):  # a faulty manifest is a reason to delete it
        manifest = environment.manifest
        trees = [each.path for each in manifest.develop.values() if each.path.is_relative_to(home)]
        own += [*manifest.files, *_own_repos(workspace, manifest)]
        own += [view.root for view in read_views(environment).values()]
    folders = (path for path in home.glob("[!.]*") if path.is_dir() and not path.is_symlink())
    others = [path for path in folders if not any(each.is_relative_to(path) for each in own)]
    return sorted({*others, *filter(Path.exists, trees)})


def _own_repos(workspace: Workspace, manifest: Manifest) -> list[Path]:
    environ = manifest.context.environ  # in which $env is the manifest's folder
    config = load_config(
        workspace.root, (), environ, reporter=workspace.reporter, environment=manifest.layers
    )
    repos = config.repo_entries
    return [repo.path for repo in repos if Path(repo.origin.file) in manifest.files]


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
