"""The errors of binary caches."""

from __future__ import annotations

from hpcpkg.base.errors import HpcpkgError


class Refused(HpcpkgError):
    """Something in a cache is unsigned, untrusted, altered or malformed, and is not used."""


class CacheFailed(HpcpkgError):
    """A cache cannot be read, or written to."""


def one_line(error: HpcpkgError) -> str:
    """An error's cause and hint on one line, for a warning."""
    return f"{error.cause}; {error.hint}" if error.hint else error.cause


def cache_failure(what: str, error: HpcpkgError | OSError) -> CacheFailed:
    """``error`` as a ``CacheFailed`` whose cause starts with ``what``."""
    if isinstance(error, HpcpkgError):
        return CacheFailed(f"{what}: {error.cause}", details=error.details, hint=error.hint)
    return CacheFailed(": ".join(str(p) for p in (what, error.filename, error.strerror) if p))
