"""Looks for installs of packages on this node."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from hpcpkg.host.detection import Detector, Install
from hpcpkg.host.search import Search
from hpcpkg.recipe.catalog import BrokenRecipe
from hpcpkg.recipe.package import Package
from hpcpkg.workspace import Workspace


class Finder:
    """Searches for any number of packages, and lists each folder once."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.detector = Detector(workspace.environ, workspace.reporter)
        # What hpcpkg built is no external, though `load` puts it on the PATH.
        self.store = workspace.config.settings.install_tree

    def on_host(self, name: str, *, environments: bool = False) -> list[Install]:
        """The installs that the user's shell can see; in conda and venvs only on request."""
        recipe = self._recipe(name)
        if recipe is None:
            return []
        homes = (self.workspace.environ.get(variable, "") for variable in recipe.home_variables)
        named = Search.of_prefixes(
            [Path(home) for home in homes if os.path.isabs(home)], self.store
        )
        searches = [named, self._visible if environments else self._lasting]
        return self._not_upstream(self.detector.installs(name, recipe, searches))

    def in_folders(self, name: str, folders: Sequence[Path]) -> list[Install]:
        """The installs in ``folders``, each a prefix or its ``bin`` or ``lib``."""
        recipe, search = self._recipe(name), Search.of_prefixes(folders, self.store)
        return self._not_upstream(self.detector.installs(name, recipe, [search])) if recipe else []

    def of_commands(self, name: str, commands: Sequence[Path]) -> list[Install]:
        """What each of ``commands`` is, as far as the recipe of ``name`` recognises it."""
        recipe = self._recipe(name)
        found = (recipe and self.detector.recognised(name, recipe, each) for each in commands)
        return [install for install in found if install]

    def _not_upstream(self, installs: list[Install]) -> list[Install]:
        trees = [tree.resolve() for tree in self.workspace.config.upstreams.values()]
        return [each for each in installs if not any(map(each.files[0].is_relative_to, trees))]

    @cached_property
    def _visible(self) -> Search:
        return Search.of_environment(self.workspace.environ, self.store)

    @cached_property
    def _lasting(self) -> Search:
        return self._visible.without_environments()

    def _recipe(self, name: str) -> Package | None:
        try:
            return self.workspace.catalog.load(name)
        except BrokenRecipe as error:
            self.workspace.reporter.warn(f"{error.cause}, so it is not looked for")
            return None
