"""Has moved to ``base.locks``."""

from hpcpkg.base.locks.folder import FolderLock

__all__ = ["FolderLock"]
