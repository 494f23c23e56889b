"""Refuses to compile a package for a platform that this machine cannot produce code for."""

from __future__ import annotations

import os

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.host import target_lineage
from hpcpkg.model.node import Node
from hpcpkg.model.version import Version


def check_can_compile(node: Node) -> None:
    """Fail unless this machine's compilers produce code for the platform of ``node``."""
    here, family = os.uname(), target_lineage(node.platform.target)[-1]
    libc = (os.confstr("CS_GNU_LIBC_VERSION") or "").partition(" ")[2] if node.platform.libc else ""
    if family != here.machine:
        problem = f"is for {family}, and {here.nodename} is {here.machine}"
    elif libc and Version(libc) > Version(node.platform.libc):
        problem = f"is for glibc {node.platform.libc}, and {here.nodename} has {libc}"
    else:
        return
    raise HpcpkgError(
        f"{node.label} {problem}: hpcpkg does not cross-compile",
        hint="build on a node of that platform, or solve again for this machine",
    )
