"""Validates the manifest's own keys (container, env_vars, view) for `hpcpkg config`."""

from __future__ import annotations

from copy import copy

from hpcpkg.config import Config
from hpcpkg.config.layers import EntryLayer
from hpcpkg.containers.settings import read_container
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.manifest import Manifest
from hpcpkg.environments.views import read_views


def check_setting(environment: Environment, config: Config, name: str) -> None:
    """Raise if the key ``name`` is invalid in the manifest as ``config`` holds it."""
    documents = (layer.sections for layer in config.layers if isinstance(layer, EntryLayer))
    manifest = Manifest(tuple(documents), config.context)
    if name == "container":
        read_container(manifest, "", ())
    elif name == "env_vars":
        _ = manifest.env_vars
    else:
        changed = copy(environment)
        changed.manifest = manifest
        read_views(changed)
