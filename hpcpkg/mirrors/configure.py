"""Adds mirrors to the user's configuration, and removes them."""

from __future__ import annotations

import os
import re
from pathlib import Path

from hpcpkg.base.errors import Command, HpcpkgError, UsageError
from hpcpkg.base.secrets import redact
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.config.changes import edit_section, merge_setting, written_key
from hpcpkg.config.context import escape_path
from hpcpkg.config.edit import Document
from hpcpkg.config.values import Mirror
from hpcpkg.fetch.urls import local_path
from hpcpkg.workspace import Workspace


def add_mirror(workspace: Workspace, name: str, url: str, *, only: str = "") -> Mirror:
    """Put a mirror ahead of the known ones. ``only`` limits it to "source" or "binary"."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise UsageError(f"{name!r} cannot name a mirror", hint="write `mirror add NAME URL`")
    if any(mirror.name == name for mirror in workspace.config.mirrors):
        raise HpcpkgError(
            f"there is a mirror named {name} already", command=Command("mirror", "remove", name)
        )
    written = _url_for_config(workspace, url)
    other = {"source": "binary", "binary": "source"}.get(only)
    value = {"url": written, other: "false"} if other else written

    def change(document: Document) -> None:
        merge_setting(document, ["mirrors", name], value)
        mirrors = document[written_key(document, "mirrors")]
        if len(mirrors) > 1:
            mirrors.insert(0, name, mirrors.pop(name))

    edit_section(workspace.config, "mirrors", change)
    return _mirror_named(workspace.replace(), name)


def remove_mirror(workspace: Workspace, name: str) -> None:
    """Remove a mirror from the configuration. Its files stay."""
    _mirror_named(workspace, name)
    origin = workspace.config.section("mirrors").mapping()[name].origin

    def change(document: Document) -> None:
        if (document.get(written_key(document, "mirrors")) or {}).pop(name, None) is None:
            raise HpcpkgError(
                f"{name} is listed at {origin}, which is not the user's configuration",
                hint="edit that file, or write `mirrors::` in your mirrors.yaml to hide it",
            )

    edit_section(workspace.config, "mirrors", change)


def _mirror_named(workspace: Workspace, name: str) -> Mirror:
    mirrors = {mirror.name: mirror for mirror in workspace.config.mirrors}
    if name not in mirrors:
        hint = did_you_mean(name, mirrors)
        raise HpcpkgError(
            f"no mirror is named {name}", hint=hint, command=Command("mirror", "list")
        )
    return mirrors[name]


def _url_for_config(workspace: Workspace, url: str) -> str:
    """A URL or folder as mirrors.yaml must have it."""
    scheme, is_url, _ = url.partition("://")
    if is_url and scheme in ("http", "https", "oci", "oci+http"):
        return url
    if not url or (is_url and scheme != "file"):
        hint = "give a folder, or a file, http, https or oci URL"
        raise UsageError(f"a mirror cannot be at {redact(url)!r}", hint=hint)
    folder = Path(os.path.abspath(local_path(url) or os.path.expanduser(url)))
    if not folder.is_dir():
        workspace.reporter.warn(f"there is no folder {folder} yet")
    return escape_path(folder)
