"""The small values that a spec's attributes return."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hpcpkg.formats import COMPILER_ALIASES, FLAG_NAMES, VariantDecl, declarations, parse_spec
from hpcpkg_spack.api.version import Version

if TYPE_CHECKING:
    from hpcpkg.api import Node


class Variant:
    """``spec.variants[name]``."""

    def __init__(self, name: str, value: Any, node: Node) -> None:
        self.name, self.value, self._node = name, value, node

    @property
    def values(self) -> tuple[Any, ...]:
        """The value as a tuple, even if there is only one."""
        return self.value if isinstance(self.value, tuple) else (self.value,)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def __str__(self) -> str:
        return self._node._replace(variants={self.name: self.value}, flags={}).options()


class Variants(dict[str, Variant]):
    """``spec.variants``."""

    def __init__(self, node: Node) -> None:
        self._node = node
        for key, value in sorted(node.variants.items()):
            # A variant with the name of a compiler flag, such as cflags, is cflags_ in a spec.
            name = key[:-1] if key[:-1] in FLAG_NAMES else key
            self[name] = Variant(name, value, node)

    def add_missing(self, recipe: type) -> None:
        """Add the variants of ``recipe`` that the node lacks: off if boolean, else the default."""
        for each in reversed(list(declarations(recipe, VariantDecl))):
            value = False if each.default is True else each.default
            self.setdefault(each.name, Variant(each.name, value, self._node))

    @property
    def dict(self) -> Variants:
        """The same mapping."""
        return self


class Architecture:
    """``spec.architecture``."""

    def __init__(self, node: Node) -> None:
        self._platform = node.platform
        self.platform, self.os = node.platform.system, node.platform.os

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


@dataclass(frozen=True)
class CompilerName:
    """``spec.compiler``. It is no tuple, since recipes format it with ``%``."""

    name: str
    version: Version

    def satisfies(self, other: object) -> bool:
        """Whether this is the compiler ``other``, under either name, in one of its versions."""
        wanted = parse_spec(str(other))
        names = ("", self.name, COMPILER_ALIASES.get(self.name))
        return wanted.name in names and self.version in wanted.versions

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"
