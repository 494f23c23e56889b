"""Download the sources of packages, so that an install needs no network.

It prints where each file is. In an environment it takes all that is locked, by default.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.units import counted
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.solving import add_solve_options, require_specs_or_environment, solve_options
from hpcpkg.cli.tables import print_table
from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.errors import title_of
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.ops.fetching import fetch_sources, graph_as_installed, nodes_to_build
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages; in an environment, all by default", required=False)
    add = parser.add_argument
    add("-D", "--dependencies", action="store_true", help="with all their dependencies")
    add("-m", "--missing", action="store_true", help="with them, but only what has to be built")
    add_solve_options(parser)


def run(args: Namespace, workspace: Workspace) -> None:
    require_specs_or_environment(args, workspace)
    specs, retriever = specs_of(args), Retriever(workspace.sources)
    while True:
        graph, nodes = graph_as_installed(workspace, specs, solve_options(args), retriever)
        if args.missing:
            nodes = nodes_to_build(workspace, graph, nodes if specs else graph.root_nodes)
        elif args.dependencies:
            nodes = graph.closure(nodes)
        fetched, missing = fetch_sources(workspace, graph, nodes, retriever)
        if not (missing and retriever.take_download_miss()):
            break
    print_table((title_of(artifact), each.path) for artifact, each in fetched.items())
    if missing:
        raise MissingSources(missing)
    count = len({each.path for each in fetched.values()})
    summary = f"{counted(count, 'source')} at hand" if count else "there is nothing to fetch"
    workspace.reporter.note(summary)
