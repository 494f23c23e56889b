"""Maps compiler packages to the compiler names and versions in archspec's table."""

from __future__ import annotations

from hpcpkg.model.version import Version, VersionSet

_ARCHSPEC_NAMES = {
    "llvm": "clang",
    "llvm-amdgpu": "clang",
    "intel-oneapi-compilers": "oneapi",
    "intel-oneapi-compilers-classic": "intel",
    "acfl": "arm",
}
# For vendors with their own version numbers: their first release based on each LLVM release.
_RELEASES = {
    "llvm-amdgpu": {"5.0": "14", "5.7": "17", "6.2": "18", "6.4": "19", "7.0": "20", "7.2": "22"}
}


def archspec_name(package: str) -> str:
    """archspec's name for the compiler of ``package``."""
    return _ARCHSPEC_NAMES.get(package, package)


def archspec_version(package: str, version: Version) -> Version:
    """The version by which archspec knows a release of ``package``."""
    releases = _RELEASES.get(package, {})
    bases = (base for first, base in releases.items() if Version(first) <= version)
    return max(map(Version, bases), default=version)


def vendor_versions(package: str, versions: VersionSet) -> VersionSet:
    """The releases of ``package`` whose compilers are among archspec's ``versions``."""
    if package not in _RELEASES:
        return versions
    firsts = (first for first, base in _RELEASES[package].items() if Version(base) in versions)
    return next((VersionSet.parse(f"{first}:") for first in firsts), VersionSet(()))
