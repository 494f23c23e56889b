"""Creates, copies, removes and forgets environments."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.errors import Command, HpcpkgError, UsageError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.modes import copy_mode
from hpcpkg.base.records import read_bounded
from hpcpkg.config import load_config
from hpcpkg.config.context import escape_path
from hpcpkg.config.remotes import is_url
from hpcpkg.environment_files.environment import (
    STARTING_PINS,
    STATE_FOLDER,
    Environment,
    locate,
    named_folder,
    names_in,
)
from hpcpkg.environment_files.generated_manifest import manifest_for
from hpcpkg.environment_files.lockfile import (
    LOCKFILE,
    read_lockfile,
    write_lockfile,
)
from hpcpkg.environment_files.manifest import MANIFESTS, Manifest, manifest_in
from hpcpkg.environment_files.spack_lock import is_spack_lock, read_spack_lock
from hpcpkg.environments.changes.history import History
from hpcpkg.environments.copied_paths import copy_of_list, copy_of_lockfile
from hpcpkg.environments.editing import edit_manifest, write_develop_paths
from hpcpkg.environments.from_spack.copying import start_from
from hpcpkg.environments.git_ignore import remove_git_ignore
from hpcpkg.environments.own_code.kernels import remove_kernels
from hpcpkg.environments.own_code.wrappers import remove_wrappers
from hpcpkg.environments.registry import (
    TOKEN,
    forget,
    identity_of,
    register,
    renew_token,
    unregister,
)
from hpcpkg.environments.trees.merging import have_same_content
from hpcpkg.environments.trees.publishing import remove_view
from hpcpkg.environments.views import read_views
from hpcpkg.modules.removal import remove_trees_within
from hpcpkg.modules.root_changes import releasing_roots
from hpcpkg.remotes.copies import is_plain_folder
from hpcpkg.workspace import Workspace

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
    if (folder / TOKEN).exists():  # left by one whose files were moved away
        renew_token(folder)
    created = workspace.in_environment(folder)
    environment = Environment(folder, created)
    if view is not None:
        path = isinstance(view, str) and escape_path(os.path.abspath(os.path.expanduser(view)))
        edit_manifest(environment, lambda keys: keys.update(view=path or str(view).lower()))
    if environment.lockfile:
        register(created.store, folder, environment.graph)
    return environment


def copy_from(workspace: Workspace, origin: str, folder: Path, is_leaving: bool = False) -> None:
    """Fill ``folder`` from a lockfile, from a manifest alone, or from a whole environment.

    ``is_leaving`` says that the copy is for another machine.
    """
    path = Path(origin).expanduser()
    if path.suffix in (".lock", ".json", ".yaml") and not path.exists():
        raise HpcpkgError(f"there is no file {path}")
    is_lockfile = path.is_file() and path.suffix in (".lock", ".json")
    if is_lockfile and is_spack_lock(read_bounded(path)):
        text = manifest_for(read_spack_lock(path))
        start_from(path, folder)
        write_atomically(folder / MANIFESTS[0], text, mode=copy_mode(path, folder / MANIFESTS[0]))
        return
    if is_lockfile:
        context = Environment(folder, workspace).context
        lockfile = read_lockfile(path)
        if not is_leaving:
            lockfile = copy_of_lockfile(lockfile, path.resolve().parent, folder, context)
        _warn_of_relative(workspace, (pin.url for pin in lockfile.remotes if pin.name))
        mode = copy_mode(path, folder / LOCKFILE)
        write_lockfile(folder / LOCKFILE, lockfile, mode)
        write_atomically(folder / MANIFESTS[0], manifest_for(lockfile), mode=mode)
        return
    home = path.resolve().parent if path.is_file() else locate(workspace.root, origin)
    source = Environment(home, workspace, path.resolve() if path.is_file() else None)
    lockfile_to_copy = None if path.is_file() else source.lockfile
    *included, manifest = source.manifest.files
    pip = copy_of_list(source, folder, is_leaving)
    included = [file for file in included if not workspace.remotes.storage.holds(file)]
    needed = [*included, *_own_repos(workspace, source.manifest), *pip.files]
    _copy_relative(workspace, needed, home, folder)
    if lockfile_to_copy:
        mode = copy_mode(source.lockfile_path, folder / LOCKFILE)
        write_lockfile(folder / LOCKFILE, pip.lockfile(lockfile_to_copy), mode)
    elif not path.is_file() and source.spack_lock_path:
        start_from(source.spack_lock_path, folder)
    copy = folder / MANIFESTS[0]
    write_atomically(copy, manifest.read_bytes(), mode=copy_mode(manifest, copy))
    pip.edit(copy)
    if trees := [each for each in source.manifest.develop.values() if each.path.is_dir()]:
        write_develop_paths(folder / MANIFESTS[0], trees)


def remove(workspace: Workspace, name: str) -> None:
    """Delete hpcpkg's files of a named environment. All else stays, and its packages until gc."""
    folder, warn = removable(workspace, name), workspace.reporter.warn
    real = folder.resolve()
    if ownership.remove_if(folder, Path.is_symlink):  # the link's target stays
        return
    environment, identity = Environment(real, workspace), identity_of(real)
    remove_kernels(real, workspace.environ)
    remove_wrappers(environment)
    remove_git_ignore(real)
    remove_trees_within(workspace, real)
    roots = [environment.state_folder / "view"]
    with suppress(HpcpkgError):  # a faulty manifest is a reason to delete it
        roots += [view.root for view in read_views(environment).values()]
    for root in (root for root in roots if root.is_relative_to(real)):
        remove_view(root, warn)
        for parent in (each for each in root.parents if real in each.parents):
            ownership.remove_if_empty(parent)
    if (manifest := environment.manifest_path).name != MANIFESTS[0]:  # it was written for Spack
        ownership.move(manifest, ownership.backup_name(manifest))
    with suppress(ownership.NotOwned):
        ownership.remove_claimed(History(real).folder)
    locks = (f".{manifest.name}.lock", f"{STATE_FOLDER}/.solve.lock")
    own = {MANIFESTS[0], LOCKFILE, STATE_FOLDER, STARTING_PINS, TOKEN, *locks}
    if left := ownership.remove_owned(real, lambda name, entry: name in own):
        warn(ownership.kept_message(left, real))
    ownership.remove_if_empty(real)
    with releasing_roots(workspace):
        unregister(workspace.store, real, identity)


def forget_environment(workspace: Workspace, place: str) -> Path:
    """Drop the store's record of the environment that was at ``place``, and return that folder."""
    given = Path(os.path.abspath(os.path.expanduser(place)))
    for folder in (given, given.resolve(), (named_folder(workspace.root) / place).resolve()):
        with releasing_roots(workspace):
            was_known = forget(workspace.store, folder)
        if was_known:
            if not manifest_in(folder):
                remove_kernels(folder, workspace.environ)
            return folder
    raise HpcpkgError(
        f"the store {workspace.store.root} knows no environment in {given}",
        hint="`hpcpkg gc --dry-run` lists those that are gone",
    )


def removable(workspace: Workspace, name: str) -> Path:
    """The folder of the named environment ``name``, if it may be deleted."""
    found = locate(workspace.root, name)
    if name not in names_in(workspace.root):
        raise HpcpkgError(f"{found} is a folder of yours", hint="delete it, or its two files")
    if workspace.environment and workspace.environment.folder == found:
        raise HpcpkgError(f"the environment {name} is active", command=Command("env", "deactivate"))
    return named_folder(workspace.root) / name


def _own_repos(workspace: Workspace, manifest: Manifest) -> list[Path]:
    environ = manifest.context.environ  # in which $env is the manifest's folder
    config = load_config(
        workspace.root,
        (),
        environ,
        reporter=workspace.reporter,
        environment=manifest.layers,
        platform=manifest.context.platform,
    )
    own = [each for each in config.repo_decls if Path(each.origin.file) in manifest.files]
    _warn_of_relative(workspace, (each.git.label for each in own if each.git))
    return [e.folder for e in own if e.folder and (not e.git or is_plain_folder(e.folder))]


def _warn_of_relative(workspace: Workspace, repositories: Iterable[str]) -> None:
    """Warn of each git repository whose address, as written, depends on the manifest's place."""
    for text in repositories:
        if not is_url(text) and re.match(r"[^/~$]|\$\{?env\b", text):
            workspace.reporter.warn(f"the git repository {text} is not copied: correct its path")


def _copy_relative(workspace: Workspace, paths: Iterable[Path], home: Path, folder: Path) -> None:
    """Copy the files and folders ``paths`` from ``home``. Nothing in ``folder`` is overwritten."""
    copies: dict[Path, Path] = {}
    for path in paths:
        if home not in path.parents:
            workspace.reporter.warn(f"{path} is outside {home}, and is not copied with it")
        else:
            copies.update({file: folder / file.relative_to(home) for file in _files_in(path)})
    taken = {file: copy for file, copy in copies.items() if os.path.lexists(copy)}
    if clashes := [copy for file, copy in taken.items() if not have_same_content(file, copy)]:
        raise HpcpkgError(
            f"{folder} has files of its own where those of {home} would go",
            details=map(str, clashes),
            hint="move them away, or choose another folder",
        )
    for file, copy in copies.items():
        if file not in taken:
            write_atomically(copy, file.read_bytes(), mode=copy_mode(file, copy))


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for parent, folders, files in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
        yield from (Path(parent, name) for name in files if name != ".git")
