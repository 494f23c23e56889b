"""Compare two specs or installed hashes, with all that they depend on."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from itertools import groupby

from hpcpkg.base.errors import Command, UsageError
from hpcpkg.cli.arguments import add_specs, specs_apart
from hpcpkg.cli.solving import add_solve_options, solve_options
from hpcpkg.cli.terminal import say, styled
from hpcpkg.concretize.differences import graph_differences
from hpcpkg.concretize.solving import installed_or_solved
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "two specs; each is solved by itself, and /HASH is taken as it is")
    parser.add_argument("--json", action="store_true", help="print the differences as JSON")
    add_solve_options(parser)


def run(args: Namespace, workspace: Workspace) -> None:
    specs = specs_apart(args)
    if len(specs) != 2:
        raise UsageError(
            f"diff takes two specs, not {len(specs)}",
            command=Command("diff", "zlib@1.2", "zlib@1.3"),
        )
    options = solve_options(args, "spec")
    locked = (workspace.locked_subgraph(spec) if spec.hash else None for spec in specs)
    old, new = (
        part or installed_or_solved(workspace, [spec], options) for part, spec in zip(locked, specs)
    )
    differences = list(graph_differences(old, new))
    if args.json:
        print(json.dumps([each._asdict() for each in differences], indent=2))
        return
    if not differences:
        say("no differences")
        return
    print(styled(f"--- {old.root_nodes[0].label}", "red", sys.stdout))
    print(styled(f"+++ {new.root_nodes[0].label}", "green", sys.stdout))
    for package, group in groupby(differences, key=lambda each: each.package):
        print(styled(package, "bold", sys.stdout))
        for each in group:
            for sign, colour, text in (("-", "red", each.old), ("+", "green", each.new)):
                if text:
                    print(styled(f"{sign}   {each.attribute}: {text}", colour, sys.stdout))
