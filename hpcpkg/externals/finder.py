"""Searches this node for installs of a package, using its recipe's ``detect``."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from hpcpkg.base.report import Reporter
from hpcpkg.host.detection import DetectedInstall, Detector
from hpcpkg.host.search import Search
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.package import Package
from hpcpkg.workspace import Workspace


class Finder:
    """Searches for packages, listing each folder once. ``reporter`` gets detection's warnings."""

    def __init__(
        self, workspace: Workspace, reporter: Reporter | None = None, namespace: str = ""
    ) -> None:
        self.workspace, self._namespace = workspace, namespace
        self.detector = Detector(workspace.environ, reporter or workspace.reporter)
        # The store is excluded from searches, though `load` puts its packages on the PATH.
        self._store = workspace.config.settings.install_tree

    def on_host(self, name: str, *, environments: bool = False) -> list[DetectedInstall]:
        """The installs on the user's search paths; in conda and venvs only on request."""
        recipe = self._recipe(name)
        variables = recipe.home_variables if recipe else ()
        homes = (Path(self.workspace.environ.get(variable, "")) for variable in variables)
        in_homes = Search.of_prefixes(list(filter(Path.is_absolute, homes)), self._store)
        in_shell = self._shell_search if environments else self._search_without_environments
        return self._installs(name, recipe, [in_homes, in_shell])

    def in_folders(self, name: str, folders: Sequence[Path]) -> list[DetectedInstall]:
        """The installs in ``folders``, each a prefix or its ``bin`` or ``lib``."""
        return self._installs(name, self._recipe(name), [Search.of_prefixes(folders, self._store)])

    def from_commands(self, name: str, commands: Sequence[Path]) -> list[DetectedInstall]:
        """The install that each of ``commands`` belongs to, if the recipe recognises it."""
        recipe = self._recipe(name)
        found = (recipe and self.detector.detect_from(name, recipe, each) for each in commands)
        return [install for install in found if install]

    def _installs(
        self, name: str, recipe: Package | None, searches: list[Search]
    ) -> list[DetectedInstall]:
        """The installs that ``searches`` find, except those in upstream stores."""
        installs = self.detector.installs(name, recipe, searches) if recipe else []
        trees = [tree.resolve() for tree in self.workspace.config.upstreams.values()]
        return [each for each in installs if not any(map(each.files[0].is_relative_to, trees))]

    @cached_property
    def _shell_search(self) -> Search:
        return Search.of_environment(self.workspace.environ, self._store)

    @cached_property
    def _search_without_environments(self) -> Search:
        return self._shell_search.without_environments()

    def _recipe(self, name: str) -> Package | None:
        try:
            return self.workspace.catalog.load(name, self._namespace)
        except BrokenRecipe as error:
            self.workspace.reporter.warn(f"{error.cause}, so it is left out of the search")
            return None
