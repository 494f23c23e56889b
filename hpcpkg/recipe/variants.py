"""The forms that the ``values`` and ``default`` of a variant can take."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from hpcpkg.model.spec import Spec, VariantValue, value_words
from hpcpkg.recipe.collector import DirectiveError, as_condition
from hpcpkg.recipe.info import IMPLICIT_GPU_VARIANTS, ValueDecl, VariantDecl

_BOOLEAN = (ValueDecl("false"), ValueDecl("true"))


class Conditional(NamedTuple):
    """Values that exist only under a condition."""

    values: tuple[ValueDecl, ...]


class DisjointSets(NamedTuple):
    """Groups of values. Several may be chosen, if they are of one group."""

    groups: tuple[tuple[ValueDecl, ...], ...]
    default: str = "none"

    def with_default(self, default: str) -> DisjointSets:
        """The same values with another default, such as ``"ucx,cma"``."""
        return self._replace(default=default)

    def prohibit_empty_set(self) -> DisjointSets:
        """The same values without ``none``."""
        return self._replace(groups=tuple(g for g in self.groups if g != (ValueDecl("none"),)))


def conditional(*values: Any, when: Spec | str | bool | None) -> Conditional:
    """Values of a variant that can be chosen only where ``when`` holds."""
    return Conditional(tuple(ValueDecl(_word(value), as_condition(when)) for value in values))


def disjoint_sets(*groups: Iterable[Any]) -> DisjointSets:
    """Any values of one of ``groups``, or ``none``."""
    return DisjointSets(tuple(dict.fromkeys(map(_flattened, [("none",), *groups]))))


def any_combination_of(*values: Any) -> DisjointSets:
    """Any of ``values`` together, or ``none``, the default."""
    return disjoint_sets(values)


def auto_or_any_combination_of(*values: Any) -> DisjointSets:
    """Any of ``values`` together, ``none``, or ``auto``, the default."""
    return disjoint_sets(("auto",), values).with_default("auto")


def declare_variant(name: str, default: Any, values: Any, multi: Any, gpu: str) -> VariantDecl:
    """The declaration for the arguments of ``variant``."""
    groups: tuple[tuple[str, ...], ...] = ()
    allowed: tuple[ValueDecl, ...] | None
    if isinstance(values, DisjointSets):
        default, multi = values.default if default is None else default, True
        allowed = tuple(value for group in values.groups for value in group)
        groups = tuple(tuple(each.value for each in group) for group in values.groups)
    elif values is None:
        allowed = _BOOLEAN if _word(default) in ("true", "false") else None
    else:
        allowed = None if callable(values) or values == "*" else _flattened(values)
    if default is None:
        raise DirectiveError(f"the variant {name} needs a default")

    chosen: VariantValue = _word(default)
    if multi:
        words = default.split(",") if isinstance(default, str) else default
        words = words if isinstance(words, (list, tuple, set)) else [words]
        chosen = tuple(sorted({_word(word).strip() for word in words}))
    elif allowed is not None and set(allowed) == set(_BOOLEAN):
        chosen = chosen == "true"
    gpu = gpu or IMPLICIT_GPU_VARIANTS.get(name, "")
    return VariantDecl(name, chosen, allowed, bool(multi), groups, gpu=gpu)


def invalid_default_error(decl: VariantDecl) -> DirectiveError | None:
    """The error for a variant whose default is not a valid choice of its values, if any."""
    values, words = [each.value for each in decl.values or ()], value_words(decl.default)
    invalid = [word for word in words if decl.values is not None and word not in values]
    if invalid:
        cause = f"the default {invalid[0]} is not a value of the variant {decl.name}"
        error = DirectiveError(cause, hint=f"choose from {', '.join(values)}")
    elif decl.groups and not any(set(words) <= set(group) for group in decl.groups):
        cause = f"the default of the variant {decl.name} has values of several sets"
        error = DirectiveError(cause, hint="choose them from one set")
    else:
        return None
    error.origin = decl.origin
    return error


def _word(value: Any) -> str:
    text = str(value)
    return text.lower() if text.lower() in ("true", "false") else text


def _flattened(values: Iterable[Any]) -> tuple[ValueDecl, ...]:
    flat: list[ValueDecl] = []
    for value in [values] if isinstance(values, (str, Conditional)) else values:
        flat += value.values if isinstance(value, Conditional) else [ValueDecl(_word(value))]
    return tuple(flat)
