"""The classes that recipes derive from."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from functools import cached_property, lru_cache
from types import ModuleType, SimpleNamespace
from typing import Any, ClassVar, NamedTuple, cast

from hpcpkg.formats import METADATA_DIR, DirectiveMeta, VariantDecl, declarations
from hpcpkg_spack.api.compiler import Compiler
from hpcpkg_spack.api.directives import (
    DeclaredExtension,
    DeclaredVersion,
    NonFeatures,
    build_system,
)
from hpcpkg_spack.api.environment import EnvironmentModifications
from hpcpkg_spack.api.errors import InstallError, Unsupported
from hpcpkg_spack.api.methods import classproperty
from hpcpkg_spack.api.prefix import Prefix, Stage
from hpcpkg_spack.api.spec import ConcreteSpec
from hpcpkg_spack.api.tester import phase_tests
from hpcpkg_spack.api.version import Version
from hpcpkg_spack.names import package_name
from hpcpkg_spack.urls import split_at_version


class FlagHandler(NamedTuple):
    """Sends all flags to one of three places. Unlike a function, it is never bound to ``self``."""

    place: int

    def __call__(self, name: str, flags: list[str]) -> tuple[list[str] | None, ...]:
        """The flags for the compiler wrapper, the environment and the build system."""
        return tuple(flags if place == self.place else None for place in range(3))


inject_flags, env_flags, build_system_flags = map(FlagHandler, range(3))


class Values(tuple[Any, ...]):
    """The values that a variant allows."""

    feature_values: tuple[str, ...] = ()


class VariantDefinition(NamedTuple):
    """A variant, as ``get_variant`` returns it."""

    name: str
    default: Any
    values: Values
    multi: bool


@lru_cache(maxsize=64)
def _versions(cls: type) -> dict[Version, Any]:
    return {each.version: each.options for each in declarations(cls, DeclaredVersion)}


@lru_cache(maxsize=64)
def _url_pieces(cls: type, url: str) -> list[str]:
    return split_at_version(url, (version.text for version in _versions(cls)))


def _name(cls: type) -> str:
    parts = cls.__module__.split(".")
    return package_name(parts[-2]) if parts[-1] == "package" else ""


class PackageBase(metaclass=DirectiveMeta):
    """A package, for one concrete spec. ``instantiate`` pairs it with its ``builder``."""

    # Replaces the adapter's code in hashes. Increase it when what a build produces changes.
    _revision = 1

    name: ClassVar[Any] = classproperty(_name)
    namespace: ClassVar[str] = ""
    versions = classproperty(_versions)
    module = classproperty(lambda cls: sys.modules[cls.__module__])
    package_dir = classproperty(lambda cls: os.path.dirname(cls.module.__file__))

    homepage: str | None = None
    list_url: str | None = None
    has_code = True
    manual_download = False
    buildable = True
    virtual = False
    extendable = False
    parallel = True
    license_required = False
    keep_werror: str | None = None
    default_buildsystem = "generic"
    tags: Sequence[str] = ()
    executables: Sequence[str] = ()
    libraries: Sequence[str] = ()
    sanity_check_is_file: Sequence[str] = ()
    sanity_check_is_dir: Sequence[str] = ()

    flag_handler = inject_flags
    inject_flags = inject_flags
    env_flags = env_flags
    build_system_flags = build_system_flags

    def __init__(self, spec: ConcreteSpec) -> None:
        self.spec = spec

    @classmethod
    def uninitialised(cls, spec: ConcreteSpec) -> PackageBase:
        """An instance on which the recipe's own ``__init__`` has not run."""
        package = object.__new__(cls)
        package.spec = spec
        return package

    def __getitem__(self, name: str) -> PackageBase:
        return cast(PackageBase, self.spec[name].package)

    @property
    def version(self) -> Version:
        """The version that is built."""
        return self.spec.version

    @property
    def prefix(self) -> Prefix:
        """Where the package is installed."""
        return self.spec.prefix

    @property
    def home(self) -> Prefix:
        """The folder that holds its ``bin``, ``lib`` and ``include``."""
        return self.prefix

    @property
    def command(self) -> Any:
        """The command that has the package's name."""
        return self.spec.default_command()

    @property
    def stage(self) -> Stage:
        """Where the package is being built."""
        return self.spec.build_graph.stage

    @cached_property
    def resources(self) -> dict[ConcreteSpec, list[Any]]:
        """The resources by their conditions. Only those that this build has are known."""
        return {self.spec: self._get_needed_resources()}

    def _get_needed_resources(self) -> list[Any]:
        return [stage.resource for stage in self.stage.resources]

    @property
    def compiler(self) -> Compiler:
        """The compilers of all languages, as one object."""
        return Compiler(self.spec)

    @cached_property
    def run_tests(self) -> bool:
        """Whether this package is being built by ``install --test``."""
        graph = getattr(self.spec, "build_graph", None)
        return bool(graph and graph.ctx.run_tests and self.spec == graph.root)

    @property
    def tester(self) -> Any:
        """What a build system runs its test callbacks through."""
        return SimpleNamespace(phase_tests=phase_tests)

    @property
    def test_suite(self) -> Any:
        """The folders of a running test."""
        return self.spec.build_graph.test_suite(self)

    @property
    def metadata_dir(self) -> str:
        """A folder in the prefix for notes on the build."""
        return os.path.join(self.prefix, METADATA_DIR)

    @property
    def install_log_path(self) -> str:
        """The log of the build."""
        return os.path.join(self.metadata_dir, "build.log")

    @property
    def global_license_file(self) -> str:
        """The site's licence file, which the adapter does not manage."""
        raise Unsupported("global_license_file")

    @property
    def rpath(self) -> list[str]:
        """The library folders of the package and of all that it links."""
        linked = self.spec.traverse(root=False, deptype="link")
        folders = (path for each in linked for path in (each.prefix.lib, each.prefix.lib64))
        return [self.prefix.lib, self.prefix.lib64, *filter(os.path.isdir, folders)]

    @property
    def rpath_args(self) -> str:
        """``rpath``, as flags."""
        return " ".join(f"-Wl,-rpath,{path}" for path in self.rpath)

    @property
    def cmake_prefix_paths(self) -> list[str]:
        """Where CMake should look for the package."""
        return [self.prefix]

    @property
    def extendee_spec(self) -> ConcreteSpec | None:
        """The dependency that the package extends."""
        return next((each for each in self.spec.dependencies() if self.extends(each)), None)

    @property
    def is_extension(self) -> bool:
        """Whether the package extends another."""
        return self.extendee_spec is not None

    def extends(self, spec: ConcreteSpec) -> bool:
        """Whether the package extends ``spec``."""
        extended = (each.name for each in declarations(type(self), DeclaredExtension))
        return spec.name in extended and spec.name in self.spec

    def provides(self, virtual: str) -> bool:
        """Whether the package, as it is built here, provides ``virtual``."""
        return virtual in self.spec.node.provides

    @classmethod
    def has_variant(cls, name: str) -> bool:
        """Whether the recipe declares the variant, under any condition."""
        return any(each.name == name for each in declarations(cls, VariantDecl))

    def get_variant(self, name: str) -> VariantDefinition:
        """The definition of the variant that applies to this spec."""
        named = [each for each in declarations(type(self), VariantDecl) if each.name == name]
        decl = ([each for each in named if self.spec.holds(each.when)] or named)[-1]
        words = [each.value for each in decl.values or () if self.spec.holds(each.when)]
        values = Values((True, False) if isinstance(decl.default, bool) else words)
        others = [e.values for e in declarations(type(self), NonFeatures) if e.variant == name]
        if others and decl.groups:
            values.feature_values = tuple(word for word in words if word not in others[-1])
        return VariantDefinition(name, decl.default, values, decl.multi)

    def url_version(self, version: Version) -> str:
        """``version`` as it is written in URLs."""
        return str(version)

    def url_for_version(self, version: Version) -> str | None:
        """Where upstream publishes ``version``."""
        return next(iter(self._extrapolated_urls(Version(version))), None)

    def all_urls_for_version(self, version: Version) -> list[str]:
        """Where upstream and its mirrors publish ``version``."""
        if type(self).url_for_version is PackageBase.url_for_version:
            return self._extrapolated_urls(version)
        url = self.url_for_version(version)
        mirrors = self._extrapolated_urls(version) if getattr(self, "urls", None) else []
        return list(dict.fromkeys([url, *mirrors])) if url else self._extrapolated_urls(version)

    def _extrapolated_urls(self, version: Version) -> list[str]:
        if exact := self.versions.get(version, {}).get("url"):
            return [exact]
        patterns = [
            url for url in (getattr(self, "url", None), *(getattr(self, "urls", None) or ())) if url
        ]
        if not patterns:
            given = sorted(
                (v, options["url"]) for v, options in self.versions.items() if "url" in options
            )
            older = [url for other, url in given if other < version]
            patterns = older[-1:] or [url for _, url in given[:1]]
        text = str(self.url_version(version))
        return [text.join(_url_pieces(type(self), url)) for url in patterns]

    def do_fetch(self, mirror_only: bool = False) -> None:
        """Do nothing: the source is there when this is called. A recipe may extend it."""

    def do_stage(self, mirror_only: bool = False) -> None:
        """Do nothing: the source is unpacked when this is called. A recipe may extend it."""
        if self.spec != self.spec.build_graph.root:
            raise Unsupported("the source of a dependency")

    def flags_to_build_system_args(self, flags: dict[str, list[str]]) -> None:
        """Take the flags that the flag handler gives to the build system."""
        if any(flags.values()):
            raise InstallError(f"the build system of {self.name} cannot take flags as arguments")

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        """Add to what ``load`` sets."""

    def setup_dependent_run_environment(
        self, env: EnvironmentModifications, dependent_spec: ConcreteSpec
    ) -> None:
        """Add to what ``load`` sets for a dependent."""

    def setup_dependent_package(self, module: ModuleType, dependent_spec: ConcreteSpec) -> None:
        """Set globals in the module of a dependent's recipe."""

    def _if_make_target_execute(self, target: str, *args: str, **options: Any) -> None:
        make = self.module.make
        # A dry run of a recursive make may fail, so only the lack of this very rule counts.
        said = make("-n", target, output=str, error=str, fail_on_error=False)
        if not re.search(rf"No rule to make target [`']{re.escape(target)}'\.", said):
            make(target, *args, **options)

    def _if_ninja_target_execute(self, target: str, *args: str, **options: Any) -> None:
        ninja = self.module.ninja
        if f"\n{target}:" in "\n" + ninja("-t", "targets", "all", output=str):
            ninja(target, *args, **options)


class Package(PackageBase):
    """A package with no particular build system."""

    _is_generic = True
    build_system_class = "Package"

    build_system("generic")
