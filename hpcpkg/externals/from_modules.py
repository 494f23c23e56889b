"""Finds the prefix and the compilers of an external that is given by its modules."""

from __future__ import annotations

import json
import os
import zlib
from contextlib import suppress
from typing import Any

from hpcpkg.base.files import write_atomically
from hpcpkg.host.commands import find_command, stamp
from hpcpkg.host.site_modules import SiteModuleError, load_modules, prefix_from_changes
from hpcpkg.model.envops import apply_ops
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.workspace import Workspace

_CACHE_FORMAT = 1


def located(workspace: Workspace, decl: ExternalDecl) -> ExternalDecl:
    """``decl`` with a prefix, and a full path for each compiler. May raise ``SiteModuleError``."""
    external = decl.external
    compilers = external.attributes.get("compilers", {})
    bare = sorted(command for command in compilers.values() if "/" not in command)
    if external.prefix and not bare:
        return decl
    answer = _cached_answer(workspace, decl, bare) if external.modules else {"commands": {}}
    prefix = external.prefix or answer["prefix"]
    paths = {
        language: answer["commands"].get(command) or os.path.join(prefix, "bin", command)
        for language, command in compilers.items()
    }
    attributes = {**external.attributes, "compilers": paths} if paths else external.attributes
    return decl._replace(external=external._replace(prefix=prefix, attributes=attributes))


def _cached_answer(workspace: Workspace, decl: ExternalDecl, commands: list[str]) -> dict[str, Any]:
    """A module system takes up to seconds, so it is asked again only when a file has changed."""
    node = [workspace.local_host.platform.os, os.uname().machine]
    key = [_CACHE_FORMAT, *node, str(decl.spec), decl.external.prefix, *decl.external.modules]
    text = json.dumps([key, commands])
    path = workspace.cache_dir / "site-modules" / f"{zlib.crc32(text.encode()):08x}.json"
    with suppress(OSError, ValueError, TypeError, LookupError):
        answer: dict[str, Any] = json.loads(path.read_bytes())
        intact = all(stamp(file) == known for file, known in answer["files"].items())
        if answer["key"] == text and intact and os.path.isdir(answer["prefix"]):
            return answer
    answer = {"key": text, **_ask(workspace, decl, commands)}
    with suppress(OSError):
        write_atomically(path, json.dumps(answer), mode=0o600)
    return answer


def _ask(workspace: Workspace, decl: ExternalDecl, commands: list[str]) -> dict[str, Any]:
    loaded = load_modules(decl.external.modules, workspace.environ)
    prefix = decl.external.prefix or prefix_from_changes(decl.spec.name, loaded.ops)
    if not prefix:
        raise SiteModuleError(
            f"loading {' '.join(decl.external.modules)} does not show where {decl.spec.name} is",
            hint="give the external a `prefix` too",
        )
    environ = apply_ops({"PATH": ""}, loaded.ops)
    return {
        "prefix": str(prefix),
        "commands": {name: str(find_command(name, environ) or "") for name in commands},
        "files": {file: stamp(file) for file in loaded.files},
    }
