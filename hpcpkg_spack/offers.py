"""Describes the libraries, headers and commands of a Spack package to recipes of any format."""

from __future__ import annotations

from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from hpcpkg.formats import LANGUAGES
from hpcpkg.package import EnvChanges, Offer
from hpcpkg_spack.api.builder import builder_of
from hpcpkg_spack.api.environment import EnvironmentModifications
from hpcpkg_spack.api.finding import FileList
from hpcpkg_spack.api.packages import PackageBase
from hpcpkg_spack.api.spec import MPI_COMMANDS

_INTERPRETERS = {"python": "python", "python-venv": "python", "perl": "perl"}


def recipe_offer(package: PackageBase, usual: Offer) -> Offer:
    """Add what the recipe reports to ``usual``. Its errors surface only if a dependent asks."""
    libraries, headers = _file_list(package, "libs"), _file_list(package, "headers")
    return Offer(
        libraries=usual.libraries if libraries is None else tuple(libraries),
        library_dirs=_with_folders_of(usual.library_dirs, libraries),
        include_dirs=_with_folders_of(usual.include_dirs, headers),
        commands={**_commands(package), **usual.commands},
        environment=tuple(_dependent_environment(package).ops),
    )


def _file_list(package: PackageBase, attribute: str) -> FileList | None:
    with suppress(Exception):
        files = getattr(package, attribute)
        return files if isinstance(files, FileList) else None
    return None


def _with_folders_of(folders: tuple[str, ...], files: FileList | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*map(str, files.directories if files else ()), *folders]))


def _commands(package: PackageBase) -> dict[str, str]:
    spec, commands = package.spec, {}
    for language in set(LANGUAGES).intersection(spec.node.provides):
        commands[language] = getattr(package, "cc" if language == "c" else language, None)
    with suppress(Exception):
        if "mpi" in spec.node.provides:
            module: Any = SimpleNamespace()
            package.setup_dependent_package(module, spec)
        if spec.name in _INTERPRETERS:
            commands[_INTERPRETERS[spec.name]] = spec.command.path
    commands.update({name: vars(spec).get(name) for name in MPI_COMMANDS})
    return {role: str(path) for role, path in sorted(commands.items()) if path}


def _dependent_environment(package: PackageBase) -> EnvChanges:
    """What ``setup_dependent_build_environment`` sets before it first uses the dependent's spec."""
    changes = EnvironmentModifications()
    with suppress(Exception):
        builder_of(package).setup_dependent_build_environment(changes, None)
    return changes.as_env_changes()
