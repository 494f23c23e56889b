"""The installed packages: their folders, receipts, locks and pins."""

from hpcpkg.store.home import Home
from hpcpkg.store.store import Store

__all__ = ["Home", "Store"]
