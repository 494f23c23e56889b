"""Turns an exception from a recipe's code into an error for the user."""

from __future__ import annotations

import re
import traceback

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.oserrors import explain_os_error

# Python's messages when a method is written as it would be in a Spack recipe.
_SPACK_STYLE_ERROR = (
    r"positional argument: 'prefix'|has no attribute '(spec|prefix)'"
    r"|name '(make|configure|cmake|install|install_tree|mkdirp)' is not defined"
)


def explain_failure(error: BaseException) -> HpcpkgError:
    """Convert ``error`` to an ``HpcpkgError`` that quotes the recipe's line that raised it."""
    if isinstance(error, HpcpkgError):
        return error
    frames = traceback.extract_tb(error.__traceback__)
    in_recipe = [frame for frame in frames if frame.filename.endswith("/package.py")]
    in_recipe = [frame for frame in in_recipe if "/hpcpkg/recipe/" not in frame.filename]
    details = [f"{frame.filename}:{frame.lineno}: {frame.line}" for frame in in_recipe[-1:]]
    if isinstance(error, OSError) and error.strerror:
        explained = explain_os_error(error)
        return HpcpkgError(explained.cause, details=details, hint=explained.hint)
    hint = ""
    if re.search(_SPACK_STYLE_ERROR, str(error)):
        hint = "a phase is `def install(self, ctx)`, and has ctx.spec, ctx.prefix and ctx.run"
    return HpcpkgError(f"{type(error).__name__}: {error}", details=details, hint=hint)
