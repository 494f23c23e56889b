"""The site's other repositories in Spack's format."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.plugins import load_plugin, plugin_names
from hpcpkg.ops.workspace import Workspace
from hpcpkg.recipe.formats import Location
from hpcpkg_spack.format import SpackFormat

_GROUP = "hpcpkg.repositories"


def configured_locations() -> list[Location]:
    """Those of the configuration and of plugins. A broken one is reported where it is used."""
    found = []
    with suppress(HpcpkgError):
        brought = (load_plugin(_GROUP, name) or "" for name in plugin_names(_GROUP))
        for path in (*Workspace().config.repos, *brought):
            with suppress(HpcpkgError):
                found.append(SpackFormat().locate(Path(path)))
    return [location for location in found if location]
