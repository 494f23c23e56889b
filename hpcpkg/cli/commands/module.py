"""Write module files again, remove them, or find the modules of packages."""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import partial

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.cli.arguments import add_specs, spec_of, specs_of
from hpcpkg.cli.terminal import confirm_removal
from hpcpkg.config.modules.sets import DEFAULT_SET
from hpcpkg.environments.spec_lookup import installed_matching, resolve_in_environment
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.receipt import Receipt
from hpcpkg.modules.refresh import files_of, find_module, refresh_modules, remove_modules
from hpcpkg.modules.tree import ModuleLocation, ModuleTree, ViewPrefixes, owner_id
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", choices=["tcl", "lmod"], help="Tcl files, or Lua files for Lmod")
    add(
        "action",
        choices=list(_ACTIONS),
        metavar="ACTION",
        help="refresh writes them, find prints a name, loads prints `module load` lines, "
        "rm removes them, setdefault chooses a default",
    )
    purpose = "the packages; for refresh, loads and rm, all if none is given"
    add_specs(parser, purpose, required=False)
    add("-n", "--name", default=DEFAULT_SET, metavar="SET", help="the module set")
    add("--delete-tree", action="store_true", help="refresh: also remove hpcpkg's other files")
    add("--full-path", action="store_true", help="find: print the file's path")
    add("-r", "--dependencies", action="store_true", help="find, loads: also what they link or run")
    add("--input-only", action="store_true", help="loads: print only the names")
    add("-p", "--prefix", default="", metavar="TEXT", help="loads: put this before each name")
    add("-x", "--exclude", action="append", default=[], metavar="NAME", help="loads: not this one")
    add("-y", "--yes-to-all", action="store_true", help="rm: do not ask; the others never do")
    add("--upstream-modules", action="store_true", help="accepted; upstream packages get modules")


def run(args: Namespace, workspace: Workspace) -> int:
    return _ACTIONS[args.action](args, workspace) or 0


def _refresh(args: Namespace, workspace: Workspace) -> int:
    tree, specs = _tree_to_write(args, workspace), specs_of(args)
    chosen = installed_matching(workspace, specs) if specs else None
    written = refresh_modules(tree, chosen, delete_tree=args.delete_tree)
    workspace.reporter.note(f"module files up to date in {tree.root}: {sum(written)}")
    return 0 if all(written) else 1


def _find(args: Namespace, workspace: Workspace) -> None:
    tree, receipt = _tree(args, workspace), _one_install(args, workspace)
    if first := dict.fromkeys(node.label for node in find_module(tree, receipt).level.values()):
        workspace.reporter.note(f"it is reached by loading the modules of {' and '.join(first)}")
    places = [place for _, place in _modules(args, tree, [receipt])]
    print(*(place.path if args.full_path else place.name for place in places))


def _loads(args: Namespace, workspace: Workspace) -> None:
    receipts = installed_matching(workspace, specs_of(args))
    for receipt, place in _modules(args, _tree(args, workspace), receipts, args.exclude):
        name = args.prefix + place.name
        print(
            name if args.input_only else f"# {receipt.node.label}\nmodule load {shlex.quote(name)}"
        )


def _remove(args: Namespace, workspace: Workspace) -> None:
    tree = _tree_to_write(args, workspace)
    files = files_of(tree, installed_matching(workspace, specs_of(args)))
    if files:
        confirm_removal(args, sorted(map(str, files)))
        remove_modules(tree, files)
    workspace.reporter.note(f"module files removed from {tree.root}: {len(files)}")


def _set_default(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.config.changes import add_setting

    tree, receipt = _tree_to_write(args, workspace), _one_install(args, workspace)
    place, node = find_module(tree, receipt), receipt.node
    if not place.default_file:
        raise HpcpkgError(f"{place.name} cannot be a default: its name has no /")
    if tree.owner_of(place.default_file) is None and place.default_file.exists():
        raise HpcpkgError(f"the default is set by {place.default_file}, which is not this store's")
    key = f"modules:{args.name}:{args.kind}:defaults"
    add_setting(workspace.config, f"{key}:{node.label}")
    tree = _tree_to_write(args, workspace.replace())
    refresh_modules(tree, [receipt])
    if tree.owner_of(place.default_file) != owner_id(node):
        raise HpcpkgError(f"{node.label} was added to {key}, but did not become the default")
    workspace.reporter.note(f"{find_module(tree, receipt).name} is now the default, by {key}")


_ACTIONS: dict[str, Callable[[Namespace, Workspace], int | None]] = {
    "refresh": _refresh,
    "find": _find,
    "loads": _loads,
    "rm": _remove,
    "setdefault": _set_default,
}


def _tree(args: Namespace, workspace: Workspace, views: ViewPrefixes | None = None) -> ModuleTree:
    return ModuleTree(workspace, args.kind, workspace.config.modules.named(args.name), views)


def _tree_to_write(args: Namespace, workspace: Workspace) -> ModuleTree:
    """The tree, with the roots and the views of the active environment."""
    if not workspace.environment:
        return _tree(args, workspace)
    from hpcpkg.environments.registry import record_roots
    from hpcpkg.environments.views import prefixes_in_view

    record_roots(workspace)
    return _tree(args, workspace, partial(prefixes_in_view, workspace))


def _one_install(args: Namespace, workspace: Workspace) -> Receipt:
    return workspace.store.one_matching(resolve_in_environment(workspace, spec_of(args)))


def _modules(
    args: Namespace, tree: ModuleTree, receipts: Sequence[Receipt], excluded: Sequence[str] = ()
) -> list[tuple[Receipt, ModuleLocation]]:
    """The modules of ``receipts``, and with ``-r`` first those of what they link or run."""
    if args.dependencies:
        nodes = Graph.joint_closure((each.graph for each in receipts), RUNTIME_TYPES)
        receipts = list(filter(None, map(tree.store.receipt, nodes)))
    wanted = (each for each in receipts if each.node.name not in excluded and tree.location(each))
    return [(each, find_module(tree, each)) for each in wanted]
