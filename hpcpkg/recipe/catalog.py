"""All the recipes that a workspace knows, over repositories in order of precedence."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.recipe.info import RecipeInfo

if TYPE_CHECKING:
    from hpcpkg.recipe.package import Package


class UnknownPackage(HpcpkgError):
    """No repository has a recipe of that name."""


class BrokenRecipe(HpcpkgError):
    """A recipe that cannot be read. It disables only itself."""


class RecipeSource(Protocol):
    """What a catalog needs of a repository."""

    @property
    def namespace(self) -> str:
        """The repository's name."""

    def __contains__(self, name: str) -> bool:
        """Whether there is a recipe for ``name``."""

    def names(self) -> Collection[str]:
        """Every package's name."""

    def info(self, name: str) -> RecipeInfo:
        """A recipe's directives, from the index if it is fresh. Raises ``BrokenRecipe``."""

    def providers(self) -> Mapping[str, Collection[str]]:
        """For each virtual, the packages that may provide it."""

    def detectable(self) -> Mapping[str, Collection[str]]:
        """The tags of each package whose recipe can recognise an install."""

    def load(self, name: str) -> Package:
        """Import a recipe, to build with it."""

    def skim(self) -> None:
        """Until ``settle``, look for changes only in the recipes that are asked for."""

    def settle(self, thorough: bool) -> bool:
        """Whether what was said of providers has turned out wrong."""


class Catalog:
    """Looks recipes up by name. The first repository that has a name wins it."""

    def __init__(self, repositories: Sequence[RecipeSource]) -> None:
        self.repositories = tuple(repositories)

    def __contains__(self, name: str) -> bool:
        return any(name in repository for repository in self.repositories)

    def names(self) -> list[str]:
        """Every package's name, sorted."""
        return sorted({name for repository in self.repositories for name in repository.names()})

    def info(self, name: str, namespace: str = "") -> RecipeInfo:
        """The directives of the recipe for ``name``."""
        return self._holder(name, namespace).info(name)

    def load(self, name: str, namespace: str = "") -> Package:
        """The recipe for ``name``, imported."""
        return self._holder(name, namespace).load(name)

    @cached_property
    def providers(self) -> Mapping[str, tuple[str, ...]]:
        """For each virtual, the packages that may provide it, sorted."""
        found: dict[str, set[str]] = {}
        for repository in self.repositories:
            for virtual, names in repository.providers().items():
                winners = (name for name in names if self._holder(name) is repository)
                found.setdefault(virtual, set()).update(winners)
        return {virtual: tuple(sorted(names)) for virtual, names in found.items() if names}

    def is_virtual(self, name: str) -> bool:
        """Whether ``name`` is an interface that packages provide, and no package with versions."""
        return name in self.providers and not (name in self and self.info(name).versions)

    def detectable(self) -> dict[str, Collection[str]]:
        """The tags of each package whose recipe can recognise an install."""
        return {
            name: tags
            for repository in self.repositories
            for name, tags in sorted(repository.detectable().items())
            if self._holder(name) is repository
        }

    def skim(self) -> None:
        """Until ``settle``, let a large repository look for changes only in the recipes in use.

        Looking at every file would make each solve slower with each unrelated recipe.
        """
        for repository in self.repositories:
            repository.skim()

    def settle(self, thorough: bool) -> bool:
        """Whether ``providers`` has changed since ``skim``. ``thorough`` looks at every file."""
        changed = [repository.settle(thorough) for repository in self.repositories]
        if any(changed):
            vars(self).pop("providers", None)
        return any(changed)

    def _holder(self, name: str, namespace: str = "") -> RecipeSource:
        for repository in self.repositories:
            if namespace in ("", repository.namespace) and name in repository:
                return repository
        if namespace:
            raise UnknownPackage(
                f"no repository named {namespace} has a package named {name}",
                command="hpcpkg repo list",
            )
        raise UnknownPackage(
            f"there is no package named {name}",
            hint=did_you_mean(name, [*self.names(), *self.providers])
            or "`hpcpkg list` shows the known packages",
        )
