"""Finds the prefix and the compilers of an external that is given by its modules."""

from __future__ import annotations

import os
from typing import Any

from hpcpkg.base.disk_cache import CacheEntry, stamps
from hpcpkg.host.commands import find_command
from hpcpkg.host.site_modules import SiteModuleError, load_modules, prefix_from_changes
from hpcpkg.model.envops import apply_ops
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.workspace import Workspace

_CACHE_FORMAT = 1


def with_paths(workspace: Workspace, decl: ExternalDecl) -> ExternalDecl:
    """``decl`` with a prefix, and a full path for each compiler. May raise ``SiteModuleError``."""
    external = decl.external
    compilers = external.attributes.get("compilers", {})
    bare = sorted(command for command in compilers.values() if "/" not in command)
    if external.prefix and not bare:
        return decl
    found = _cached_paths(workspace, decl, bare) if external.modules else {"commands": {}}
    prefix = external.prefix or found["prefix"]
    paths = {
        language: found["commands"].get(command) or os.path.join(prefix, "bin", command)
        for language, command in compilers.items()
    }
    attributes = {**external.attributes, "compilers": paths} if paths else external.attributes
    return decl._replace(external=external._replace(prefix=prefix, attributes=attributes))


def _cached_paths(workspace: Workspace, decl: ExternalDecl, commands: list[str]) -> Any:
    """The prefix and the path of each command. They are cached, since modules load slowly."""
    node = [workspace.local_host.platform.os, os.uname().machine]
    key = [_CACHE_FORMAT, *node, str(decl.spec), decl.external.prefix, decl.external.modules]
    entry = CacheEntry(workspace.cache_dir / "site-modules", [key, commands])
    if cached := entry.get(lambda found: os.path.isdir(found["prefix"]) and found):
        return cached
    loaded = load_modules(decl.external.modules, workspace.environ)
    prefix = decl.external.prefix or prefix_from_changes(decl.spec.name, loaded.ops)
    if not prefix:
        raise SiteModuleError(
            f"loading {' '.join(decl.external.modules)} does not show where {decl.spec.name} is",
            hint="give the external a `prefix` too",
        )
    environ = apply_ops({"PATH": ""}, loaded.ops)
    paths = {name: str(find_command(name, environ) or "") for name in commands}
    found = {"prefix": str(prefix), "commands": paths}
    entry.put(found, stamps(loaded.files))
    return found
