"""Builders, which hold the phases of a build system, and their pairing with packages."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar, TypeVar, cast

from hpcpkg.formats import METADATA_DIR, DirectiveMeta
from hpcpkg_spack.api.environment import EnvironmentModifications
from hpcpkg_spack.api.errors import InstallError
from hpcpkg_spack.api.methods import callbacks, run_after
from hpcpkg_spack.api.packages import PackageBase

Class = TypeVar("Class", bound=type)
_ENVIRONMENT_HOOKS = ("setup_build_environment", "setup_dependent_build_environment")


def register_builder(build_system: str) -> Callable[[Class], Class]:
    """Make the decorated class the default builder of ``build_system``."""

    def register(cls: Class) -> Class:
        cls._build_system = build_system  # type: ignore[attr-defined]
        return cls

    return register


class BaseBuilder(metaclass=DirectiveMeta):
    """The base class of all builders and of their mixins."""

    def __init__(self, pkg: PackageBase) -> None:
        self.pkg = pkg

    spec = property(lambda self: self.pkg.spec)
    stage = property(lambda self: self.pkg.stage)
    prefix = property(lambda self: self.pkg.prefix)

    @cached_property
    def compiler(self) -> Any:
        """The package's compilers. A recipe's builder may assign its own."""
        return self.pkg.compiler

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        """Add to the environment of the package's own build."""

    def setup_dependent_build_environment(
        self, env: EnvironmentModifications, dependent_spec: Any
    ) -> None:
        """Add to the environment of a dependent's build."""


class Builder(BaseBuilder):
    """A sequence of phases."""

    phases: tuple[str, ...] = ()
    build_time_test_callbacks: ClassVar[list[str]] = []
    install_time_test_callbacks: ClassVar[list[str]] = []
    archive_files: ClassVar[list[str]] = []

    # What a recipe with no builder of its own may define, and use, in its package class.
    package_methods: ClassVar[tuple[str, ...]] = ()
    package_long_methods: ClassVar[tuple[str, ...]] = ()
    package_attributes: ClassVar[tuple[str, ...]] = ()


def sanity_check_prefix(builder: BaseBuilder) -> None:
    """Fail an install that left out what the recipe expects, or installed nothing."""
    package = builder.pkg
    checks = (
        (package.sanity_check_is_file, os.path.isfile),
        (package.sanity_check_is_dir, os.path.isdir),
    )
    for paths, exists in checks:
        for path in [paths] if isinstance(paths, str) else paths:
            if not exists(os.path.join(package.prefix, path)):
                raise InstallError(f"{package.name} did not install {path}")
    if package.has_code and not set(os.listdir(package.prefix)) - {METADATA_DIR}:
        raise InstallError(f"{package.name} installed nothing")


def execute_install_time_tests(builder: Builder) -> None:
    """Run the builder's ``install_time_test_callbacks``, if the build is tested."""
    if builder.pkg.run_tests:
        builder.pkg.tester.phase_tests(builder, "install", builder.install_time_test_callbacks)


def apply_macos_rpath_fixups(builder: Builder) -> None:
    """Do nothing on Linux."""


class BuilderWithDefaults(Builder):
    """A builder that checks the prefix after the install."""

    run_after("install")(sanity_check_prefix)


@register_builder("generic")
class GenericBuilder(BuilderWithDefaults):
    """One phase, which the recipe supplies."""

    phases = ("install",)
    package_attributes = ("archive_files", "install_time_test_callbacks")

    run_after("install")(execute_install_time_tests)

    def install(self, pkg: PackageBase, spec: Any, prefix: Any) -> None:
        """Build and install."""
        raise InstallError(f"the recipe of {pkg.name} has no install method")


def recipe_modules(cls: type) -> list[ModuleType]:
    """The modules in repositories that define ``cls`` and its bases."""
    names = dict.fromkeys(base.__module__ for base in cls.__mro__)
    return [sys.modules[name] for name in names if name.startswith("spack_repo.")]


def _default_builders(cls: type) -> Iterator[type[Builder]]:
    for module in recipe_modules(cls):
        if ".build_systems." in module.__name__ or hasattr(module, "register_builder"):
            for value in vars(module).values():
                if type(value) is DirectiveMeta and "_build_system" in vars(value):
                    yield value  # type: ignore[misc]
    if hasattr(cls, "_is_generic"):
        yield GenericBuilder


def _own_builder(cls: type, default: type[Builder]) -> type[Builder] | None:
    """The builder that a recipe's module defines to replace ``default``."""
    for module in recipe_modules(cls):
        found = vars(module).get(default.__name__)
        if isinstance(found, type) and found is not default and issubclass(found, Builder):
            return found
    return None


def builder_classes(cls: type) -> list[type[Builder]]:
    """The builder of each build system that the recipe ``cls`` may use."""
    defaults = dict.fromkeys(_default_builders(cls))
    return [_own_builder(cls, each) or getattr(cls, each.__name__, each) for each in defaults]


def instantiate(cls: type[PackageBase], spec: Any) -> PackageBase:
    """Create the package ``cls`` for ``spec``, paired with its builder."""
    chosen = spec.variants.get("build_system")
    system = chosen.value if chosen else cls.default_buildsystem
    builders = (each for each in _default_builders(cls) if vars(each)["_build_system"] == system)
    default = next(builders, GenericBuilder)
    own = _own_builder(cls, default)
    base: type[Builder] = own or getattr(cls, default.__name__, default)
    package_class, builder_class = (cls, base) if own else _link_classes(cls, base)
    package = package_class.uninitialised(spec)
    vars(package)["builder"] = builder_class(package)
    spec.package = package
    package.__init__(spec)  # type: ignore[misc]
    return package


def builder_of(pkg: PackageBase) -> Builder:
    """The builder of ``pkg``."""
    return cast(Builder, vars(pkg)["builder"])


def run_phase(package: PackageBase, phase: str) -> None:
    """Run one phase of the package's builder, with its callbacks."""
    builder = builder_of(package)
    owners = (package, builder) if isinstance(builder, _ForwardsToPackage) else (builder,)
    for owner in owners:
        for method in callbacks(owner, "before", phase):
            method(owner)
    getattr(builder, phase)(package, package.spec, package.prefix)
    # The builder's come last, so that its checks see what the package's own callbacks install.
    for owner in owners:
        for method in callbacks(owner, "after", phase):
            method(owner)


class _ForwardsToPackage:
    """Marks a builder whose recipe has the build code in its package class."""


class _Forward:
    """An attribute that is read from another object, unless the instance has its own."""

    def __init__(self, get: Callable[[Any], Any]) -> None:
        self.get = get

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else self.get(instance)


def _link_classes(
    cls: type[PackageBase], base: type[Builder]
) -> tuple[type[PackageBase], type[Builder]]:
    """Subclasses in which the builder forwards to the package, which falls back on ``base``.

    The fallbacks are a base class, so that ``super().install(spec, prefix)`` finds them.
    """

    def inherited(package: PackageBase, name: str) -> Any:
        return getattr(super(builder_class, builder_of(package)), name)

    def helper(package: PackageBase, name: str) -> Any:
        """Any other member of the builder, such as ``define_cmake_cache_from_variant``."""
        if name.startswith("_") or hasattr(type(package), name) or not hasattr(base, name):
            return object.__getattribute__(package, name)  # for its own error
        return inherited(package, name)

    def shared(name: str) -> tuple[Any, Any]:
        return _Forward(lambda p: inherited(p, name)), _Forward(lambda b: getattr(b.pkg, name))

    def phase(name: str) -> tuple[Any, Any]:
        return (
            lambda package, spec, prefix: inherited(package, name)(package, spec, prefix),
            lambda builder, package, spec, prefix: getattr(package, name)(spec, prefix),
        )

    names = (*base.package_methods, *base.package_long_methods, *base.package_attributes)
    pairs = {name: shared(name) for name in (*names, *_ENVIRONMENT_HOOKS, "phases")}
    own_phases = getattr(cls, "phases", ())
    for name in (*base.phases, *(own_phases if isinstance(own_phases, (list, tuple)) else ())):
        pairs[name] = phase(name)
    of_package = {name: pair[0] for name, pair in pairs.items()}
    fallbacks = type("Fallbacks", (), {**of_package, "__getattr__": helper})
    members = {name: pair[1] for name, pair in pairs.items()}
    builder_class: Any = DirectiveMeta(base.__name__, (base, _ForwardsToPackage), members)
    package_class: Any = DirectiveMeta(
        cls.__name__, (cls, fallbacks), {"__module__": cls.__module__}
    )
    return package_class, builder_class
