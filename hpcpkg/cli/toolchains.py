"""Expands the toolchains in the specs of a command line."""

from __future__ import annotations

from argparse import Namespace
from contextlib import suppress

from hpcpkg.config.toolchains import expand_toolchains
from hpcpkg.model.parser import SpecSyntaxError, parse_specs
from hpcpkg.workspace import Workspace

# These edit the manifest, where a toolchain keeps its name.
_AS_WRITTEN = ("add", "remove")


def expand_arguments(args: Namespace, workspace: Workspace) -> None:
    """Replace ``args.specs`` if they name a toolchain, so that every command understands it."""
    if args.command_name not in _AS_WRITTEN:
        with suppress(SpecSyntaxError):  # the command reports that, with its own hints
            specs = parse_specs(args.specs)
            expanded = [expand_toolchains(spec, workspace.config.toolchains) for spec in specs]
            if expanded != specs:
                args.specs = list(map(str, expanded))
