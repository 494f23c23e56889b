"""Write module files again, or find the modules of packages."""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace
from functools import partial

from hpcpkg.cli.arguments import add_specs, spec_of, specs_of
from hpcpkg.config.modules.sets import DEFAULT_SET, ModuleSet
from hpcpkg.environments.spec_lookup import installed_matching, resolve_in_environment
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.spec import Spec
from hpcpkg.modules.refresh import find_module, refresh_modules
from hpcpkg.modules.tree import ModuleTree
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", choices=["tcl", "lmod"], help="Tcl files, or Lua files for Lmod")
    add(
        "action",
        choices=["refresh", "find", "loads"],
        help="write them, print a name, or print `module load` lines",
    )
    add_specs(parser, "the packages; for refresh and loads, all if none is given", required=False)
    add("-n", "--name", default=DEFAULT_SET, metavar="SET", help="the module set")
    add("--delete-tree", action="store_true", help="refresh: also remove hpcpkg's other files")
    add("--full-path", action="store_true", help="find: print the file's path")
    add("-r", "--dependencies", action="store_true", help="loads: also what they link or run")
    add("-y", "--yes-to-all", action="store_true", help="accepted; nothing is asked")
    add("--upstream-modules", action="store_true", help="accepted; upstream packages get modules")


def run(args: Namespace, workspace: Workspace) -> int:
    module_set = workspace.config.modules.named(args.name)
    if args.action == "refresh":
        return _refresh(args, workspace, module_set)
    tree = ModuleTree(workspace, args.kind, module_set)
    if args.action == "loads":
        _print_loads(tree, specs_of(args), args.dependencies)
        return 0
    receipt = workspace.store.one_matching(resolve_in_environment(workspace, spec_of(args)))
    place = find_module(tree, receipt)
    if first := dict.fromkeys(node.label for node in place.level.values()):
        workspace.reporter.note(f"it is reached by loading the modules of {' and '.join(first)}")
    print(place.path if args.full_path else place.name)
    return 0


def _refresh(args: Namespace, workspace: Workspace, module_set: ModuleSet) -> int:
    views, specs = None, specs_of(args)
    if workspace.environment:
        from hpcpkg.environments.registry import record_roots
        from hpcpkg.environments.views import prefixes_in_view

        record_roots(workspace)
        views = partial(prefixes_in_view, workspace)
    tree = ModuleTree(workspace, args.kind, module_set, views)
    chosen = installed_matching(workspace, specs) if specs else None
    written = refresh_modules(tree, chosen, delete_tree=args.delete_tree)
    workspace.reporter.note(f"module files up to date in {tree.root}: {sum(written)}")
    return 0 if all(written) else 1


def _print_loads(tree: ModuleTree, specs: list[Spec], with_dependencies: bool) -> None:
    receipts = installed_matching(tree.workspace, specs)
    if with_dependencies:
        nodes = Graph.joint_closure((each.graph for each in receipts), RUNTIME_TYPES)
        receipts = list(filter(None, map(tree.store.receipt, nodes)))
    found = [(each.node, find_module(tree, each)) for each in receipts if tree.location(each)]
    for node, place in found:
        print(f"# {node.label}\nmodule load {shlex.quote(place.name)}")
