"""The machine that packages are built for."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.model.spec import MachineRequest
from hpcpkg.model.version import Version, VersionSet


class UnknownTarget(HpcpkgError):
    """A CPU target that archspec does not know."""


class Platform(NamedTuple):
    """The operating system, libc and CPU target that a node's binaries require."""

    system: str  # "linux"
    os: str  # "debian12"
    libc: str  # the version of glibc; empty for another libc
    target: str  # an archspec name, such as "zen3"

    def __str__(self) -> str:
        return f"{self.system}-{self.os}-{self.target}"


class Host(NamedTuple):
    """The machine that will run what is built: this one, or a profile of the compute nodes."""

    platform: Platform
    cuda_arch: tuple[str, ...] = ()
    cuda_driver: str = ""  # the driver's version, such as "535.104.05"; empty if unknown
    profile: str = ""  # the name in machines.yaml; empty for this machine
    fabrics: tuple[str, ...] = ()  # of FABRICS
    amdgpu_target: tuple[str, ...] = ()  # such as "gfx90a"

    @property
    def gpus(self) -> dict[str, tuple[str, ...]]:
        """The architectures of the machine's GPUs, for each kind of GPU that it has."""
        kinds = {"nvidia": self.cuda_arch, "amd": self.amdgpu_target}
        return {kind: archs for kind, archs in kinds.items() if archs}

    def meets(self, request: MachineRequest) -> bool:
        """Whether ``request`` holds. A condition on an unknown glibc or driver version does not."""
        if request.key == "target":
            return target_matches(self.platform.target, request.value)
        if request.key in ("platform", "os"):
            actual = self.platform.os if request.key == "os" else self.platform.system
            return request.value in (actual, "*")
        if request.key == "host_gpu":
            return request.value in (self.gpus or ["none"])
        if request.key == "host_fabric":
            ofi = ["ofi"] if set(self.fabrics) - {"verbs"} else []
            return request.value in ([*self.fabrics, *ofi] or ["none"])
        known = self.platform.libc if request.key == "host_glibc" else self.cuda_driver
        return bool(known) and Version(known) in VersionSet.parse(request.value)


def target_lineage(name: str) -> list[str]:
    """``name`` and the targets whose code it can run, the most specific first."""
    from archspec.cpu import TARGETS

    if name not in TARGETS:
        raise UnknownTarget(f"{name} is not a known CPU target", hint=did_you_mean(name, TARGETS))
    family = [TARGETS[name], *TARGETS[name].ancestors]
    return [target.name for target in sorted(family, key=lambda each: -len(each.ancestors))]


def target_matches(
    target: str, wanted: str, lineage: Callable[[str], Sequence[str]] = target_lineage
) -> bool:
    """Whether ``target`` is in ``wanted``: ``zen3``, ``x86_64:``, ``:haswell``, or a list."""

    def is_in_range(oldest: str, colon: str, newest: str) -> bool:
        if not colon:
            return oldest in (target, "*")
        if oldest and oldest not in lineage(target):
            return False
        with suppress(UnknownTarget):
            return not newest or target in lineage(newest)
        return False

    return any(is_in_range(*span.partition(":")) for span in wanted.split(","))
