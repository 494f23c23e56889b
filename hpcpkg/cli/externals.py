"""Prints externals, for the commands that find and list them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hpcpkg.cli.tables import print_table
from hpcpkg.cli.terminal import say
from hpcpkg.model.origin import Origin
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.workspace import Workspace


def print_externals(decls: Iterable[ExternalDecl]) -> None:
    """Print each external's spec, its place and what declared it."""
    rows = []
    for spec, external, origin, *_ in decls:
        modules = f" (modules: {' '.join(external.modules)})" if external.modules else ""
        source = str(origin._replace(key="")) if origin.line else origin.key
        rows.append((str(spec), external.prefix + modules, source))
    print_table(rows)


def print_added(workspace: Workspace, added: Sequence[ExternalDecl]) -> None:
    """Print what a search added to packages.yaml."""
    file = workspace.config.user_layer.folder / "packages.yaml"
    say(f"added to {file}:" if added else "nothing new was found")
    print_externals(decl._replace(origin=Origin()) for decl in added)
