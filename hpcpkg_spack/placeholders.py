"""Recognises the recipes that stand for software of the machine, which can only be an external."""

from __future__ import annotations

import dis
from types import FunctionType

from hpcpkg_spack.api.packages import PackageBase

# Placeholders whose code does not show it.
_NAMED = frozenset(
    {"compiler-wrapper", "gcc-runtime", "glibc", "musl", "essl", "spectrum-mpi", "mpt"}
)
_RAISE = dis.opmap["RAISE_VARARGS"]
_RETURNS = (code for name, code in dis.opmap.items() if name.startswith("RETURN_"))
_BRANCHES_AND_EXITS = frozenset({*dis.hasjrel, *dis.hasjabs, *_RETURNS, _RAISE})


def is_placeholder(recipe: type[PackageBase]) -> bool:
    """Whether the recipe has nothing to build: most say so by raising in ``install``."""
    fetcher = getattr(getattr(recipe, "fetcher", None), "fget", None)
    return recipe.name in _NAMED or any(
        map(_always_raises, (fetcher, getattr(recipe, "install", None)))
    )


def _always_raises(function: object) -> bool:
    """Whether ``function`` reaches a ``raise`` with no branch or return on the way."""
    # Few functions raise at all, and disassembling every one would slow the index down.
    if not isinstance(function, FunctionType) or _RAISE not in function.__code__.co_code[::2]:
        return False
    steps = (each.opcode for each in dis.get_instructions(function))
    return next(step for step in steps if step in _BRANCHES_AND_EXITS) == _RAISE
