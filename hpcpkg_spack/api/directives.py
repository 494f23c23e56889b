"""The directives that differ from those of ``hpcpkg.package``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Union

from hpcpkg import package as core
from hpcpkg.formats import (
    FLAG_NAMES,
    ResourceDecl,
    Spec,
    declare,
    directive,
    directive_scope,
    parse_spec,
)
from hpcpkg_spack.api.version import Version
from hpcpkg_spack.sources import resource_sources, top_folder
from hpcpkg_spack.translation import When

Condition = Union[Spec, str, bool, None]
_UNPACK_FOLDER = ".resources"


class DeclaredVersion(NamedTuple):
    """``version(...)``. Its URL can be computed only when the class is complete."""

    version: Version
    options: Mapping[str, Any]
    origin: Any


class DeclaredExtension(NamedTuple):
    """``extends(...)``."""

    name: str
    when: When
    origin: Any


class NonFeatures(NamedTuple):
    """The values of a variant that have no ``--with-`` option, such as ``none``."""

    variant: str
    values: tuple[str, ...]


class Placement(NamedTuple):
    """A resource whose files go to several places. It is unpacked in ``folder`` first."""

    folder: str
    destination: str
    targets: Mapping[str, str]
    when: When


class ConditionalValue(NamedTuple):
    """One value of a variant, and when it may be chosen."""

    value: Any
    when: Condition


class ConditionalValues(tuple[ConditionalValue, ...]):
    """What ``conditional`` returns. Recipes loop over it."""


def conditional(*values: Any, when: Condition) -> ConditionalValues:
    """Values of a variant that can be chosen only where ``when`` holds."""
    return ConditionalValues(ConditionalValue(value, when) for value in values)


def _core_values(values: Iterable[Any]) -> list[Any]:
    """Convert ``values`` to the form that ``hpcpkg.package`` takes."""
    converted: list[Any] = []
    for value in [values] if isinstance(values, ConditionalValues) else values:
        if isinstance(value, ConditionalValues):
            converted += (core.conditional(each.value, when=each.when) for each in value)
        else:
            converted.append(value)
    return converted


class ValueSets(NamedTuple):
    """Groups of values, of which several may be chosen if they are of one group."""

    sets: Any  # what disjoint_sets of hpcpkg.package returns
    non_features: tuple[str, ...] = ("none",)

    def with_default(self, default: str) -> ValueSets:
        """The same values with another default."""
        return self._replace(sets=self.sets.with_default(default))

    def with_non_feature_values(self, *values: str) -> ValueSets:
        """The same values, of which ``values`` have no ``--with-`` option."""
        return self._replace(non_features=(*self.non_features, *values))

    def with_error(self, message: str) -> ValueSets:
        """Ignore ``message``: the solver writes its own explanations."""
        return self

    def allow_empty_set(self) -> ValueSets:
        """The same values, which include ``none`` already."""
        return self

    def prohibit_empty_set(self) -> ValueSets:
        """The same values without ``none``."""
        return self._replace(sets=self.sets.prohibit_empty_set())


def disjoint_sets(*groups: Iterable[Any]) -> ValueSets:
    """Any values of one of ``groups``, or ``none``."""
    return ValueSets(core.disjoint_sets(*map(_core_values, groups)))


def any_combination_of(*values: Any) -> ValueSets:
    """Any of ``values`` together, or ``none``, the default."""
    return ValueSets(core.any_combination_of(*_core_values(values)))


def auto_or_any_combination_of(*values: Any) -> ValueSets:
    """Any of ``values`` together, ``none``, or ``auto``, the default."""
    return ValueSets(core.auto_or_any_combination_of(*_core_values(values)), ("none", "auto"))


@directive
def version(ver: object, checksum: str | None = None, **options: Any) -> None:
    """Declare a version."""
    given = {**options, "checksum": checksum} if checksum else options
    declare(DeclaredVersion(Version(ver), given, directive_scope()[1]))


@directive
def extends(
    spec: Spec | str, when: Condition = None, type: Any = ("build", "run"), **options: Any
) -> None:
    """Declare that the package is an extension of ``spec``."""
    core.extends(spec, when=when, type=type, **options)
    declare(DeclaredExtension(parse_spec(str(spec)).name, *directive_scope(when)))


def variant(
    name: str,
    default: Any = None,
    description: str = "",
    values: Any = None,
    *args: Any,
    **options: Any,
) -> None:
    """Declare a build option."""
    if isinstance(values, ValueSets):
        declare(NonFeatures(name, values.non_features))
        values = values.sets
    elif isinstance(values, (list, tuple)):
        values = _core_values(values)
    name = f"{name}_" if name in FLAG_NAMES else name
    # What is left out may come from `default_args`.
    given = {"default": default, "description": description or None, "values": values}
    options.update(zip(("multi", "validator", "when", "sticky"), args))
    core.variant(name, **{key: each for key, each in given.items() if each is not None}, **options)


def build_system(*values: Any, default: str | None = None, **options: Any) -> None:
    """Declare the build systems that can build the package, as the variant ``build_system``."""
    first = values[0][0].value if isinstance(values[0], ConditionalValues) else values[0]
    variant("build_system", default or first, "The build system", values, multi=False, **options)


@directive
def resource(
    *,
    name: str = "",
    destination: str = "",
    placement: str | Mapping[str, str] | None = None,
    when: Condition = None,
    **options: Any,
) -> None:
    """Declare more code, to be put in the source tree."""
    sources = resource_sources(options)
    conditions, origin = directive_scope(when)
    label = name or sources[0].filename
    if isinstance(placement, Mapping):
        folder = f"{_UNPACK_FOLDER}/{label}"
        declare(Placement(folder, destination, placement, conditions))
        destination, placement = _UNPACK_FOLDER, label
    placement = placement or top_folder(sources[0])
    declare(ResourceDecl(label, sources, destination, placement, conditions, origin))


def maintainers(*names: str) -> None:
    """Do nothing: the maintainers do not affect a build."""


def can_splice(*args: Any, **options: Any) -> None:
    """Do nothing: hpcpkg builds what was requested, and never swaps one binary for another."""
