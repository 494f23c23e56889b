"""Import Spack's externals, preferences and mirrors, and offer its installs as externals.

Spack's files are only read. Each import replaces the one before, and your own settings win.
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hpcpkg.base.errors import Command, HpcpkgError, UsageError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.spack_interop.importing import Imported


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("tool", choices=["spack"], help="what to import from")
    add_specs(parser, "offer only these installs, and what they need", required=False)
    add("--root", metavar="DIR", type=Path, help="Spack's checkout; by default SPACK_ROOT")
    purpose = "also read this folder, file or environment of Spack's; the last wins"
    add("-C", "--scope", dest="scopes", metavar="PATH", action="append", default=[], help=purpose)
    add("-n", "--dry-run", action="store_true", help="show the changes, and make none")
    add = parser.add_mutually_exclusive_group().add_argument
    purpose = "read this install tree instead of Spack's own; may be repeated"
    add("--store", dest="stores", metavar="DIR", action="append", default=[], help=purpose)
    add("--no-installs", action="store_true", help="import only the settings")
    add("--remove", action="store_true", help="forget what was imported")


def run(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.spack_interop.importing import Imported
    from hpcpkg.spack_interop.layer import apply_change, plan_changes

    if args.specs and (args.no_installs or args.remove):
        raise UsageError("specs choose among the installs, and none are to be imported")
    imported, command = (Imported(), "") if args.remove else _read(args, workspace)
    changes = plan_changes(workspace, imported, command)
    for change in changes:
        if not args.dry_run:
            apply_change(workspace, change)
        done, planned = ("wrote", "would write") if change.content else ("removed", "would remove")
        workspace.reporter.note(f"{planned if args.dry_run else done} {change.file}")
    for change in changes:
        for line in (*map("- {}".format, change.removed), *map("+ {}".format, change.added)):
            print(line)
    if not changes:
        workspace.reporter.note("nothing has changed")
    _warn_of_missing_externals(workspace)


def _read(args: Namespace, workspace: Workspace) -> tuple[Imported, str]:
    """Read what to import, and build the command line that repeats the import in any shell."""
    from hpcpkg.spack_interop.database import is_install_tree
    from hpcpkg.spack_interop.importing import import_spack, install_trees
    from hpcpkg.spack_interop.scopes import SpackConfig

    spack, specs = SpackConfig(workspace, args.root, args.scopes), specs_of(args)
    stores = [Path(os.path.abspath(store)) for store in args.stores]
    if missing := next((store for store in stores if not store.is_dir()), None):
        raise HpcpkgError(f"{missing} is not a folder", hint="give Spack's install_tree to --store")
    if empty := next((s for s in stores if not is_install_tree(s)), None):
        # Read as an empty store, it would drop every install of the last import.
        cause = f"{empty} is not a Spack install tree: it has no database and no prefix"
        raise HpcpkgError(cause, hint="`spack config get config` shows its install_tree")
    trees = [] if args.no_installs else stores or list(install_trees(spack))
    words = ["import", "spack", *map(str, specs), *(["--no-installs"] if args.no_installs else [])]
    options: dict[str, Sequence[object]] = {
        "--root": [spack.checkout],
        "--scope": spack.extra,
        "--store": stores,
    }
    words += [f"{flag}={path}" for flag, paths in options.items() for path in paths if path]
    return import_spack(workspace, spack, trees, specs), str(Command(*words))


def _warn_of_missing_externals(workspace: Workspace) -> None:
    """Warn of installs whose externals are gone: Spack may uninstall what hpcpkg built on."""
    for receipt in (each for each in workspace.store.all_matching([]) if not each.node.external):
        for node in receipt.graph.closure([receipt.node], RUNTIME_TYPES):
            if node.external and not os.path.isdir(node.external.prefix):
                cause = f"{receipt.node.label} needs {node.external.prefix}, which is gone"
                workspace.reporter.warn(f"{cause}; uninstall it, and install it again")
