"""Specs, with the interface that recipes query."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Union, cast

from hpcpkg.formats import (
    COMPILER_ALIASES,
    FLAG_NAMES,
    LANGUAGES,
    Concrete,
    Edge,
    VersionSet,
    parse_spec,
    placeholder_spec,
)
from hpcpkg.formats import Spec as Request
from hpcpkg.package import Offer
from hpcpkg_spack.api.errors import InstallError, NoHeadersError, NoLibrariesError, Unsupported
from hpcpkg_spack.api.executable import Executable, is_exe
from hpcpkg_spack.api.finding import HeaderList, LibraryList, find_headers, find_libraries
from hpcpkg_spack.api.prefix import Prefix, Stage
from hpcpkg_spack.api.values import Architecture, CompilerName, Variants
from hpcpkg_spack.api.version import Version
from hpcpkg_spack.translation import When, translate_spec

if TYPE_CHECKING:
    from hpcpkg.api import Node

Types = Union[str, Sequence[str]]
RUNTIME_TYPES = ("link", "run")
MPI_COMMANDS = ("mpicc", "mpicxx", "mpifc", "mpif77")


class Spec:
    """An abstract spec, which a recipe creates from text."""

    concrete = False

    def __init__(self, text: object = "") -> None:
        self.request = parse_spec(str(text))
        self.name = self.request.name
        self.extra_attributes: dict[str, Any] = {}

    @classmethod
    def from_detection(
        cls, text: str, *, extra_attributes: dict[str, Any] | None = None, **_: Any
    ) -> Spec:
        """The spec of an install that a recipe has detected."""
        spec = Spec(text)
        spec.extra_attributes = extra_attributes or {}
        return spec

    @property
    def version(self) -> Version:
        """The spec's single version."""
        return Version(self.request.versions.single)

    def satisfies(self, other: object) -> bool:
        """Whether the name, versions and variants are within those of ``other``."""
        mine, wanted = self.request, parse_spec(str(other))
        held = {request.name: request.values for request in mine.variants}
        return (
            wanted.name in ("", mine.name)
            and mine.versions <= wanted.versions
            and all(request.accepts(held.get(request.name, ())) for request in wanted.variants)
        )

    def __contains__(self, other: object) -> bool:
        return self.satisfies(other)

    def __str__(self) -> str:
        return str(self.request)


class Query(NamedTuple):
    """How a dependency was asked for: ``spec["hdf5:hl,fortran"]``."""

    name: str = ""
    extra_parameters: Sequence[str] = ()
    isvirtual: bool = False


class DependencyEdge(NamedTuple):
    """A direct dependency, with the virtuals that it provides there."""

    parent: ConcreteSpec
    spec: ConcreteSpec
    virtuals: tuple[str, ...]


class Build(Protocol):
    """What specs need of the build that they belong to. ``BuildGraph`` documents each member.

    To a spec, a package is an object with whatever attributes its recipe defines.
    """

    @property
    def root(self) -> ConcreteSpec: ...
    @property
    def stage(self) -> Stage: ...
    @property
    def visible_dependencies(self) -> list[ConcreteSpec]: ...
    def spec_of(self, node: Node) -> ConcreteSpec: ...
    def prefix_of(self, node: Node) -> str: ...
    def package_of(self, node: Node) -> Any: ...
    def non_spack_offer(self, node: Node) -> Offer | None: ...
    def test_suite(self, package: Any) -> object: ...
    def compiler_wrapper(self) -> object: ...


class ConcreteSpec(Spec):
    """A node of the graph. ``spec[name]`` returns a view of one that differs only in its query."""

    __slots__ = ("_query", "_venv")
    concrete = True

    def __init__(self, concrete: Concrete, build_graph: Build) -> None:
        self._concrete, self.node, self.build_graph = concrete, concrete.node, build_graph
        self._query = self.last_query = Query(concrete.name)
        self._venv: ConcreteSpec | None = None
        self.name, self.namespace = concrete.name, self.node.namespace
        site = self.node.external
        self.external, self.external_path = bool(site), site.prefix if site else None
        self.external_modules = list(site.modules) if site else []
        self.extra_attributes = dict(site.attributes) if site else {}

    versions = property(lambda self: VersionSet.exactly(self.node.version))
    architecture = property(lambda self: Architecture(self.node))
    platform = property(lambda self: self.architecture.platform)
    os = property(lambda self: self.architecture.os)
    target = property(lambda self: self.architecture.target)
    is_develop = property(lambda self: bool(self.node.dev_path))
    build_spec = property(lambda self: self)

    @property
    def version(self) -> Version:
        """The package's version."""
        return Version(self.node.version)

    @cached_property
    def prefix(self) -> Prefix:
        """Where the package is installed."""
        return Prefix(self.build_graph.prefix_of(self.node))

    @cached_property
    def package(self) -> Any:
        """The package's recipe, for this spec."""
        return self.build_graph.package_of(self.node)

    @cached_property
    def variants(self) -> Variants:
        """Each variant, with its ``value``."""
        return Variants(self.node)

    @cached_property
    def compiler_flags(self) -> dict[str, list[str]]:
        """The flags that were asked for."""
        return {name: list(self.node.flags.get(name, ())) for name in FLAG_NAMES}

    @property
    def compiler(self) -> CompilerName | None:
        """The name and version of the compiler, under its alias if it has one, such as clang."""
        found = compiler_spec(self)
        aliases = {name: alias for alias, name in COMPILER_ALIASES.items()}
        return CompilerName(aliases.get(found.name, found.name), found.version) if found else None

    @property
    def short_spec(self) -> str:
        """The node on one line, with the start of its hash."""
        return self.format("{name}{@version} {variants} arch={architecture} {/hash:7}")

    def dag_hash(self, length: int | None = None) -> str:
        """The hash, or its first characters."""
        return self.node.hash[:length]

    def holds(self, when: When) -> bool:
        """Whether every condition of a directive or a decorator is met."""
        return all(self._concrete.satisfies(translate_spec(spec)) for spec in when)

    def satisfies(self, other: object) -> bool:
        """Whether this meets ``other``."""
        if isinstance(other, ConcreteSpec):
            return other.node.hash == self.node.hash
        return self.holds((parse_spec(str(other)),))

    intersects = satisfies

    def __contains__(self, other: object) -> bool:
        if self.satisfies(other):
            return True
        wanted = parse_spec(other.node.label if isinstance(other, ConcreteSpec) else str(other))
        return bool(wanted.name) and self.holds((Request(edges=(Edge(wanted),)),))

    def __getitem__(self, query: str) -> ConcreteSpec:
        name, _, parameters = query.partition(":")
        if name == "compiler-wrapper":
            return cast(ConcreteSpec, self.build_graph.compiler_wrapper())
        if name in ("glibc", "libc"):
            return cast(ConcreteSpec, Spec(f"glibc@={self.node.platform.libc}"))
        found = self._find("gcc" if name == "gcc-runtime" else name)
        view = object.__new__(ConcreteSpec)
        view.__dict__ = found.__dict__
        view._query = Query(name, list(filter(None, parameters.split(","))), name != found.name)
        # An extension runs the interpreter of its virtual environment.
        view._venv = next(iter(self.dependencies(f"{name}-venv")), None)
        return view

    def _find(self, name: str) -> ConcreteSpec:
        if name == self.name:
            return self
        if found := self._concrete.find(name):
            return self.build_graph.spec_of(found.node)
        for spec in self.traverse():
            if name == spec.name or name in spec.node.provides:
                return spec
        raise KeyError(f"{name} is not among the dependencies of {self.name}")

    def has_virtual_dependency(self, virtual: str) -> bool:
        """Whether a direct dependency provides ``virtual`` to this."""
        return any(virtual in edge.virtuals for edge in self.node.dependencies)

    def edges_to_dependencies(
        self, name: str | None = None, deptype: Types = "all", *, virtuals: Types = ()
    ) -> list[DependencyEdge]:
        """The direct dependencies of a name, of some types, or that provide some virtuals."""
        types, nodes = _as_set(deptype), self._concrete.graph.nodes
        return [
            DependencyEdge(self, self.build_graph.spec_of(nodes[edge.hash]), edge.virtuals)
            for edge in self.node.dependencies
            if name in (None, edge.name)
            and ("all" in types or types.intersection(edge.types))
            and (not virtuals or _as_set(virtuals).intersection(edge.virtuals))
        ]

    def dependencies(
        self, name: str | None = None, deptype: Types = "all", *, virtuals: Types = ()
    ) -> list[ConcreteSpec]:
        """As ``edges_to_dependencies``, without the edges."""
        return [edge.spec for edge in self.edges_to_dependencies(name, deptype, virtuals=virtuals)]

    def traverse(
        self, *, root: bool = True, deptype: Types = "all", order: str = "pre"
    ) -> Iterator[ConcreteSpec]:
        """This spec and all its ``deptype`` dependencies; dependents first, unless "post"."""
        types = _as_set(("build", "link", "run", "test") if deptype == "all" else deptype)
        nodes = self._concrete.graph.closure([self.node], types)[: None if root else -1]
        return map(self.build_graph.spec_of, nodes if order == "post" else reversed(nodes))

    @property
    def home(self) -> Any:
        """The folder that holds the package's ``bin``, ``lib`` and ``include``."""
        return self._package_attribute("home")

    @property
    def command(self) -> Any:
        """The package's main command."""
        return self._venv.command if self._venv else self._package_attribute("command")

    @property
    def libs(self) -> LibraryList:
        """The libraries to link."""
        offer = self.build_graph.non_spack_offer(self.node)
        if offer and offer.libraries and not self._query.extra_parameters:
            return LibraryList(offer.libraries)
        libraries = self._package_attribute("libs", self._default_libraries)
        if libraries is None:
            raise NoLibrariesError(f"there are no libraries of {self.name} in {self.prefix}")
        return libraries  # type: ignore[no-any-return]

    @property
    def headers(self) -> HeaderList:
        """The headers to include."""
        headers = self._package_attribute("headers", self._default_headers)
        if headers is None:
            raise NoHeadersError(f"there are no headers of {self.name} in {self.prefix}")
        return headers  # type: ignore[no-any-return]

    def _package_attribute(self, attribute: str, default: Any = None) -> Any:
        """The package's ``attribute``, or ``VIRTUAL_attribute`` if it was queried as a virtual.

        As in Spack, one that raises ``AttributeError`` counts as absent: glx relies on it.
        """
        self.last_query, package = self._query, self.package
        for_virtual = f"{self._query.name}_{attribute}".replace("-", "_")
        if self._query.isvirtual:
            with suppress(AttributeError):
                return getattr(package, for_virtual)
        try:
            return getattr(package, attribute)
        except AttributeError:
            if default is None:
                raise
        return default()

    def default_command(self) -> Executable:
        """The command in ``bin`` that has the package's name."""
        path = os.path.join(self.home, "bin", self.name)
        if not is_exe(path):
            raise InstallError(f"{self.name} has no command {path}")
        return Executable(path)

    def _default_libraries(self) -> LibraryList | None:
        name = self.name.replace("-", "?")
        pattern = name if name.startswith("lib") else f"lib{name}"
        kinds = [True] if "+shared" in self else [False] if "~shared" in self else [True, False]
        searches = (find_libraries(pattern, self.home, kind, recursive=True) for kind in kinds)
        return next(filter(None, searches), None)

    def _default_headers(self) -> HeaderList | None:
        return find_headers("*", os.path.join(self.home, "include"), recursive=True) or None

    def __getattr__(self, name: str) -> Any:
        """Supply ``mpicc`` and the like for non-Spack packages. Spack recipes set them directly."""
        if hasattr(type(self), name):
            return object.__getattribute__(self, name)  # a property failed: show its own error
        offer = self.build_graph.non_spack_offer(self.node) if name in MPI_COMMANDS else None
        if offer and name in offer.commands:
            return offer.commands[name]
        raise AttributeError(f"the spec of {self.name} has no attribute {name}")

    def format(self, template: str = "{name}{@version}") -> str:
        """``template`` with fields such as ``{name}``, ``{@version}`` and ``{hash:7}`` filled."""
        return re.sub(r"\{([@%/]?)([\w.]+)(?::(\d+))?\}", self._field, template)

    def _field(self, match: re.Match[str]) -> str:
        sigil, path, length = match.groups()
        if path == "hash":
            return sigil + self.dag_hash(int(length) if length else None)
        if path == "variants":
            return self.node._replace(flags={}).options()
        if path == "compiler_flags":
            return self.node._replace(variants={}).options()
        value: Any = self
        for part in path.split("."):
            value = value[part] if isinstance(value, dict) else getattr(value, part)
        return sigil + str(value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ConcreteSpec) and self.node.hash == other.node.hash

    def __hash__(self) -> int:
        return hash(self.node.hash)

    def __str__(self) -> str:
        return str(self.node)


def compiler_spec(spec: ConcreteSpec) -> ConcreteSpec | None:
    """The C compiler of ``spec``; failing that, its C++ or Fortran compiler."""
    return next((spec[name] for name in LANGUAGES if spec.has_virtual_dependency(name)), None)


def _as_set(given: Types) -> set[str]:
    return {given} if isinstance(given, str) else set(given)


class _NoBuild:
    """Replaces the build while a recipe is only being read."""

    def __getattr__(self, name: str) -> Any:
        raise Unsupported("its prefix or its dependencies outside a build")


def bare_spec(name: str, version: Version | None) -> ConcreteSpec:
    """A spec with only a version and a platform, which is enough to compute a URL."""
    return ConcreteSpec(placeholder_spec(name, version or Version(0)), cast(Build, _NoBuild()))
