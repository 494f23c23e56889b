"""Carries an environment's pip list into an image, whose Python may be another."""

from __future__ import annotations

import shutil
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.containers.settings import Container
from hpcpkg.environment_files.lockfile import Lockfile
from hpcpkg.environments.pip_pins import locked_distributions
from hpcpkg.fetch.layout import stored_path
from hpcpkg.mirrors.create import mirror_graph
from hpcpkg.model.graph import Graph
from hpcpkg.model.pip import Distribution
from hpcpkg.pip.list_resolver import ListResolver
from hpcpkg.pip.python import python_for
from hpcpkg.pip.resolver import Request
from hpcpkg.workspace import Workspace

_FILES = "pip-files"  # beside the image's manifest


def image_pip_list(lockfile: Lockfile) -> list[str]:
    """A pip list that asks for just the locked releases."""
    options = ("--index-url http", "--extra-index-url http", "--find-links http", "--no-binary ")
    kept = [line for line in lockfile.pip.requirements if line.startswith(options)]
    return [*kept, *map(_pin, locked_distributions(lockfile).values())]


def _pin(locked: Distribution) -> str:
    if locked.url:
        place = f"./{_FILES}/{locked.file}" if locked.file else f"git+{locked.url}@{locked.digest}"
        inside = f"#subdirectory={locked.subdirectory}" if locked.subdirectory else ""
        if locked.file and inside:
            return f"{locked.project} @ {locked.url}{inside}"
        return place if locked.file else f"{locked.project} @ {place}{inside}"
    fits_any_python = not locked.is_wheel or locked.file.endswith("-none-any.whl")
    checksum = f" --hash=sha256:{locked.digest}" if fits_any_python else ""
    return f"{locked.project}=={locked.version}{checksum}"


def add_pip_files(
    workspace: Workspace, lockfile: Lockfile, container: Container, mirror: Path, environment: Path
) -> None:
    """Add what the image needs beside the locked files, which ``mirror`` has already."""
    locked = locked_distributions(lockfile).values()
    for each in (each for each in locked if each.url and each.file):
        if (file := mirror / stored_path(each.sources[0])).exists():
            (environment / _FILES).mkdir(exist_ok=True)
            shutil.copy2(file, environment / _FILES / each.file)
    compiled = [e for e in locked if e.is_wheel and not e.url and "-none-any." not in e.file]
    pip_list = workspace.require_environment().pip_list
    if not (compiled and pip_list):
        return
    graph = lockfile.below(lockfile.roots)
    python = python_for(lockfile.graph, lambda requests: graph)
    listed = ListResolver(workspace, pip_list, graph, python)
    glibc = int(container.glibc.split(".")[1]) if container.glibc else listed.target.glibc
    request = Request([f"{each.project}=={each.version}" for each in locked if not each.url])
    for version in container.pythons if listed.interpreter.external else [listed.target.python]:
        listed.target = listed.target._replace(python=version, glibc=glibc)
        try:
            found = listed.run(lambda resolver: resolver.resolve(request)).distributions
        except HpcpkgError as error:
            problem = f"the pip list has no answer for the image's Python {version}"
            workspace.reporter.warn(f"{problem}: {(error.details or [error.cause])[-1]}")
            continue
        nodes = [each.node(python.root_nodes[0].platform, []) for each in found]
        wheels = Graph(tuple(node.hash for node in nodes), {node.hash: node for node in nodes})
        mirror_graph(workspace, wheels, mirror, listed.retriever, private=True)
