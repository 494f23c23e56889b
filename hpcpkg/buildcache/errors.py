"""What can go wrong between one store and another."""

from __future__ import annotations

from hpcpkg.base.errors import HpcpkgError


class Refused(HpcpkgError):
    """Something in a cache is unsigned, untrusted, altered or malformed, and is not used."""


class CacheFailed(HpcpkgError):
    """A cache cannot be read, or written to."""
