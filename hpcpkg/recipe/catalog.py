"""The recipes of a workspace, looked up in its repositories in order of precedence."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.recipe.info import RecipeInfo

if TYPE_CHECKING:
    from hpcpkg.recipe.package import Package
    from hpcpkg.recipe.repository import Repository


class UnknownPackage(HpcpkgError):
    """No repository has a recipe of that name."""


class Catalog:
    """Looks recipes up by name. The first repository that has the name is used."""

    def __init__(self, repositories: Sequence[Repository]) -> None:
        self.repositories = tuple(repositories)

    def __contains__(self, name: str) -> bool:
        return any(name in repository for repository in self.repositories)

    def names(self) -> list[str]:
        """Every package's name, sorted."""
        return sorted({name for repository in self.repositories for name in repository.names()})

    def info(self, name: str, namespace: str = "") -> RecipeInfo:
        """The directives of the recipe for ``name``."""
        return self._repository_of(name, namespace).info(name)

    def load(self, name: str, namespace: str = "") -> Package:
        """Import the recipe for ``name``."""
        return self._repository_of(name, namespace).load(name)

    @cached_property
    def providers(self) -> Mapping[str, tuple[str, ...]]:
        """For each virtual, the packages that may provide it, sorted."""
        found: dict[str, set[str]] = {}
        for repository in self.repositories:
            for virtual, names in repository.providers().items():
                winners = (name for name in names if self._repository_of(name) is repository)
                found.setdefault(virtual, set()).update(winners)
        return {virtual: tuple(sorted(names)) for virtual, names in found.items() if names}

    def is_virtual(self, name: str) -> bool:
        """Whether packages provide ``name``, and no recipe of that name declares versions."""
        return name in self.providers and not (name in self and self.info(name).versions)

    def detectable(self) -> dict[str, Collection[str]]:
        """The tags of each package whose recipe can recognise an install."""
        return {
            name: tags
            for repository in self.repositories
            for name, tags in sorted(repository.detectable().items())
            if self._repository_of(name) is repository
        }

    def begin_quick_checks(self) -> None:
        """Let large repositories check only the recipes in use, until ``end_quick_checks``.

        Checking every file would make each solve slower with each unrelated recipe.
        """
        for repository in self.repositories:
            repository.begin_quick_checks()

    def end_quick_checks(self, thorough: bool) -> bool:
        """Return whether ``providers`` has changed. ``thorough`` checks every file."""
        changed = [repository.end_quick_checks(thorough) for repository in self.repositories]
        if any(changed):
            vars(self).pop("providers", None)
        return any(changed)

    def _repository_of(self, name: str, namespace: str = "") -> Repository:
        for repository in self.repositories:
            if namespace in ("", repository.namespace) and name in repository:
                return repository
        if namespace:
            raise UnknownPackage(
                f"no repository named {namespace} has a package named {name}",
                command=Command("repo", "list"),
            )
        raise UnknownPackage(
            f"there is no package named {name}",
            hint=did_you_mean(name, [*self.names(), *self.providers])
            or "`hpcpkg list` shows the known packages",
        )
