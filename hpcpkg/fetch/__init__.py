"""Downloads sources, verifies their checksums, and unpacks them.

A warm solve imports this package, so it must not import the modules that do the work.
"""

from hpcpkg.fetch.errors import FetchError, MissingSources, Unavailable
from hpcpkg.fetch.kinds import SourceKind

__all__ = ["FetchError", "MissingSources", "SourceKind", "Unavailable"]
