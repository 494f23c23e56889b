"""List installed packages: in an environment, those that it has locked."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.environments.spec_lookup import installed_in
from hpcpkg.model.node import HASH_LENGTH, SHORT_HASH_LENGTH, Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.shell.loading import loaded
from hpcpkg.store import Store
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "list only what matches", required=False)
    for flags, purpose in [
        (("-l", "--long"), "show short hashes"),
        (("-L", "--very-long"), "show whole hashes"),
        (("-v", "--variants"), "show variants and flags"),
        (("-p", "--paths"), "show prefixes"),
        (("-d", "--deps"), "show dependencies"),
        (("--loaded",), "only what is loaded"),
        (("--json",), "print a list of nodes as JSON"),
    ]:
        parser.add_argument(*flags, action="store_true", help=purpose)
    purpose = "only this store's: local, upstream, an upstream's name, or all (the default)"
    parser.add_argument("--install-tree", metavar="STORE", default="all", help=purpose)
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument("-x", "--explicit", action="store_true", help="only what was asked for")
    origin.add_argument("-X", "--implicit", action="store_true", help="only dependencies")


def run(args: Namespace, workspace: Workspace) -> None:
    store = workspace.store
    receipts = _in_store(store, args.install_tree, _selected_receipts(args, workspace))
    for error in store.unreadable.values():
        workspace.reporter.warn(error.cause)
    if args.json:
        nodes = {each.node.hash: each.node for each in receipts}
        if args.deps:
            nodes.update(item for each in receipts for item in each.graph.nodes.items())
        extended = [
            {
                **n.to_json(),
                "prefix": str(store.prefix_for(n)),
                "explicit": _is_explicit(workspace, n),
                "upstream": (upstream := store.upstream_of(n)) and upstream.name,
            }
            for n in nodes.values()
        ]
        print(json.dumps(extended))
        return
    rows = [row for each in receipts for row in (_tree(each) if args.deps else [(0, each.node)])]
    lines = [_line(args, store, depth, node) for depth, node in rows]
    width = max(map(len, lines), default=0)
    for line, (_, node) in zip(lines, rows):
        print(f"{line:<{width}}  {store.prefix_for(node)}" if args.paths else line)
    if not rows:
        workspace.reporter.note("no installed package to list")


def _selected_receipts(args: Namespace, workspace: Workspace) -> list[Receipt]:
    store, specs = workspace.store, specs_of(args)
    if args.loaded:
        receipts = store.receipts_of(loaded(workspace.environ))
        receipts = [each for each in receipts if not specs or any(map(each.spec.matches, specs))]
    elif workspace.environment:
        receipts = installed_in(workspace, specs)
        if specs and not receipts and not args.json:
            name = workspace.environment.name
            cause = f"nothing installed in the environment {name} matches {' '.join(args.specs)}"
            raise HpcpkgError(cause, hint="`hpcpkg -E find` looks at the whole store")
    else:
        # To a script that reads JSON, no match is an answer and not a failure.
        found = [spec for spec in specs if store.matching(spec)] if args.json else specs
        receipts = store.all_matching(found) if found or not specs else []
    if args.explicit or args.implicit:
        return [each for each in receipts if _is_explicit(workspace, each.node) == args.explicit]
    return receipts


def _in_store(store: Store, tree: str, receipts: list[Receipt]) -> list[Receipt]:
    known = ["all", "local", "upstream", *(upstream.name for upstream in store.upstreams)]
    if tree not in known:
        raise UsageError(f"there is no store named {tree}", hint=f"use one of {', '.join(known)}")

    def names(node: Node) -> list[str]:
        upstream = store.upstream_of(node)
        return ["upstream", upstream.name] if upstream else ["local"]

    return [each for each in receipts if tree == "all" or tree in names(each.node)]


def _is_explicit(workspace: Workspace, node: Node) -> bool:
    lockfile = workspace.environment and workspace.environment.lockfile
    return node.hash in lockfile.graph.roots if lockfile else workspace.store.is_explicit(node)


def _tree(receipt: Receipt) -> list[tuple[int, Node]]:
    """Each node of the receipt's graph once, with its depth."""
    rows: dict[str, tuple[int, Node]] = {}
    stack = [(0, receipt.node)]
    while stack:
        depth, node = stack.pop()
        if node.hash not in rows:
            rows[node.hash] = depth, node
            stack += [(depth + 1, child) for child in reversed(receipt.graph.children(node))]
    return list(rows.values())


def _line(args: Namespace, store: Store, depth: int, node: Node) -> str:
    length = HASH_LENGTH if args.very_long else SHORT_HASH_LENGTH
    head = f"{node.hash[:length]} " if args.long or args.very_long else ""
    text = str(node) if args.variants else f"{node.name}@{node.version}"
    if node.external:
        text += " (external)"
    elif upstream := store.upstream_of(node):
        text += f" (upstream {upstream.name})"
    return head + "    " * depth + text
