"""List the virtuals, or the packages that provide one."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.tables import print_table, when_text
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "a virtual, such as mpi or mpi@3", required=False)


def run(args: Namespace, workspace: Workspace) -> None:
    catalog = workspace.catalog
    providers = catalog.all_providers
    if not args.specs:
        print_table([name, " ".join(names)] for name, names in sorted(providers.items()))
    for wanted in specs_of(args):
        if wanted.name not in providers:
            hint = did_you_mean(wanted.name, providers)
            raise HpcpkgError(f"nothing provides {wanted}", hint=hint, command=Command("providers"))
        revealed = catalog.revealing(catalog.hidden_providers.get(wanted.name, ()))
        print_table(
            [name, str(virtual), when_text(decl.when)]
            for name in providers[wanted.name]
            for decl in revealed.info(name).provides
            for virtual in decl.virtuals
            if virtual.name == wanted.name and virtual.versions & wanted.versions
        )
