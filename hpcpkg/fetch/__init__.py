"""Downloads sources, verifies their checksums, and unpacks them.

A warm solve imports this package, so the modules that do the work are imported on first use.
"""

from hpcpkg.fetch.errors import FetchError, MissingSources, Unavailable
from hpcpkg.fetch.fetcher import Fetcher
from hpcpkg.fetch.kinds import SourceKind
from hpcpkg.fetch.unpacking import unpack

__all__ = ["FetchError", "Fetcher", "MissingSources", "SourceKind", "Unavailable", "unpack"]
