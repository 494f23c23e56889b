"""What a package built from a Spack recipe offers to recipes of any format."""

from __future__ import annotations

from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from hpcpkg.model.envops import EnvOp
from hpcpkg.model.receipt import Offer
from hpcpkg.model.spec import LANGUAGES
from hpcpkg_spack.api.environment import EnvironmentModifications
from hpcpkg_spack.api.finding import FileList
from hpcpkg_spack.api.packages import PackageBase
from hpcpkg_spack.api.spec import MPI_COMMANDS

_INTERPRETERS = {"python": "python", "python-venv": "python", "perl": "perl"}


def completed_offer(package: PackageBase, usual: Offer) -> Offer:
    """``usual``, with the recipe's own answers. A recipe that cannot give one is not at fault
    until a dependent asks."""
    libraries, headers = _answer(package, "libs"), _answer(package, "headers")
    return Offer(
        libraries=usual.libraries if libraries is None else tuple(libraries),
        library_dirs=_joined(usual.library_dirs, libraries),
        include_dirs=_joined(usual.include_dirs, headers),
        commands={**_commands(package), **usual.commands},
        environment=_for_any_dependent(package),
    )


def _answer(package: PackageBase, attribute: str) -> FileList | None:
    with suppress(Exception):
        answer = getattr(package, attribute)
        return answer if isinstance(answer, FileList) else None
    return None


def _joined(folders: tuple[str, ...], files: FileList | None) -> tuple[str, ...]:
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


def _for_any_dependent(package: PackageBase) -> tuple[EnvOp, ...]:
    """What the hook for dependents sets before it first looks at the dependent."""
    changes = EnvironmentModifications()
    with suppress(Exception):
        package.builder.setup_dependent_build_environment(changes, None)
    return tuple(changes.ops())
