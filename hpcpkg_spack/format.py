"""The recipe format of Spack repositories. The Package API is imported only to read a recipe."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hpcpkg.formats import HpcpkgError, Location, RecipeInfo, read_repo_yaml
from hpcpkg_spack.names import package_name

if TYPE_CHECKING:
    from hpcpkg.package import Package

_API_MAJOR = "2"


class UnsupportedRepository(HpcpkgError):
    """A Spack repository that the adapter cannot read."""


class SpackFormat:
    """Reads repositories that are written for version 2 of Spack's Package API."""

    name = "spack"
    goes_last = True

    def __init__(self) -> None:
        self._registered: set[Path] = set()

    def locate(self, folder: Path) -> Location | None:
        """The repository at ``folder``, or the only one in the checkout at ``folder``."""
        root = folder if (folder / "repo.yaml").is_file() else _repository_below(folder)
        given = read_repo_yaml(root) if root else {}
        settings = {key: value for key, value in given.items() if isinstance(value, str)}
        if root is None or "api" not in settings:
            return None
        api, namespace = settings["api"], settings.get("namespace", "")
        if api.lstrip("v").partition(".")[0] != _API_MAJOR:
            raise UnsupportedRepository(
                f"{root} is written for Spack's Package API {api}, and only v{_API_MAJOR} is read"
            )
        if not all(part.isidentifier() for part in namespace.split(".")):
            raise UnsupportedRepository(f"{root / 'repo.yaml'} names no valid namespace")
        return Location(root, namespace, root / settings.get("subdirectory", "packages"))

    def recipe_files(self, location: Location) -> Iterator[tuple[str, Path]]:
        """Each package's name and recipe file."""
        if location.packages.is_dir():
            for entry in os.scandir(location.packages):
                if entry.is_dir() and re.fullmatch(r"_?[a-z0-9][a-z0-9_]*", entry.name):
                    yield package_name(entry.name), Path(entry.path, "package.py")

    def read(self, location: Location, name: str) -> RecipeInfo:
        """Read a recipe's directives."""
        from hpcpkg_spack.importer import temporary_import
        from hpcpkg_spack.reading import read_recipe

        self._register(location.neighbours)
        with temporary_import(location, name) as recipe:
            return read_recipe(recipe)

    def outline(self, location: Location, name: str) -> RecipeInfo:
        """Read what a recipe provides and detects."""
        from hpcpkg_spack.importer import temporary_import
        from hpcpkg_spack.reading import outline_recipe

        self._register(location.neighbours)
        with temporary_import(location, name) as recipe:
            return outline_recipe(recipe)

    def load(self, location: Location, name: str) -> Package:
        """Import a recipe for a build."""
        from hpcpkg_spack.bridge import SpackRecipe
        from hpcpkg_spack.importer import recipe_class

        self._register(location.neighbours)
        return SpackRecipe(recipe_class(location, name))

    def _register(self, folders: Sequence[Path]) -> None:
        """Make the other repositories importable, since a site's recipes may import from them."""
        from hpcpkg_spack.importer import make_importable

        new = [folder for folder in folders if folder not in self._registered]
        make_importable(filter(None, map(self.locate, new)))
        self._registered.update(new)


def _repository_below(folder: Path) -> Path | None:
    patterns = ("repos/spack_repo/*/repo.yaml", "spack_repo/*/repo.yaml")
    roots = sorted(file.parent for pattern in patterns for file in folder.glob(pattern))
    if len(roots) > 1:
        raise UnsupportedRepository(
            f"{folder} holds several repositories",
            details=map(str, roots),
            hint="add each of them by its own folder",
        )
    return roots[0] if roots else None
