"""Describes this node: operating system, C library, CPU, GPUs and fabric."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from hpcpkg.base.disk_cache import CacheEntry, stamp
from hpcpkg.base.programs import run_briefly
from hpcpkg.host.commands import find_command, read_start
from hpcpkg.host.cpu import cpu_identity, unrunnable_targets
from hpcpkg.host.gpu_models import cuda_arch_of
from hpcpkg.model.host import Host, Platform

_CACHE_FORMAT = 1
_DRIVER = "/proc/driver/nvidia"
# RDMA drivers whose hardware is reached through libfabric. All others are used through verbs.
_FABRIC_OF_DRIVER = {"efa": "efa", "hfi1": "omnipath"}


def detect_host(cache_dir: Path, environ: Mapping[str, str]) -> Host:
    """Describe this node. CPU and GPUs are cached by kind of node, as many may share one home."""
    smi = find_command("nvidia-smi", environ)
    release = read_start("/etc/os-release") or read_start("/usr/lib/os-release")
    system = Platform(sys.platform, os_name(release), _glibc_version(), "")
    fabrics = node_fabrics()
    key = [_CACHE_FORMAT, cpu_identity(), _gpu_identity(), f"{smi} {stamp(smi)}" if smi else ""]
    cached = CacheEntry(cache_dir / "hosts", key)

    def describe(target: str, cuda_arch: Sequence[str], driver: str) -> Host:
        platform, amd = system._replace(target=target), node_amd_gpus()
        return Host(platform, tuple(cuda_arch), driver, fabrics=fabrics, amdgpu_target=amd)

    known: Host | None = cached.get(lambda fields: describe(*fields))
    if known:
        return known

    import archspec.cpu

    target = archspec.cpu.host().name
    unrunnable_targets(cache_dir)  # so that `load` finds the answer, and needs no archspec
    cuda_arch, driver = _gpus(smi, environ) if smi else ((), "")
    # With a driver loaded, the GPUs may only be hidden from this job.
    if cuda_arch or not (smi and os.path.exists(_DRIVER)):
        cached.put([target, cuda_arch, driver])
    return describe(target, cuda_arch, driver)


def node_fabrics(sysfs: Path = Path("/sys")) -> tuple[str, ...]:
    """The node's fabrics, sorted. RDMA that software emulates over Ethernet does not count."""
    found = {"slingshot" for _ in sysfs.glob("class/cxi/*")}
    for driver in sysfs.glob("class/infiniband/*/device/driver"):
        if not driver.parent.parent.name.startswith(("rxe", "siw")):
            found.add(_FABRIC_OF_DRIVER.get(driver.resolve().name, "verbs"))
    return tuple(sorted(found))


def node_amd_gpus(sysfs: Path = Path("/sys")) -> tuple[str, ...]:
    """The LLVM targets of the AMD GPUs that the kernel's driver lists, sorted."""
    found = set()
    for agent in sysfs.glob("class/kfd/kfd/topology/nodes/*/properties"):
        # The number is 0 for a CPU, and 90010 for gfx90a.
        if number := re.search(r"(?m)^gfx_target_version (\d+)(\d\d)(\d\d)$", read_start(agent)):
            major, minor, step = map(int, number.groups())
            found.add(f"gfx{major}{minor:x}{step:x}")
    return tuple(sorted(found))


def os_name(release: str) -> str:
    """``rhel9`` or ``ubuntu22.04``, from the text of os-release."""
    lines = (line.partition("=") for line in release.splitlines())
    fields = {key: value.strip("\"' ") for key, _, value in lines}
    name, version = fields.get("ID") or sys.platform, fields.get("VERSION_ID", "")
    # Point releases keep binary compatibility, but Ubuntu's second number is part of the release.
    return re.sub(r"[^\w.]", "_", name + (version if name == "ubuntu" else version.split(".")[0]))


def _glibc_version() -> str:
    try:
        return (os.confstr("CS_GNU_LIBC_VERSION") or "").rpartition(" ")[2]
    except (OSError, ValueError):
        return ""


def _gpu_identity() -> list[str]:
    if not os.path.exists(_DRIVER):
        return []
    cards = sorted(Path(_DRIVER).glob("gpus/*/information"))
    models = [read_start(card).partition("\n")[0] for card in cards]
    # A container may not show the models, and then only the node's name distinguishes nodes.
    return [read_start(f"{_DRIVER}/version"), *(models or [os.uname().nodename])]


def _gpus(smi: Path, environ: Mapping[str, str]) -> tuple[tuple[str, ...], str]:
    """The compute capabilities of the GPUs, and the driver's version."""
    for field in ("compute_cap", "name"):
        query = [str(smi), f"--query-gpu={field},driver_version", "--format=csv,noheader"]
        outcome = run_briefly(query, environ)
        if outcome.status is None:
            break
        rows = re.findall(r"(?m)^(.+), *(\d+(?:\.\d+)+)\s*$", outcome.stdout)
        found = {_capability(gpu) for gpu, _ in rows} - {""}
        if outcome.status == 0 and rows and (found or field == "name"):
            return tuple(sorted(found)), rows[0][1]
    return (), ""


def _capability(gpu: str) -> str:
    # The nvidia-smi of an older driver can report only the model.
    return gpu.replace(".", "") if re.fullmatch(r"\d+\.\d", gpu) else cuda_arch_of(gpu)
