"""The protocol that a recipe format implements, and what all formats share."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.recipe.info import RecipeInfo

if TYPE_CHECKING:
    from hpcpkg.recipe.package import Package

NATIVE = "hpcpkg"
# Other package managers put these below every package. hpcpkg has its own compiler wrapper, links a
# compiler's runtime from where the compiler has it, and records the C library in a node's platform.
PLATFORM_PACKAGES = frozenset(
    {"compiler-wrapper", "gcc-runtime", "libgfortran", "fortran-rt", "libc", "glibc", "musl"}
)


class NotARepository(HpcpkgError):
    """A folder that no format recognises."""


class BrokenRecipe(HpcpkgError):
    """A recipe that cannot be read. The other recipes stay usable."""


class Location(NamedTuple):
    """Where the parts of a repository are."""

    root: Path  # holds repo.yaml
    namespace: str
    packages: Path  # holds a folder for each package
    # Every repository in use, in any format. hpcpkg fills this in for `read` and `load`.
    neighbours: tuple[Path, ...] = ()


class RecipeFormat(Protocol):
    """Reads repositories of one kind. A plugin points at a class with these members."""

    name: str
    goes_last: bool  # whether `repo add` gives it the lowest precedence

    def locate(self, folder: Path) -> Location | None:
        """The repository at ``folder``, if it is in this format."""

    def recipe_files(self, location: Location) -> Iterable[tuple[str, Path]]:
        """Each package's name and recipe file."""

    def read(self, location: Location, name: str) -> RecipeInfo:
        """Read a recipe's directives. Any exception disables only that recipe."""

    def load(self, location: Location, name: str) -> Package:
        """Import a recipe for a build."""


def read_repo_yaml(folder: Path) -> dict[str, Any]:
    """The keys under ``repo:`` in a folder's repo.yaml, if any. Invalid YAML is an error."""
    from hpcpkg.base.yaml_reader import load_yaml

    file = folder / "repo.yaml"
    try:
        return {**load_yaml(file)["repo"]} if file.is_file() else {}
    except (KeyError, TypeError):
        return {}
