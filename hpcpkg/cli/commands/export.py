"""Write hpcpkg's installs as externals, in a packages.yaml for Spack."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.environments.spec_lookup import installed_in
from hpcpkg.model.receipt import Receipt
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("tool", choices=["spack"], help="what to export to")
    add_specs(parser, "only these installs, and what they link or run", required=False)
    add("-o", "--output", metavar="FILE", type=Path, help="write this file instead of printing")
    purpose = "the checkout of the Spack whose recipes count; by default SPACK_ROOT"
    add("--root", metavar="DIR", type=Path, help=purpose)
    purpose = "leave out which external depends on which, for Spack before 1.1"
    add("--no-dependencies", action="store_true", help=purpose)


def run(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.spack_interop.declarations import with_externals
    from hpcpkg.spack_interop.exporting import export_externals, spack_recipes
    from hpcpkg.spack_interop.generated import generated_text
    from hpcpkg.spack_interop.scopes import SpackConfig

    receipts = _selected_installs(args, workspace)
    recipes = spack_recipes(workspace, SpackConfig(workspace, args.root))
    decls = export_externals(workspace, receipts, recipes, linked=not args.no_dependencies)
    comment = "Installs of hpcpkg's, as written by `hpcpkg export spack`."
    text = generated_text({"packages": with_externals({}, decls)}, comment)
    if args.output:
        _write(args.output, text)
        workspace.reporter.note(f"wrote {args.output}")
    else:
        print(text, end="")


def _selected_installs(args: Namespace, workspace: Workspace) -> list[Receipt]:
    if specs := specs_of(args):
        matches = (installed_in(workspace, [s]) or workspace.store.all_matching([s]) for s in specs)
        return [receipt for found in matches for receipt in found]
    found = installed_in(workspace) if workspace.environment else workspace.store.all_matching([])
    return [receipt for receipt in found if not receipt.node.external]


def _write(output: Path, text: str) -> None:
    from hpcpkg.spack_interop.generated import is_unedited

    file = Path(os.path.realpath(output))
    if file.exists() and not (file.is_file() and is_unedited(file.read_bytes())):
        raise HpcpkgError(
            f"{output} is not replaced, since it is not an unedited export",
            hint="write another file, and name that under `include:` in Spack's settings",
        )
    write_atomically(file, text)
