"""The small values that a spec's attributes return."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hpcpkg.model.host import Platform
from hpcpkg.model.spec import VariantRequest, VariantValue, value_words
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
        return cls({name: Variant(name, value) for name, value in sorted(values.items())})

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
