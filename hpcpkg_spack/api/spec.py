"""Specs, with the interface that recipes query."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Union, cast

from hpcpkg.model import spec as model
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.host import Platform
from hpcpkg.model.node import Node
from hpcpkg.model.parser import COMPILER_ALIASES, parse_spec
from hpcpkg.model.version import VersionSet
from hpcpkg_spack.api.compiler import compiler_spec
from hpcpkg_spack.api.errors import InstallError, NoHeadersError, NoLibrariesError, Unsupported
from hpcpkg_spack.api.executable import Executable, is_exe
from hpcpkg_spack.api.finding import HeaderList, LibraryList, find_headers, find_libraries
from hpcpkg_spack.api.prefix import Prefix
from hpcpkg_spack.api.values import Architecture, CompilerName, Variants
from hpcpkg_spack.api.version import Version
from hpcpkg_spack.meaning import on_platform

if TYPE_CHECKING:
    from hpcpkg_spack.api.packages import PackageBase
    from hpcpkg_spack.world import World

Types = Union[str, Sequence[str]]
MPI_COMMANDS = ("mpicc", "mpicxx", "mpifc", "mpif77")


class Spec:
    """A spec that a recipe writes out. It stands for its text."""

    concrete = False

    def __init__(self, text: object = "") -> None:
        self.request = parse_spec(str(text))
        self.name = self.request.name
        self.extra_attributes: dict[str, Any] = {}

    @classmethod
    def from_detection(
        cls, text: str, *, extra_attributes: dict[str, Any] | None = None, **_: Any
    ) -> Spec:
        """An install that a recipe has recognised."""
        spec = Spec(text)
        spec.extra_attributes = extra_attributes or {}
        return spec

    @property
    def version(self) -> Version:
        """The one version that this names."""
        return Version(self.request.versions.single)

    def satisfies(self, other: object) -> bool:
        """Whether this says all that ``other`` does of the version and the variants."""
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


class ConcreteSpec(Spec):
    """A node of the graph. What ``spec[name]`` returns shares all but the query with it."""

    __slots__ = ("_query", "_stand_in")
    concrete = True

    def __init__(self, concrete: Concrete, world: World) -> None:
        self._concrete, self.node, self.world = concrete, concrete.node, world
        self._query = self.last_query = Query(concrete.name)
        self._stand_in: ConcreteSpec | None = None
        self.name, self.namespace = concrete.name, self.node.namespace
        site = self.node.external
        self.external, self.external_path = bool(site), site.prefix if site else None
        self.external_modules = list(site.modules) if site else []
        self.extra_attributes = dict(site.attributes) if site else {}

    versions = property(lambda self: VersionSet.exactly(self.node.version))
    architecture = property(lambda self: Architecture(self.node.platform))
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
        return Prefix(self.world.prefix_of(self.node))

    @cached_property
    def package(self) -> PackageBase:
        """The package's recipe, for this spec."""
        return self.world.package_of(self.node)

    @cached_property
    def variants(self) -> Variants:
        """Each variant, with its ``value``."""
        return Variants.of(self.node.variants)

    @cached_property
    def compiler_flags(self) -> dict[str, list[str]]:
        """The flags that were asked for."""
        return {name: list(self.node.flags.get(name, ())) for name in model.FLAG_NAMES}

    @property
    def compiler(self) -> CompilerName | None:
        """The name and version of the compiler. Recipes know some by older names."""
        found = compiler_spec(self)
        older = {name: alias for alias, name in COMPILER_ALIASES.items()}
        return CompilerName(older.get(found.name, found.name), found.version) if found else None

    def dag_hash(self, length: int | None = None) -> str:
        """The hash, or its first characters."""
        return self.node.hash[:length]

    def holds(self, when: model.When) -> bool:
        """Whether every condition of a directive or a decorator is met."""
        return all(self._concrete.satisfies(on_platform(spec)) for spec in when)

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
        return bool(wanted.name) and self.holds((model.Spec(edges=(model.Edge(wanted),)),))

    def __getitem__(self, query: str) -> ConcreteSpec:
        name, _, parameters = query.partition(":")
        if name == "compiler-wrapper":
            return cast(ConcreteSpec, self.world.compiler_wrapper())
        found = self._named(name)
        view = object.__new__(ConcreteSpec)
        view.__dict__ = found.__dict__
        view._query = Query(name, list(filter(None, parameters.split(","))), name != found.name)
        # An extension runs the interpreter of its virtual environment.
        view._stand_in = next(iter(self.dependencies(f"{name}-venv")), None)
        return view

    def _named(self, name: str) -> ConcreteSpec:
        if name == self.name:
            return self
        if found := self._concrete.find(name):
            return self.world.spec_of(found.node)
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
        types, nodes = _words(deptype), self._concrete.graph.nodes
        return [
            DependencyEdge(self, self.world.spec_of(nodes[edge.hash]), edge.virtuals)
            for edge in self.node.dependencies
            if name in (None, edge.name)
            and ("all" in types or types.intersection(edge.types))
            and (not virtuals or _words(virtuals).intersection(edge.virtuals))
        ]

    def dependencies(
        self, name: str | None = None, deptype: Types = "all", *, virtuals: Types = ()
    ) -> list[ConcreteSpec]:
        """As ``edges_to_dependencies``, without the edges."""
        return [edge.spec for edge in self.edges_to_dependencies(name, deptype, virtuals=virtuals)]

    def traverse(
        self, *, root: bool = True, deptype: Types = "all", order: str = "pre"
    ) -> Iterator[ConcreteSpec]:
        """This and all that it reaches through ``deptype``; dependents first, unless "post"."""
        types = model.DEPENDENCY_TYPES if deptype == "all" else _words(deptype)
        nodes = self._concrete.graph.closure([self.node], types)[: None if root else -1]
        return map(self.world.spec_of, nodes if order == "post" else reversed(nodes))

    @property
    def home(self) -> Any:
        """The folder that holds the package's ``bin``, ``lib`` and ``include``."""
        return self._asked("home")

    @property
    def command(self) -> Any:
        """The package's main command."""
        return self._stand_in.command if self._stand_in else self._asked("command")

    @property
    def libs(self) -> LibraryList:
        """The libraries to link."""
        offer = self.world.foreign_offer(self.node)
        if offer and offer.libraries and not self._query.extra_parameters:
            return LibraryList(offer.libraries)
        libraries = self._asked("libs", self._default_libraries)
        if libraries is None:
            raise NoLibrariesError(f"there are no libraries of {self.name} in {self.prefix}")
        return libraries  # type: ignore[no-any-return]

    @property
    def headers(self) -> HeaderList:
        """The headers to include."""
        headers = self._asked("headers", self._default_headers)
        if headers is None:
            raise NoHeadersError(f"there are no headers of {self.name} in {self.prefix}")
        return headers  # type: ignore[no-any-return]

    def _asked(self, attribute: str, default: Any = None) -> Any:
        """What the recipe says for the virtual that was asked for, or else for the package."""
        self.last_query, package = self._query, self.package
        special = f"{self._query.name}_{attribute}".replace("-", "_")
        for name in (special, attribute) if self._query.isvirtual else (attribute,):
            if hasattr(type(package), name):
                return getattr(package, name)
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
        """Recipes give their specs attributes, such as ``mpicc``, when a dependent is set up."""
        if hasattr(type(self), name):
            return object.__getattribute__(self, name)  # a property failed: show its own error
        offer = self.world.foreign_offer(self.node) if name in MPI_COMMANDS else None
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


def _words(given: Types) -> set[str]:
    return {given} if isinstance(given, str) else set(given)


class _NoWorld:
    """Stands where the build would be, while a recipe is only being read."""

    def __getattr__(self, name: str) -> Any:
        raise Unsupported("its prefix or its dependencies outside a build")


def bare_spec(name: str, version: Version | None) -> ConcreteSpec:
    """A version on this kind of machine and nothing more, which is enough to ask for a URL."""
    node = Node(name, version or Version(0), Platform("linux", "", "", os.uname().machine))
    world: Any = _NoWorld()
    return ConcreteSpec(Concrete(Graph(("",), {"": node}), node), world)
