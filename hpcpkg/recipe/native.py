"""hpcpkg's own recipe format: ``packages/NAME/package.py``, with one class in it."""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from hpcpkg.recipe.collector import DirectiveError
from hpcpkg.recipe.formats import NATIVE, Location, NotARepository, read_repo_yaml
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.reader import SourceLoader, describe_recipe
from hpcpkg.recipe.variants import invalid_default_error

_MODULE_PREFIX = "hpcpkg_recipe_"


class NativeFormat:
    """Reads and loads recipes written against ``hpcpkg.package``."""

    name = NATIVE
    goes_last = False

    def locate(self, folder: Path) -> Location | None:
        """The repository at ``folder``; None if an ``api`` key marks it as a Spack repository."""
        marker = folder / "repo.yaml"
        if not marker.is_file():
            return None
        settings = read_repo_yaml(folder)
        name = settings.get("namespace")
        if not (isinstance(name, str) and re.fullmatch(r"\w[\w.-]*", name, re.ASCII)):
            raise NotARepository(
                f"{marker} does not name its repository", hint="write `repo: {namespace: NAME}`"
            )
        return None if "api" in settings else Location(folder, name.lower(), folder / "packages")

    def recipe_files(self, location: Location) -> Iterator[tuple[str, Path]]:
        """Each package's name and recipe file."""
        folders = location.packages.iterdir() if location.packages.is_dir() else ()
        for folder in folders:
            if re.fullmatch(r"[A-Za-z0-9][\w-]*", folder.name, re.ASCII):
                yield folder.name.lower(), folder / "package.py"

    def read(self, location: Location, name: str) -> RecipeInfo:
        """Read a recipe's directives."""
        info = describe_recipe(self.load(location, name), name, location.namespace)
        for fault in filter(None, map(invalid_default_error, info.variants)):
            raise fault
        return info

    def load(self, location: Location, name: str) -> Package:
        """Import a recipe for a build."""
        usual = location.packages / name / "package.py"
        return _import_class(usual if usual.exists() else dict(self.recipe_files(location))[name])()


def _import_class(path: Path) -> type[Package]:
    module = _import(path)
    classes = {
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Package)
        and value.__module__ == module.__name__
    }
    leaves = classes - {base for cls in classes for base in cls.__mro__[1:]}
    if len(leaves) != 1:
        raise DirectiveError(f"a recipe defines one package class, and this one has {len(leaves)}")
    return leaves.pop()


def _import(path: Path) -> ModuleType:
    """Import a recipe as a Python package, so that it can import the files in its folder."""
    name = _MODULE_PREFIX + hashlib.sha256(bytes(path)).hexdigest()[:12]
    if name in sys.modules:
        for sibling in [loaded for loaded in sys.modules if loaded.startswith(f"{name}.")]:
            del sys.modules[sibling]
    spec = spec_from_file_location(name, path, submodule_search_locations=[str(path.parent)])
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    if _SiblingFinder not in sys.meta_path:
        sys.meta_path.insert(0, _SiblingFinder)
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


class _SiblingFinder:
    """Imports the modules in a recipe's folder without the bytecode cache."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_MODULE_PREFIX) else None
        if spec and spec.origin and spec.origin.endswith(".py"):
            spec.loader = SourceLoader(name, spec.origin)
        return spec
