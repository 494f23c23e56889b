"""The directives whose arguments go beyond those of hpcpkg's own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from hpcpkg.model.origin import Origin
from hpcpkg.model.spec import FLAG_NAMES, When
from hpcpkg.recipe import directives as core
from hpcpkg.recipe import variants
from hpcpkg.recipe.collector import as_condition, enclosing_class
from hpcpkg.recipe.directives import Condition, directive
from hpcpkg.recipe.info import ResourceDecl
from hpcpkg_spack.api.version import Version
from hpcpkg_spack.sources import resource_sources, top_folder

_SCATTERED = ".resources"


class DeclaredVersion(NamedTuple):
    """``version(...)``, whose URL has to wait until the class is complete."""

    version: Version
    options: Mapping[str, Any]
    origin: Origin


class NonFeatures(NamedTuple):
    """The values of a variant that stand for no ``--with-`` option, such as ``none``."""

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


def _plain(values: Iterable[Any]) -> list[Any]:
    """``values`` as the core takes them."""
    plain: list[Any] = []
    for value in [values] if isinstance(values, ConditionalValues) else values:
        if isinstance(value, ConditionalValues):
            plain += (variants.conditional(each.value, when=each.when) for each in value)
        else:
            plain.append(value)
    return plain


class ValueSets(NamedTuple):
    """Groups of values, of which several may be chosen if they are of one group."""

    sets: variants.DisjointSets
    non_features: tuple[str, ...] = ("none",)

    def with_default(self, default: str) -> ValueSets:
        """The same values with another default."""
        return self._replace(sets=self.sets.with_default(default))

    def with_non_feature_values(self, *values: str) -> ValueSets:
        """The same values, of which ``values`` stand for no option."""
        return self._replace(non_features=(*self.non_features, *values))

    def with_error(self, message: str) -> ValueSets:
        """The same values. The solver words its own explanations."""
        return self

    def allow_empty_set(self) -> ValueSets:
        """The same values, which include ``none`` already."""
        return self

    def prohibit_empty_set(self) -> ValueSets:
        """The same values without ``none``."""
        return self._replace(sets=self.sets.prohibit_empty_set())


def disjoint_sets(*groups: Iterable[Any]) -> ValueSets:
    """Any values of one of ``groups``, or ``none``."""
    return ValueSets(variants.disjoint_sets(*map(_plain, groups)))


def any_combination_of(*values: Any) -> ValueSets:
    """Any of ``values`` together, or ``none``, the default."""
    return ValueSets(variants.any_combination_of(*_plain(values)))


def auto_or_any_combination_of(*values: Any) -> ValueSets:
    """Any of ``values`` together, ``none``, or ``auto``, the default."""
    return ValueSets(variants.auto_or_any_combination_of(*_plain(values)), ("none", "auto"))


@directive
def version(ver: object, checksum: str | None = None, **options: Any) -> None:
    """Declare a version."""
    collector, origin = enclosing_class()
    given = {**options, "checksum": checksum} if checksum else options
    collector.declared.append(DeclaredVersion(Version(ver), given, origin))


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
        enclosing_class()[0].declared.append(NonFeatures(name, values.non_features))
        values = values.sets
    elif isinstance(values, (list, tuple)):
        values = _plain(values)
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
    collector, origin = enclosing_class()
    conditions = (*collector.conditions, *as_condition(when))
    label = name or sources[0].filename
    if isinstance(placement, Mapping):
        folder = f"{_SCATTERED}/{label}"
        collector.declared.append(Placement(folder, destination, placement, conditions))
        destination, placement = _SCATTERED, label
    collector.declared.append(
        ResourceDecl(
            label, sources, destination, placement or top_folder(sources[0]), conditions, origin
        )
    )


def maintainers(*names: str) -> None:
    """Name who looks after the recipe, which changes no build."""


def can_splice(*args: Any, **options: Any) -> None:
    """Allow a binary to be swapped for another. hpcpkg builds what was asked for instead."""
