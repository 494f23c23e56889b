"""Unpack and patch the source of packages, and print where it is.

No install uses or changes that tree. To build from your edits, see `hpcpkg develop`.
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.solving import add_solve_options, require_specs_or_environment, solve_options
from hpcpkg.cli.terminal import stdout_as_stderr
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.parser import parse_spec
from hpcpkg.ops.fetching import graph_as_installed
from hpcpkg.ops.staging import has_source, stage_source
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages; in an environment, all by default", required=False)
    add = parser.add_argument
    add("-p", "--path", metavar="DIR", help="put one package's source in this new or empty folder")
    add("-s", "--skip-installed", action="store_true", help="leave out what is installed")
    add("--exclude", metavar="SPEC", action="append", default=[], help="leave out what matches")
    add_solve_options(parser)


def run(args: Namespace, workspace: Workspace) -> None:
    require_specs_or_environment(args, workspace)
    excluded, retriever = list(map(parse_spec, args.exclude)), Retriever(workspace.sources)
    graph, named = graph_as_installed(workspace, specs_of(args), solve_options(args), retriever)
    nodes = []
    for node in named:
        is_skipped = args.skip_installed and workspace.store.receipt(node)
        if is_skipped or any(map(Concrete(graph, node).matches, excluded)):
            continue
        if has_source(workspace, graph, node):
            nodes.append(node)
        elif args.specs:
            why = (
                f"it is an external, in {node.external.prefix}" if node.external else "it has none"
            )
            raise HpcpkgError(f"cannot stage the source of {node.label}: {why}")
    if args.path and nodes[1:]:
        raise UsageError(f"--path takes one package, and there are {len(nodes)}")
    path = Path(os.path.abspath(os.path.expanduser(args.path))) if args.path else None
    for node in nodes:
        with stdout_as_stderr():
            folder = stage_source(workspace, graph, node, retriever, path)
        print(folder, flush=True)
