"""Captures a recipe's in-memory state, which a resumed build would lose."""

from __future__ import annotations

import os
import sys
from types import FunctionType, ModuleType

from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package


def state_of(package: Package, ctx: Context) -> object:
    """A value that changes if the recipe's objects or modules or the process's settings do."""
    roots = {cls.__module__ for cls in type(package).__mro__[:-1]}
    roots = {name for name in roots if name.partition(".")[0] not in ("hpcpkg", "hpcpkg_spack")}
    own = {name for name in list(sys.modules) if name in roots or name.partition(".")[0] in roots}
    seen: dict[int, object] = {}  # keeps the values alive, so that no id is reused

    def as_data(value: object) -> object:
        """``value`` as plain data. Only the recipe's own classes and functions are inspected."""
        if isinstance(value, (list, tuple, dict)) or hasattr(value, "__dict__"):
            is_foreign = isinstance(value, (type, FunctionType)) and value.__module__ not in own
            if id(value) in seen or is_foreign or isinstance(value, ModuleType):
                return None
            seen[id(value)] = value
        if isinstance(value, dict):
            return {key: as_data(item) for key, item in value.items() if str(key)[:2] != "__"}
        if isinstance(value, (list, tuple)):
            return list(map(as_data, value))
        if isinstance(value, FunctionType):
            return as_data([value.__defaults__, vars(value)])
        return as_data(dict(vars(value))) if hasattr(value, "__dict__") else repr(value)

    modules = [as_data(vars(sys.modules[name])) for name in sorted(own)]
    process = (dict(os.environ), os.getcwd(), list(sys.path))
    return repr(vars(package)), modules, process, dict(ctx.env), ctx.source, ctx.jobs
