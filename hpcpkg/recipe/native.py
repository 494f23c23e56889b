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

from hpcpkg.base import limits
from hpcpkg.base.documents import read_bounded
from hpcpkg.recipe.collector import DirectiveError
from hpcpkg.recipe.digest import recipe_digest
from hpcpkg.recipe.formats import NATIVE, Location, NotARepository
from hpcpkg.recipe.info import RecipeInfo
from hpcpkg.recipe.package import Package
from hpcpkg.recipe.reader import SourceLoader, describe
from hpcpkg.recipe.variants import default_fault

_MODULE_PREFIX = "hpcpkg_recipe_"


class NativeFormat:
    """Reads and loads recipes written against ``hpcpkg.package``."""

    name = NATIVE
    goes_last = False

    def locate(self, folder: Path) -> Location | None:
        """The repository at ``folder``. An ``api`` key marks one of Spack's."""
        import yaml

        marker = folder / "repo.yaml"
        if not marker.is_file():
            return None
        try:
            entry = yaml.load(read_bounded(marker, limits.YAML_BYTES), yaml.BaseLoader)["repo"]
            namespace = entry["namespace"].lower()
        except (yaml.YAMLError, KeyError, TypeError, AttributeError, RecursionError):
            namespace = ""
        if not re.fullmatch(r"\w[\w.-]*", namespace, re.ASCII):
            raise NotARepository(
                f"{marker} does not name its repository", hint="write `repo: {namespace: NAME}`"
            )
        return None if "api" in entry else Location(folder, namespace, folder / "packages")

    def recipe_files(self, location: Location) -> Iterator[tuple[str, Path]]:
        """Each package's name and recipe file."""
        folders = location.packages.iterdir() if location.packages.is_dir() else ()
        for folder in folders:
            if re.fullmatch(r"[A-Za-z0-9][\w-]*", folder.name, re.ASCII):
                yield folder.name.lower(), folder / "package.py"

    def read(self, location: Location, name: str) -> RecipeInfo:
        """A recipe's directives."""
        path = self._file(location, name)
        package = _import_class(path)()
        digest = recipe_digest(type(package).__mro__)
        info = describe(package, name, location.namespace, digest.value)
        for fault in filter(None, map(default_fault, info.variants)):
            raise fault
        watched = digest.watched.union(info.inherited_files) - {info.file}
        return info._replace(inherited_files=tuple(sorted(watched)))

    def load(self, location: Location, name: str) -> Package:
        """A recipe, to build with."""
        return _import_class(self._file(location, name))()

    def _file(self, location: Location, name: str) -> Path:
        usual = location.packages / name / "package.py"
        return usual if usual.exists() else dict(self.recipe_files(location))[name]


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
    """Run a recipe as a package of its own, so that it can import the files beside it."""
    name = _MODULE_PREFIX + hashlib.sha256(bytes(path)).hexdigest()[:12]
    if name in sys.modules:
        for sibling in [loaded for loaded in sys.modules if loaded.startswith(f"{name}.")]:
            del sys.modules[sibling]
    spec = spec_from_file_location(name, path, submodule_search_locations=[str(path.parent)])
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    if _BesideFinder not in sys.meta_path:
        sys.meta_path.insert(0, _BesideFinder)
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


class _BesideFinder:
    """Has the modules beside a recipe loaded from their source."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_MODULE_PREFIX) else None
        if spec and spec.origin and spec.origin.endswith(".py"):
            spec.loader = SourceLoader(name, spec.origin)
        return spec
