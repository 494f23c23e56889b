"""List installed packages: in an environment, those that it has locked.

Each has its disk use, except with --paths or --format.
The total counts a file that packages share once.
"""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.units import counted, format_size
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.pip_lists import pip_lines
from hpcpkg.cli.screens.installs import Layout, print_installs, total_of
from hpcpkg.cli.terminal import styled
from hpcpkg.environments.spec_lookup import installed_in
from hpcpkg.model.node import HASH_LENGTH, SHORT_HASH_LENGTH
from hpcpkg.model.pip import is_pip
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.template import Template, TemplateError
from hpcpkg.ops.finding import explicit_installs, in_store, under_pip_name
from hpcpkg.shell.loading import loaded
from hpcpkg.store.disk_use import disk_use
from hpcpkg.store.home import Home
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "list only what matches", required=False)
    for flags, purpose in [
        (("-l", "--long"), "show short hashes"),
        (("-L", "--very-long"), "show whole hashes"),
        (("-v", "--variants"), "show variants and flags"),
        (("-f", "--show-flags"), "show flags"),
        (("-N", "--namespaces"), "show each recipe's repository"),
        (("-p", "--paths"), "show prefixes"),
        (("-d", "--deps"), "show dependencies"),
        (("--loaded",), "only what is loaded"),
    ]:
        parser.add_argument(*flags, action="store_true", help=purpose)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print a list of nodes as JSON")
    add("--format", metavar="TEMPLATE", help="a line such as '{name}{@version} {prefix}' for each")
    purpose = "the same as --format '{/hash}'"
    add("-H", "--hashes", dest="format", action="store_const", const="{/hash}", help=purpose)
    add = parser.add_argument
    purpose = "group by target and compiler (the default on a terminal)"
    add("--groups", action="store_true", default=None, help=purpose)
    add("--no-groups", dest="groups", action="store_false", help="print one list")
    purpose = "only this store's: local, upstream, an upstream's name, or all (the default)"
    parser.add_argument("--install-tree", metavar="STORE", default="all", help=purpose)
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument("-x", "--explicit", action="store_true", help="only what was asked for")
    origin.add_argument("-X", "--implicit", action="store_true", help="only dependencies")


def run(args: Namespace, workspace: Workspace) -> None:
    store, layout = workspace.store, _layout(args)
    receipts = in_store(store, args.install_tree, _selected_receipts(args, workspace))
    for error in store.unreadable.values():
        workspace.reporter.warn(error.cause)
    if layout.template:
        print_installs(store, receipts, layout, {}, {})
        return
    nodes = {each.node.hash: each.node for each in receipts}
    below = {
        k: n for r in receipts if args.deps for k, n in r.graph.nodes.items() if k not in nodes
    }
    nodes.update(below)
    measured = [*receipts, *store.receipts_of(map(Home.of, below.values()))]
    use = disk_use(store, measured, workspace.cache_dir)
    if args.json:
        explicit = explicit_installs(workspace)
        extended = [
            {
                **n.to_json(),
                "prefix": str(store.prefix_for(n)),
                "explicit": n in explicit,
                "upstream": (upstream := store.upstream_of(n)) and upstream.name,
                "size": use.sizes.get(n.hash),
            }
            for n in nodes.values()
        ]
        print(json.dumps(extended))
        return
    if not receipts:
        workspace.reporter.note("no installed package to list")
        return
    has_detail = args.long or args.very_long or args.variants or args.paths or args.deps
    is_compact = workspace.environment and not (has_detail or args.specs)
    from_pip = [each for each in receipts if is_compact and is_pip(each.node)]
    listed = [each for each in receipts if not (is_compact and is_pip(each.node))]
    # Each look at an upstream store reads a receipt.
    upstreams = {key: up.name for key, node in nodes.items() if (up := store.upstream_of(node))}
    print_installs(store, listed, layout, use.sizes, upstreams)
    if from_pip:
        size = format_size(disk_use(store, from_pip, workspace.cache_dir).total)
        heading = f"{counted(len(from_pip), 'package')} from pip, {size}:"
        print(styled(heading, "bold", sys.stdout))
        own = (each.node for each in from_pip)
        print(*pip_lines(own, "    ", sys.stdout, "-l lists all"), sep="\n")
    sys.stdout.flush()
    workspace.reporter.note(total_of(list(nodes.values()), use, upstreams))


def _layout(args: Namespace) -> Layout:
    try:
        template = None if args.format is None else Template(args.format)
    except TemplateError as error:
        raise UsageError(f"--format: {error.cause}", hint=error.hint) from None
    length = HASH_LENGTH if args.very_long else SHORT_HASH_LENGTH if args.long else 0
    details = (args.variants, args.show_flags, args.namespaces, args.paths, args.deps)
    return Layout(length, *details, template, args.groups)


def _selected_receipts(args: Namespace, workspace: Workspace) -> list[Receipt]:
    store = workspace.store
    specs = [under_pip_name(workspace, spec) for spec in specs_of(args)]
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
        explicit = explicit_installs(workspace)
        return [each for each in receipts if (each.node in explicit) == args.explicit]
    return receipts
