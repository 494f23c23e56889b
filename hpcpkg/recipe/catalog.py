"""The recipes of a workspace, looked up in its repositories in order of precedence."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

from hpcpkg.base.disk_cache import digest_of
from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.model.pip import names_pip_package
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.info import RecipeInfo

if TYPE_CHECKING:
    from hpcpkg.model.graph import Graph
    from hpcpkg.recipe.package import Package
    from hpcpkg.recipe.repository import Repository

SHIPPED = "hpcpkg"  # the namespace of the recipes that come with hpcpkg


class UnknownPackage(HpcpkgError):
    """No repository has a recipe of that name."""


class Catalog:
    """Looks recipes up by name. The first repository that has the name is used.

    For the names in ``revealed``, a shipped recipe gives way to the next one.
    """

    def __init__(self, repositories: Sequence[Repository], revealed: Iterable[str] = ()) -> None:
        self.repositories = tuple(repositories)
        self.revealed = frozenset(revealed)
        self._watcher: Callable[[str, str], None] | None = None

    def __contains__(self, name: str) -> bool:
        return any(name in repository for repository in self.repositories)

    def names(self) -> list[str]:
        """Every package's name, sorted."""
        return sorted({name for repository in self.repositories for name in repository.names()})

    def info(self, name: str, namespace: str = "") -> RecipeInfo:
        """The directives of the recipe for ``name``."""
        if names_pip_package(name, namespace):
            return RecipeInfo(name, namespace)
        repository = self._repository_of(name, namespace)
        if self._watcher:
            self._watcher(name, repository.namespace)
        info = repository.info(name)
        if repository is self.hidden.get(name):
            return _with_shipped_advice(info, self.info(name, SHIPPED))
        return info

    def file_of(self, name: str, namespace: str = "") -> str:
        """The path of the recipe for ``name``, which is not read and so may be broken."""
        return self._repository_of(name, namespace).files()[name]

    def fingerprint(self, name: str, namespace: str = "") -> str:
        """Short text that changes whenever ``info(name, namespace)`` could, or starts to fail.

        It covers every file that the recipe is read from, and which repositories have the name.
        A recipe that is in the index is neither imported nor decoded.
        """
        state: list[object] = [name, namespace]
        state += (each.namespace for each in self.repositories if name in each)
        if not names_pip_package(name, namespace) and (owner := self._find(name, namespace)):
            state += (owner.namespace, owner.state(name))
            if owner is self.hidden.get(name):
                state.append(self.fingerprint(name, SHIPPED))
        return digest_of(state, 20)

    @property
    def names_checksum(self) -> list[tuple[str, int]]:
        """For each repository, its namespace and a number that changes with its list of names."""
        return [(each.namespace, each.names_checksum) for each in self.repositories]

    def watched(self, watcher: Callable[[str, str], None]) -> Catalog:
        """This catalog, calling ``watcher`` with the name and namespace of each recipe it reads."""
        other = copy(self)
        other._watcher = watcher
        return other

    def load(self, name: str, namespace: str = "") -> Package:
        """Import the recipe for ``name``."""
        if names_pip_package(name, namespace):
            from hpcpkg.recipe.systems.pip_package import PipPackage

            return PipPackage()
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

    @cached_property
    def hidden(self) -> Mapping[str, Repository]:
        """For each shipped recipe that comes first and hides another, the other's repository."""
        namespaces = [repository.namespace for repository in self.repositories]
        if SHIPPED not in namespaces[:-1]:
            return {}
        place = namespaces.index(SHIPPED)
        return {
            name: later
            for later in reversed(self.repositories[place + 1 :])
            for name in self.repositories[place].names()
            if name in later and not any(name in each for each in self.repositories[:place])
        }

    @cached_property
    def hidden_providers(self) -> Mapping[str, tuple[str, ...]]:
        """For each virtual, the packages that may provide it only by their hidden recipes."""
        found: dict[str, list[str]] = {}
        for repository in dict.fromkeys(self.hidden.values()):
            for virtual, names in repository.providers().items():
                for name in set(names).difference(self.providers.get(virtual, ())):
                    if self.hidden.get(name) is repository:
                        found.setdefault(virtual, []).append(name)
        return {virtual: tuple(sorted(names)) for virtual, names in found.items()}

    @property
    def all_providers(self) -> Mapping[str, tuple[str, ...]]:
        """``providers``, together with ``hidden_providers``."""
        found = dict(self.providers)
        for virtual, names in self.hidden_providers.items():
            found[virtual] = tuple(sorted([*found.get(virtual, ()), *names]))
        return found

    def recipes(self, name: str) -> list[RecipeInfo]:
        """The recipes that a solve may use for ``name``: the first, and one that it hides."""
        found = [self.info(name)]
        if name in self.hidden:
            other = SHIPPED if name in self.revealed else self.hidden[name].namespace
            with suppress(BrokenRecipe):
                found.append(self.info(name, other))
        return found

    def revealing(self, names: Iterable[str]) -> Catalog:
        """This catalog, with the hidden recipes of ``names`` in place of the shipped ones."""
        revealed = self.revealed.union(name for name in names if name in self.hidden)
        if revealed == self.revealed:
            return self
        other = type(self)(self.repositories, revealed)
        vars(other).update(hidden=self.hidden, _watcher=self._watcher)
        return other

    def as_in(self, graph: Graph) -> Catalog:
        """This catalog, with the hidden recipes that nodes of ``graph`` were made from."""
        return self.revealing(
            node.name
            for node in graph.nodes.values()
            if node.name in self.hidden and node.namespace == self.hidden[node.name].namespace
        )

    @property
    def compilers(self) -> set[str]:
        """The packages that may provide a language."""
        return {name for language in LANGUAGES for name in self.providers.get(language, ())}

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

    @contextmanager
    def quick_checks(self) -> Iterator[None]:
        """``begin_quick_checks``, for work that is not repeated if ``providers`` changes."""
        self.begin_quick_checks()
        try:
            yield
        finally:
            self.end_quick_checks(thorough=False)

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
            vars(self).pop("hidden_providers", None)
        return any(changed)

    def _find(self, name: str, namespace: str) -> Repository | None:
        if name in self.revealed and not namespace:
            return self.hidden[name]
        for repository in self.repositories:
            if namespace in ("", repository.namespace) and name in repository:
                return repository
        return None

    def _repository_of(self, name: str, namespace: str = "") -> Repository:
        if repository := self._find(name, namespace):
            return repository
        if namespace:
            raise UnknownPackage(
                f"no repository named {namespace} has a package named {name}",
                command=Command("repo", "list"),
            )
        raise UnknownPackage(
            f"there is no package named {name}",
            hint=did_you_mean(name, [*self.names(), *self.all_providers])
            or "`hpcpkg list` shows the known packages",
        )


def _with_shipped_advice(hidden: RecipeInfo, shipped: RecipeInfo) -> RecipeInfo:
    """``hidden``, with the shipped recipe's faulty versions, and its defaults for GPUs and fabrics.

    A release gives its wrong result, and an MPI leaves a fabric unused, whichever recipe builds it.
    """
    faults = (each for each in shipped.faults if not each.built_by)
    names = {variant.name for variant in hidden.variants}
    defaults = (decl for decl in shipped.defaults if all(v.name in names for v in decl.variants))
    return hidden._replace(faults=(*hidden.faults, *faults), defaults=(*hidden.defaults, *defaults))
