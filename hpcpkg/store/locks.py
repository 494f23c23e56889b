"""Has moved to ``base.locks``."""

from hpcpkg.base.locks.inheritable import Lock, LocksUnsupported

__all__ = ["Lock", "LocksUnsupported"]
