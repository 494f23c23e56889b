"""The interface for plugins that add a recipe format. Every name in ``__all__`` is stable.

A format uses it together with ``hpcpkg.package``. docs/reference/recipe-formats.md explains both.
"""

from __future__ import annotations

import os
import shlex

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import METADATA_DIR, is_system_path, patchelf_command
from hpcpkg.base.secrets import mask
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.host import Platform
from hpcpkg.model.node import Node
from hpcpkg.model.parser import COMPILER_ALIASES, parse_spec
from hpcpkg.model.policy import Requirement
from hpcpkg.model.source import Source
from hpcpkg.model.spec import FLAG_NAMES, LANGUAGES, Edge, MachineRequest, Spec
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.collector import (
    DirectiveMeta,
    as_condition,
    declarations,
    declare,
    directive_scope,
)
from hpcpkg.recipe.context import CommandFailed
from hpcpkg.recipe.digest import content_digest
from hpcpkg.recipe.directives import directive
from hpcpkg.recipe.formats import PLATFORM_PACKAGES, Location, RecipeFormat, read_repo_yaml
from hpcpkg.recipe.info import DependencyDecl, RecipeInfo, ResourceDecl, VariantDecl, VersionDecl
from hpcpkg.recipe.reader import SourceLoader, describe_recipe
from hpcpkg.recipe.wrappers import Wrappers

__all__ = [
    "COMPILER_ALIASES",
    "FLAG_NAMES",
    "LANGUAGES",
    "METADATA_DIR",
    "PLATFORM_PACKAGES",
    "CommandFailed",
    "Concrete",
    "DependencyDecl",
    "DirectiveMeta",
    "Edge",
    "HpcpkgError",
    "Location",
    "MachineRequest",
    "RecipeFormat",
    "RecipeInfo",
    "Requirement",
    "ResourceDecl",
    "Source",
    "SourceLoader",
    "Spec",
    "VariantDecl",
    "VersionDecl",
    "VersionSet",
    "Wrappers",
    "as_condition",
    "content_digest",
    "declarations",
    "declare",
    "describe_recipe",
    "directive",
    "directive_scope",
    "download_name",
    "is_system_path",
    "log_command",
    "parse_spec",
    "patchelf_command",
    "placeholder_spec",
    "read_repo_yaml",
]


def placeholder_spec(name: str, version: Version) -> Concrete:
    """A stand-in for ``ctx.spec`` outside a build: one version, on this machine's CPU family."""
    node = Node(name, version, Platform("linux", "", "", os.uname().machine))
    return Concrete(Graph(("",), {"": node}), node)


def download_name(source: Source) -> str:
    """The name in ``ctx.source`` of a download that is not unpacked."""
    from hpcpkg.fetch.layout import filename_of

    return filename_of(source)


def log_command(words: list[str]) -> None:
    """Write a command line to the build's log, as ``ctx.run`` does, with credentials masked."""
    print(f"==> {mask(shlex.join(words))}", flush=True)
