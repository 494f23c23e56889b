"""Recipe formats: what one has to do, and which one a folder is in."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.plugins import load_plugin, plugin_names
from hpcpkg.recipe.info import RecipeInfo

if TYPE_CHECKING:
    from hpcpkg.recipe.package import Package

NATIVE = "hpcpkg"
_GROUP = "hpcpkg.formats"


class NotARepository(HpcpkgError):
    """A folder that no format recognises."""


class Location(NamedTuple):
    """A repository that a format has recognised."""

    root: Path  # holds repo.yaml
    namespace: str
    packages: Path  # holds a folder for each package
    # Every repository in use, in any format. hpcpkg fills this in for `read` and `load`.
    neighbours: tuple[Path, ...] = ()


class RecipeFormat(Protocol):
    """Reads repositories of one kind. A plugin names a class of this shape."""

    name: str
    goes_last: bool  # whether `repo add` puts it behind the repositories already known

    def locate(self, folder: Path) -> Location | None:
        """The repository at ``folder``, if it is in this format."""

    def recipe_files(self, location: Location) -> Iterable[tuple[str, Path]]:
        """Each package's name and recipe file."""

    def read(self, location: Location, name: str) -> RecipeInfo:
        """A recipe's directives. Any exception disables that recipe alone."""

    def load(self, location: Location, name: str) -> Package:
        """A recipe, to build with."""


def format_named(name: str) -> RecipeFormat | None:
    """hpcpkg's own format, or a plugin's."""
    if name == NATIVE:
        from hpcpkg.recipe.native import NativeFormat

        return NativeFormat()
    factory = load_plugin(_GROUP, name)
    return None if factory is None else factory()


def recognise(folder: Path) -> tuple[RecipeFormat, Location]:
    """The format of the repository at ``folder``, and where its parts are."""
    if folder.is_dir():
        for name in (NATIVE, *plugin_names(_GROUP)):
            candidate = format_named(name)
            if candidate and (location := candidate.locate(folder)):
                return candidate, location
    raise NotARepository(
        f"{folder} is not a recipe repository" if folder.exists() else f"{folder} does not exist",
        hint="a repository is a folder with repo.yaml and packages/; "
        "`hpcpkg repo remove` forgets one that is gone",
    )
