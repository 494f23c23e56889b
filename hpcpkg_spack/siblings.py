"""The site's other repositories in Spack's format."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.ops.workspace import Workspace
from hpcpkg.recipe.formats import Location
from hpcpkg_spack.format import SpackFormat


def configured_locations() -> list[Location]:
    """Those that the configuration lists. One that is broken is reported where it is used."""
    found = []
    with suppress(HpcpkgError):
        for path in Workspace().config.repos:
            with suppress(HpcpkgError):
                found.append(SpackFormat().locate(Path(path)))
    return [location for location in found if location]
