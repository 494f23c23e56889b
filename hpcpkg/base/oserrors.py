"""Turns an ``OSError`` into an error with a hint."""

from __future__ import annotations

import errno

from hpcpkg.base.errors import HpcpkgError

_LOCATION_HINT = (
    "HPCPKG_ROOT, config:install_tree and config:build_stage choose where hpcpkg writes"
)
FULL_DISK_HINT = (
    f"what was installed is intact; free some space (`hpcpkg clean`, `hpcpkg gc`). {_LOCATION_HINT}"
)
_HINTS = {
    errno.ENOSPC: FULL_DISK_HINT,
    errno.EDQUOT: FULL_DISK_HINT,
    errno.EFBIG: "raise the limit on file size (`ulimit -f`)",
    errno.EACCES: _LOCATION_HINT,
    errno.EROFS: _LOCATION_HINT,
}


def explain_os_error(error: OSError) -> HpcpkgError:
    """An error that names the file and the failure, with a hint where one is known."""
    place = f"{error.filename}: " if error.filename else ""
    return HpcpkgError(f"{place}{error.strerror or error}", hint=_HINTS.get(error.errno or 0, ""))
