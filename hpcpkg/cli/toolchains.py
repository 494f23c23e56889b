"""Expands the toolchains in the specs of a command line, and names them again in errors."""

from __future__ import annotations

from argparse import Namespace
from contextlib import suppress
from functools import partial

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config.toolchains import abbreviate_toolchains, expand_toolchains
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


def with_toolchain_names(error: HpcpkgError, workspace: Workspace) -> HpcpkgError:
    """``error`` with ``%NAME`` wherever it spells out a whole toolchain."""
    with suppress(HpcpkgError):  # the error may be that the settings cannot be read
        short = partial(abbreviate_toolchains, toolchains=workspace.config.toolchains)
        texts = {key: short(getattr(error, key)) for key in ("cause", "hint", "command")}
        return error.replace(details=map(short, error.details), **texts)
    return error
