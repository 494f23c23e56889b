"""The small values that a spec's attributes return."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hpcpkg.model.host import Platform
from hpcpkg.model.spec import FLAG_NAMES, VariantRequest, VariantValue, value_words
from hpcpkg.recipe.collector import declarations
from hpcpkg.recipe.info import VariantDecl
from hpcpkg_spack.api.version import Version


class Variant:
    """``spec.variants[name]``."""

    def __init__(self, name: str, value: VariantValue) -> None:
        self.name, self.value = name, value

    @property
    def values(self) -> tuple[Any, ...]:
        """The value as a tuple, even if there is only one."""
        return self.value if isinstance(self.value, tuple) else (self.value,)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def __str__(self) -> str:
        return str(VariantRequest(self.name, value_words(self.value)))


class Variants(dict[str, Variant]):
    """``spec.variants``."""

    @classmethod
    def of(cls, values: Mapping[str, VariantValue]) -> Variants:
        """The variants of a node."""
        # A variant named as compiler flags are, such as cflags, is cflags_ in a spec.
        names = {name: name[:-1] if name[:-1] in FLAG_NAMES else name for name in sorted(values)}
        return cls({own: Variant(own, values[name]) for name, own in names.items()})

    def complete_from(self, recipe: type) -> None:
        """Add the variants that ``recipe`` expects and the node lacks: off, or their default."""
        for each in reversed(list(declarations(recipe))):
            if type(each) is VariantDecl and each.name not in self:
                self[each.name] = Variant(each.name, each.default is not True and each.default)

    @property
    def dict(self) -> Variants:
        """The same mapping."""
        return self


class Architecture:
    """``spec.architecture``."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self.platform, self.os = platform.system, platform.os

    @property
    def target(self) -> Any:
        """The CPU, as archspec describes it."""
        from archspec.cpu import TARGETS, generic_microarchitecture

        name = self._platform.target
        return TARGETS.get(name) or generic_microarchitecture(name)

    def __contains__(self, text: str) -> bool:
        return text in str(self)

    def __str__(self) -> str:
        return str(self._platform)


class CompilerName(NamedTuple):
    """``spec.compiler``."""

    name: str
    version: Version

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"
