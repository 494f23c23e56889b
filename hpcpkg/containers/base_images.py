"""The base images that hpcpkg knows, and how each installs its own packages."""

from __future__ import annotations

from typing import NamedTuple


class Installer(NamedTuple):
    """The commands of a distribution's package manager."""

    update: str
    install: str
    clean: str


class System(NamedTuple):
    """A base image, and what it needs in each stage."""

    python: str
    glibc: str
    installer: str
    build: tuple[str, ...]
    final: tuple[str, ...]  # the compilers' run-time libraries


def _rpm(command: str) -> Installer:
    return Installer(f"{command} makecache", f"{command} install -y", f"{command} clean all")


INSTALLERS = {
    "apt": Installer(
        "apt-get update",
        "DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends",
        "rm -rf /var/lib/apt/lists/*",
    ),
    "dnf": _rpm("dnf"),
    "yum": _rpm("yum"),
    "zypper": Installer("zypper -n refresh", "zypper -n install", "zypper clean -a"),
}

_COMMON_TOOLS = ("ca-certificates", "cmake", "file", "git", "make", "patch", "perl", "python3")
_DEBIAN = (
    "apt",
    (*_COMMON_TOOLS, "g++", "gcc", "gfortran", "libc6-dev", "pkgconf"),
    ("libatomic1", "libgfortran5", "libgomp1", "libstdc++6"),
)
_RED_HAT = (
    "dnf",
    (*_COMMON_TOOLS, "diffutils", "findutils", "gcc", "gcc-c++", "gcc-gfortran", "pkgconf"),
    ("libatomic", "libgfortran", "libgomp", "libstdc++"),
)

DEFAULT_SYSTEM = "debian:12"
SYSTEMS = {
    "debian:12": System("3.11", "2.36", *_DEBIAN),
    "debian:13": System("3.13", "2.41", *_DEBIAN),
    "ubuntu:22.04": System("3.10", "2.35", *_DEBIAN),
    "ubuntu:24.04": System("3.12", "2.39", *_DEBIAN),
    "almalinux:9": System("3.9", "2.34", *_RED_HAT),
    "rockylinux:9": System("3.9", "2.34", *_RED_HAT),
}
# The distributions' packages for the tools that a stack may also need at run time.
INTERPRETERS = {"python": "python3", "perl": "perl"}
# rdma-core is never built. For each package manager: its packages for the build and final stages.
RDMA_CORE = {
    "apt": (("libibverbs-dev", "librdmacm-dev"), ("ibverbs-providers", "librdmacm1")),
    "dnf": (("rdma-core-devel",), ("libibverbs", "librdmacm")),
}
