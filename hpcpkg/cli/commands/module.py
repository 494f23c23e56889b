"""Write module files again, or find the module of a package."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import add_specs, spec_of, specs_of
from hpcpkg.modules.refresh import find_module, refresh_modules
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=["tcl", "lmod"], help="Tcl files, or Lua files for Lmod")
    parser.add_argument("action", choices=["refresh", "find"], help="write them, or print a name")
    add_specs(parser, "the packages; for refresh, all if none is given", required=False)
    parser.add_argument("--full-path", action="store_true", help="find: print the file's path")
    parser.add_argument(
        "-y", "--yes-to-all", action="store_true", help="accepted; nothing is asked"
    )


def run(args: Namespace, workspace: Workspace) -> int:
    if args.action == "refresh":
        written = refresh_modules(workspace, args.kind, specs_of(args))
        root = workspace.config.modules.roots[args.kind]
        workspace.reporter.note(f"module files up to date in {root}: {sum(written)}")
        return 0 if all(written) else 1
    place = find_module(workspace, args.kind, workspace.store.one_matching(spec_of(args)))
    if first := [node.label for node in place.level if node]:
        workspace.reporter.note(f"it is reached by loading the modules of {' and '.join(first)}")
    print(place.path if args.full_path else place.name)
    return 0
