"""Detects compilers that are used through Cray's wrappers ``cc``, ``CC`` and ``ftn``."""

from __future__ import annotations

import re
from collections.abc import Mapping

from hpcpkg.host.commands import find_command
from hpcpkg.host.detection import DetectedInstall, Detector

_WRAPPERS = {"c": "cc", "cxx": "CC", "fortran": "ftn"}
# For each compiler, its PrgEnv modules and the modules that choose its version.
_MODULES = {
    "cce": r"PrgEnv-cray|cce",
    "gcc": r"PrgEnv-gnu|gcc|gcc-native",
    "intel-oneapi-compilers": r"PrgEnv-intel|intel|intel-oneapi",
    "nvhpc": r"PrgEnv-(nvhpc|nvidia)|nvhpc|nvidia",
}


def with_cray_wrappers(install: DetectedInstall, detector: Detector) -> DetectedInstall:
    """``install`` with Cray's wrappers and modules, if it is the compiler that they now call."""
    modules = _modules_of(install.spec.name, detector.environ)
    wrappers = {role: find_command(name, detector.environ) for role, name in _WRAPPERS.items()}
    if not modules or wrappers["c"] is None or "craype" not in wrappers["c"].parts:
        return install
    reported = detector.output(wrappers["c"], ["--version"])
    if not re.search(rf"(?<![\d.]){re.escape(str(install.spec.versions))}(?!\d)", reported):
        return install
    roles = install.external.attributes.get("compilers", {})
    compilers = {role: str(wrappers.get(role) or path) for role, path in roles.items()}
    attributes = {**install.external.attributes, "compilers": compilers}
    external = install.external._replace(modules=modules, attributes=attributes)
    return install._replace(external=external)


def _modules_of(compiler: str, environ: Mapping[str, str]) -> tuple[str, ...]:
    """The loaded PrgEnv of ``compiler`` and then its own module; none under another PrgEnv."""
    loaded = filter(None, environ.get("LOADEDMODULES", "").split(":"))
    own = [name for name in loaded if re.fullmatch(_MODULES.get(compiler, ""), name.split("/")[0])]
    own.sort(key=lambda name: not name.startswith("PrgEnv-"))
    return tuple(own) if own and own[0].startswith("PrgEnv-") else ()
