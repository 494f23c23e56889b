"""Writes a definition and its build context: hpcpkg itself, recipes, sources and scripts."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.checksummed import set_aside_if_edited
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.listings import replacing_folder
from hpcpkg.base.locations import shipped
from hpcpkg.base.modes import copy_mode, max_copy_mode
from hpcpkg.base.secrets import credentials_in, has_credential
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.containers.definitions import CACHE, CONTEXT, HEADER, definition, file_name
from hpcpkg.containers.manifest import image_manifest, target_of
from hpcpkg.containers.pip_list import add_pip_files
from hpcpkg.containers.settings import Container, read_container
from hpcpkg.environment_files.environment import STATE_FOLDER
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.environments.locking import is_current, solve_environment
from hpcpkg.mirrors.create import mirror_graph
from hpcpkg.mirrors.wheels import add_hpcpkg
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.recipe.repository import Repository
from hpcpkg.store.needs import needed_hashes
from hpcpkg.workspace import Workspace

_MARKER = ".made-by-containerize"


class Image(NamedTuple):
    """The settings and the locked graph of an image to be built."""

    container: Container
    lockfile: Lockfile


def plan_image(workspace: Workspace, format: str = "") -> Image:
    """The image of the workspace's environment. Its lockfile is read, and never written."""
    environment = workspace.require_environment()
    lockfile = environment.lockfile if is_current(environment) else None
    lockfile = lockfile or solve_environment(workspace, SolveOptions(command=("add",))).lockfile
    if not lockfile.graph.roots:
        cause = f"the environment {environment.name} has no packages"
        raise HpcpkgError(cause, command=environment.command("add", "SPEC"))
    if names := [node.name for node in lockfile.graph.in_order() if node.dev_path]:
        raise HpcpkgError(
            f"an image is built from verified sources, and {', '.join(names)} is in develop mode",
            hint="take it out of `develop`, or give the pip list a wheel in place of the folder",
        )
    externals = {node.name for node in _needed_externals(lockfile.graph)}
    return Image(read_container(environment.manifest, format, externals), lockfile)


def write_definition(workspace: Workspace, image: Image, folder: Path) -> Path:
    """Write the definition in ``folder``. A file that hpcpkg did not write is never replaced."""
    path = folder / file_name(image.container)
    if path.exists() and path.stat().st_size and not path.read_bytes().startswith(HEADER.encode()):
        raise _in_the_way_error(path)
    text = definition(image.container)
    set_aside_if_edited(path, text, workspace.reporter.warn)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text, mode=_mode_for(workspace, path, has_credential(text)))
    return path


def write_context(workspace: Workspace, image: Image, folder: Path) -> None:
    """Create or replace the context in ``folder``. A failure leaves the old one as it was."""
    context = folder / CONTEXT
    if os.path.lexists(context) and not (context / _MARKER).exists():
        raise _in_the_way_error(context)
    container, graph, warn = image.container, image.lockfile.graph, workspace.reporter.warn
    with replacing_folder(context, warn) as partial:
        _add_scripts(container, partial)
        _add_environment(workspace, image, partial / "environment")
        for missing in mirror_graph(workspace, graph, partial / "mirror", private=True).unavailable:
            title = f"{missing.artifact.package}@{missing.artifact.version}"
            warn(f"a source of {title} is not available here, so the build must fetch it")
        add_pip_files(
            workspace, image.lockfile, container, partial / "mirror", partial / "environment"
        )
        platform = workspace.host.platform._replace(libc=container.glibc, target=target_of(graph))
        add_hpcpkg(workspace, partial / "mirror", platform, container.pythons)
    if not container.is_docker:
        (folder / CACHE).mkdir(exist_ok=True)
    if externals := _needed_externals(graph):
        names = ", ".join(f"{node.name}@{node.version}" for node in externals)
        warn(f"the image will use or build its own in place of this site's {names}")


def _needed_externals(graph: Graph) -> list[Node]:
    needed = needed_hashes(graph)
    return [node for node in graph.in_order() if node.external and node.hash in needed]


def _in_the_way_error(path: Path) -> HpcpkgError:
    return HpcpkgError(f"{path} is in the way", hint="move it, or choose another folder with -d")


def _add_scripts(container: Container, context: Path) -> None:
    scripts = shipped("share") / "containers"
    write_atomically(context / _MARKER, "")
    write_atomically(context / "build.sh", (scripts / "build.sh").read_bytes())
    for name in ("check.sh", "entrypoint.sh"):
        write_atomically(context / "image" / name, (scripts / name).read_bytes())
    if not container.is_docker:
        (context / "empty").mkdir()
        for name, text in container.sections.items():
            write_atomically(context / "image" / name, text.rstrip("\n") + "\n")


def _add_environment(workspace: Workspace, image: Image, folder: Path) -> None:
    import yaml

    used = {node.namespace for node in image.lockfile.graph.nodes.values()}
    ignore = shutil.ignore_patterns(".git", "__pycache__", STATE_FOLDER, CACHE, f"*{CONTEXT}*")
    repos: list[dict[str, Any]] = []
    is_after_shipped = False
    for repo in workspace.catalog.repositories:
        if not isinstance(repo, Repository):
            continue
        if repo.root.resolve() == shipped("repo").resolve():
            is_after_shipped = True
        elif repo.namespace in used:
            # Spack's recipes import one another by the names of their folders.
            copy = Path("repos", repo.namespace, *repo.root.relative_to("/").parts[-2:])
            target = folder / copy
            shutil.copytree(repo.root.resolve(), target, ignore=ignore, copy_function=_copy_file)
            target.chmod(repo.root.stat().st_mode & max_copy_mode(repo.root, target))
            repos.append({"path": str(copy).replace("$", "$$"), "last": is_after_shipped})
    manifest = image_manifest(workspace, image.lockfile, image.container, repos)
    path, text = folder / "hpcpkg.yaml", yaml.safe_dump(manifest, sort_keys=False)
    write_atomically(path, text, mode=_mode_for(workspace, path, bool(credentials_in(manifest))))


def _mode_for(workspace: Workspace, path: Path, is_secret: bool) -> int:
    """The mode of a file that is made from the manifest."""
    limits = (copy_mode(file, path) for file in workspace.require_environment().manifest.files)
    return 0o600 if is_secret else min(limits)


def _copy_file(origin: str, target: str) -> None:
    """Copy a repository's file. A link's copy is no more open than the folder of its target."""
    shutil.copy2(origin, target)
    if os.path.realpath(origin) != origin:
        os.chmod(target, copy_mode(Path(origin), Path(target)))
