"""Makes ``spack.package`` and ``spack_repo.*`` importable, with no Spack installed.

Recipes import one another by these names, so the state here is Python's own: ``sys.modules`` and
one entry of ``sys.meta_path``.
"""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from itertools import islice
from types import ModuleType

from hpcpkg.formats import HpcpkgError, Location, SourceLoader
from hpcpkg_spack.api.namespace import public_names
from hpcpkg_spack.api.packages import PackageBase
from hpcpkg_spack.names import class_name, folder_name

_TOP = "spack_repo"
# A few recipes import from these private modules, but only names that spack.package has too.
_ALIASES = ("package", "install_test", "util", "util.environment", "util.executable")


class _Finder:
    """Finds the modules of the registered repositories."""

    def __init__(self) -> None:
        self.locations: dict[str, Location] = {}

    def add(self, location: Location) -> None:
        if self.locations.setdefault(location.namespace, location).packages != location.packages:
            # Two repositories share a namespace, so forget the modules of the other one.
            stale = f"{_TOP}.{location.namespace}."
            for name in [name for name in sys.modules if f"{name}.".startswith(stale)]:
                del sys.modules[name]
            self.locations[location.namespace] = location

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top, _, rest = name.partition(".")
        if top != _TOP:
            return None
        if path:
            return _module_at(name, f"{path[0]}/{name.rpartition('.')[2]}")
        if rest in self.locations:
            return _module_at(name, str(self.locations[rest].root))
        is_parent = not rest or any(f"{each}.".startswith(f"{rest}.") for each in self.locations)
        return ModuleSpec(name, None, is_package=True) if is_parent else None


def _module_at(name: str, path: str) -> ModuleSpec | None:
    for file in (f"{path}.py", f"{path}/__init__.py"):
        if os.path.isfile(file) and (spec := spec_from_file_location(name, file)):
            spec.loader = SourceLoader(name, file)
            return spec
    if not os.path.isdir(path):
        return None
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [path]
    return spec


def _finder() -> _Finder:
    for finder in sys.meta_path:
        if isinstance(finder, _Finder):
            return finder
    sys.meta_path.insert(0, finder := _Finder())
    names = public_names()
    for name in ("spack", *(f"spack.{alias}" for alias in _ALIASES)):
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(names, __all__=list(names), __path__=[])
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)
    return finder


def recipe_class(location: Location, name: str) -> type[PackageBase]:
    """Import the recipe of ``name``."""
    _finder().add(location)
    folders = location.packages.parts[len(location.root.parts) :]
    parts = (_TOP, location.namespace, *folders, folder_name(name), "package")
    cls = getattr(import_module(".".join(parts)), class_name(name), None)
    if not (isinstance(cls, type) and issubclass(cls, PackageBase)):
        raise HpcpkgError(f"it defines no package class named {class_name(name)}")
    cls.name, cls.namespace = name, location.namespace
    return cls


def find_recipe(name: str, namespace: str) -> type[PackageBase] | None:
    """The recipe of ``name`` in ``namespace``, or else in any repository of this format."""
    locations = sorted(_finder().locations.values(), key=lambda each: each.namespace != namespace)
    for location in locations:
        if os.path.isfile(f"{location.packages}/{folder_name(name)}/package.py"):
            return recipe_class(location, name)
    return None


def is_known_namespace(namespace: str) -> bool:
    """Whether ``namespace`` is that of a repository in this format."""
    return namespace in _finder().locations


def make_importable(locations: Iterable[Location]) -> None:
    """Let recipes import from ``locations``, and ``find_recipe`` look there."""
    known = _finder().locations
    for location in locations:
        known.setdefault(location.namespace, location)


@contextmanager
def temporary_import(location: Location, name: str) -> Iterator[type[PackageBase]]:
    """Import a recipe and unload it after the block, so that indexing takes little memory."""
    before, collecting = len(sys.modules), gc.isenabled()
    gc.disable()
    try:
        cls = recipe_class(location, name)
        yield cls
        if len(sys.modules) > before and cls.__module__ in islice(reversed(sys.modules), 2):
            folder = cls.__module__.rpartition(".")[0]
            parent, _, child = folder.rpartition(".")
            del sys.modules[cls.__module__], sys.modules[folder], vars(sys.modules[parent])[child]
    finally:
        if collecting:
            gc.enable()
