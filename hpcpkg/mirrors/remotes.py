"""Adds to a mirror the repositories and includes that a lockfile pins."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from hpcpkg.config.remotes import Remote
from hpcpkg.fetch import Unavailable
from hpcpkg.fetch.download_cache import add_to_mirror, permission_limit
from hpcpkg.fetch.layout import stored_path
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.model.remote_pin import RemotePin
from hpcpkg.remotes.downloading import artifact_of
from hpcpkg.workspace import Workspace


def mirror_remotes(
    workspace: Workspace, pins: Sequence[RemotePin], folder: Path, retriever: Retriever
) -> list[Unavailable]:
    """Put the content of each of ``pins`` in ``folder``, and return what cannot be had."""
    # The settings have the credentials and the clones, which a lockfile lacks.
    named = {remote.key: remote for remote in workspace.named_remotes()}
    clones = {decl.git.key: decl.folder for decl in workspace.config.repo_decls if decl.git}
    urls = {}
    for pin in (pin for pin in pins if pin.digest):
        remote = named.get(pin.key) or Remote(pin.kind, pin.url, pin.url, pin.ref)
        urls[artifact_of(remote, pin.digest, clones.get(pin.key))] = remote.url
    fetched, unavailable = retriever.fetch_all(urls)
    for artifact, each in fetched.items():
        limit = permission_limit(urls[artifact], folder / stored_path(each.source))
        add_to_mirror(each, folder, limit, workspace.reporter.warn)
    return unavailable
