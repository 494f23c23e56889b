"""Describes what a recipe's code can hand from one phase to the next without a file."""

from __future__ import annotations

import os
import sys
from types import FunctionType, ModuleType

from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package


def state_of(package: Package, ctx: Context) -> object:
    """A value that changes with the recipe's objects and modules, and the process's settings."""
    tops = {cls.__module__ for cls in type(package).__mro__[:-1]}
    tops = {name for name in tops if name.partition(".")[0] not in ("hpcpkg", "hpcpkg_spack")}
    own = {name for name in list(sys.modules) if name in tops or name.partition(".")[0] in tops}
    seen: dict[int, object] = {}  # the values are held, so that no id is used twice

    def described(value: object) -> object:
        """``value`` as plain data. Only the recipe's own classes and functions are opened."""
        if isinstance(value, (list, tuple, dict)) or hasattr(value, "__dict__"):
            is_foreign = isinstance(value, (type, FunctionType)) and value.__module__ not in own
            if id(value) in seen or is_foreign or isinstance(value, ModuleType):
                return None
            seen[id(value)] = value
        if isinstance(value, dict):
            return {key: described(item) for key, item in value.items() if str(key)[:2] != "__"}
        if isinstance(value, (list, tuple)):
            return list(map(described, value))
        if isinstance(value, FunctionType):
            return described([value.__defaults__, vars(value)])
        return described(dict(vars(value))) if hasattr(value, "__dict__") else repr(value)

    modules = [described(vars(sys.modules[name])) for name in sorted(own)]
    process = (dict(os.environ), os.getcwd(), list(sys.path))
    return repr(vars(package)), modules, process, dict(ctx.env), ctx.source, ctx.jobs
