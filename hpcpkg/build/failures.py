"""Explains an exception that came out of a recipe's code."""

from __future__ import annotations

import re
import traceback

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.oserrors import explain_os_error

# What Python says of a method that is written as in a Spack recipe.
_SPACK_HABIT = (
    r"positional argument: 'prefix'|has no attribute '(spec|prefix)'"
    r"|name '(make|configure|cmake|install|install_tree|mkdirp)' is not defined"
)


def explain_failure(error: Exception) -> HpcpkgError:
    """``error`` with the recipe's line that raised it."""
    if isinstance(error, HpcpkgError):
        return error
    frames = traceback.extract_tb(error.__traceback__)
    in_recipe = [frame for frame in frames if frame.filename.endswith("/package.py")]
    in_recipe = [frame for frame in in_recipe if "/hpcpkg/recipe/" not in frame.filename]
    details = [f"{frame.filename}:{frame.lineno}: {frame.line}" for frame in in_recipe[-1:]]
    if isinstance(error, OSError) and error.strerror:
        plain = explain_os_error(error)
        return HpcpkgError(plain.cause, details=details, hint=plain.hint)
    hint = ""
    if re.search(_SPACK_HABIT, str(error)):
        hint = "a phase is `def install(self, ctx)`, and has ctx.spec, ctx.prefix and ctx.run"
    return HpcpkgError(f"{type(error).__name__}: {error}", details=details, hint=hint)
