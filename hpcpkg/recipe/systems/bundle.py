"""Packages that only group other packages."""

from __future__ import annotations

from hpcpkg.recipe.package import Package


class BundlePackage(Package):
    """Has dependencies and a run environment, and no code."""

    has_code = False
    phases = ("install",)
    _revision = 1
