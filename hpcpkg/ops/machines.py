"""`hpcpkg machine detect`: makes a machine profile of this node."""

from __future__ import annotations

from typing import Any

from hpcpkg.config.changes import edit_section, merge_setting, written_key
from hpcpkg.config.edit import Document
from hpcpkg.model.host import Host
from hpcpkg.workspace import Workspace

_DETECTED = ("target", "os", "glibc", "cuda_arch", "cuda_driver", "amdgpu_target", "fabric")


def profile_of(host: Host) -> dict[str, Any]:
    """``host`` as an entry of machines.yaml."""
    platform = host.platform
    gpus = (list(host.cuda_arch), host.cuda_driver, list(host.amdgpu_target))
    values = (platform.target, platform.os, platform.libc, *gpus, list(host.fabrics) or "none")
    return {key: value for key, value in zip(_DETECTED, values) if value}


def save_profile(workspace: Workspace, name: str) -> None:
    """Record this node as the machine ``name``. Keys that are not detected keep their values."""
    profile = profile_of(workspace.local_host)

    def change(document: Document) -> None:
        merge_setting(document, ["machines", name], profile)
        machines = document[written_key(document, "machines")]
        for key in set(_DETECTED) - profile.keys():
            machines[written_key(machines, name)].pop(key, None)

    edit_section(workspace.config, "machines", change)
