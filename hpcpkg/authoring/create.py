"""Runs `create`, which writes a first recipe from the URL of an archive."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcpkg.authoring.dependency_guesses import guess_dependencies
from hpcpkg.authoring.downloading import download
from hpcpkg.authoring.source_tree import SourceTree
from hpcpkg.authoring.template import recipe_text
from hpcpkg.authoring.urls import guess_from, package_name
from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.locations import shipped
from hpcpkg.base.modes import copy_mode
from hpcpkg.base.secrets import redact
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.fetch.unpacking import unpack
from hpcpkg.model.source import Fetched, Source
from hpcpkg.model.version import Version
from hpcpkg.ops.repos import add_repo, open_repository
from hpcpkg.recipe.formats import NATIVE
from hpcpkg.recipe.sources import upstream_source
from hpcpkg.workspace import Workspace


class CreateOptions(NamedTuple):
    """The user's overrides for what would be detected."""

    name: str = ""
    version: str = ""
    template: str = ""  # the build system
    repo: str = ""  # a namespace or a folder
    force: bool = False  # replace a recipe that exists


class Created(NamedTuple):
    """A new recipe."""

    name: str
    version: Version
    system: str
    file: Path


def create_recipe(workspace: Workspace, url: str, options: CreateOptions) -> Created:
    """Download ``url``, or read the file of that name, and write a recipe for it."""
    if options.name and not re.fullmatch(r"[A-Za-z0-9][\w-]*", options.name, re.ASCII):
        raise UsageError(f"{options.name!r} is not a valid package name: use letters, digits and -")
    root = _repository_folder(workspace, options.repo)
    session = Retriever(workspace.sources).session
    fetched = download(workspace, session, _source_at(url))
    source = fetched.source._replace(location=redact(fetched.source.location))
    with session.scratch() as scratch:
        unpack(Fetched(source._replace(expand=True), fetched.path), scratch / "tree")
        (scratch / "tree").mkdir(exist_ok=True)
        tree = SourceTree(scratch / "tree", options.template)
        name, version = _identify(source, tree, options)
        needs = [n for n in guess_dependencies(tree, workspace.catalog) if n.name != name]
        text = recipe_text(name, version, source, tree, needs)
        others = tree.other_systems

    file, reporter = root / "packages" / name / "package.py", workspace.reporter
    hides = name in workspace.catalog and not file.exists()
    _write(workspace, file, text, options.force)
    _register(workspace, root)
    if source != fetched.source:
        reporter.warn("the recipe's URL leaves out your credentials: put them in ~/.netrc")
    if hides:
        reporter.warn(f"another repository has {name} too; the first in `hpcpkg repo list` wins")
    if missing := [need.name for need in needs if need.is_required and not need.has_recipe]:
        reporter.warn(f"no repository has a recipe for: {', '.join(missing)}")
    if others and not options.template:
        reporter.note(f"the source also has files for {' and '.join(others)}: see --template")
    return Created(name, version, tree.system, file)


def _source_at(url: str) -> Source:
    if "://" not in url:
        url = Path(os.path.abspath(os.path.expanduser(url))).as_uri()
    if url.rstrip("/").endswith(".git"):
        hint = "give the URL of a release's archive"
        raise UsageError(f"{redact(url)} is a git repository", hint=hint)
    source = upstream_source({"url": url})
    return source._replace(expand=not source.filename.endswith(".whl"))


def _identify(source: Source, tree: SourceTree, options: CreateOptions) -> tuple[str, Version]:
    url_name, url_version = guess_from(source.location)
    declared_name, declared_version = tree.name_and_version
    # A URL without a version, such as latest.tgz, is unlikely to hold the name either.
    names = (url_name, package_name(declared_name))
    name = next(filter(None, names if url_version else reversed(names)), "")
    if name and tree.system == "python" and not name.startswith("py-"):
        name = f"py-{name}"
    found = {
        "name": options.name.lower() or name,
        "version": options.version or url_version or declared_version,
    }
    for what, value in found.items():
        if not value:
            raise HpcpkgError(
                f"neither the URL nor the build files of {source.filename} give its {what}",
                hint=f"state it with --{what}",
            )
    return found["name"], Version(found["version"])


def _repository_folder(workspace: Workspace, wanted: str) -> Path:
    """The repository that ``wanted`` names; by default the user's first, or a new one."""
    repositories = [open_repository(workspace, path) for path in workspace.config.repos]
    if wanted:
        named = (each.root for each in repositories if each.namespace == wanted)
        folder = next(named, Path(os.path.abspath(os.path.expanduser(wanted))))
        with suppress(HpcpkgError):
            repositories = [open_repository(workspace, folder)]
            folder = repositories[0].root
        if any(each.root == folder and each.format.name != NATIVE for each in repositories):
            raise HpcpkgError(f"{folder} holds recipes of another format", hint="leave out --repo")
        workspace.remotes.storage.check_editable(folder / "packages")
        return folder
    for each in repositories:
        is_shipped = each.root.resolve() == shipped("repo").resolve()
        is_users = not (is_shipped or workspace.remotes.storage.holds(each.root))
        if each.format.name == NATIVE and is_users and os.access(each.root, os.W_OK):
            return each.root
    return workspace.root / "repo"


def _write(workspace: Workspace, file: Path, text: str, force: bool) -> None:
    if file.exists() and (old := file.read_bytes()) != text.encode():
        if not force:
            raise HpcpkgError(
                f"there is a recipe at {file} already",
                hint="`hpcpkg checksum` adds versions to it; --name or --force writes another",
            )
        copies = (file.with_name(f"{file.name}.old{n or ''}") for n in range(1_000_000))
        kept = next(copy for copy in copies if not copy.exists())
        write_atomically(kept, old, mode=copy_mode(file, kept))
        workspace.reporter.note(f"the old recipe is now {kept}")
    write_atomically(file, text)


def _register(workspace: Workspace, root: Path) -> None:
    if not (root / "repo.yaml").exists():
        taken = {repository.namespace for repository in workspace.catalog.repositories}
        names = (f"local{number or ''}" for number in range(len(taken) + 1))
        namespace = next(name for name in names if name not in taken)
        write_atomically(root / "repo.yaml", f"repo:\n  namespace: {namespace}\n")
    if all(path.resolve() != root.resolve() for path in workspace.config.repos):
        namespace = add_repo(workspace, root).namespace
        workspace.reporter.note(f"added the repository {namespace}, at {root}")
