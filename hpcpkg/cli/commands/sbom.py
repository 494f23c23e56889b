"""Write a software bill of materials, as SPDX or CycloneDX JSON.

A spec means the install that it matches or, if there is none, what would be installed.
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hpcpkg.base.ownership import set_aside
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.solving import add_solve_options, require_specs_or_environment, solve_options
from hpcpkg.sbom.document import FORMATS, bill_of_materials, graph_to_describe, is_replaceable
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the packages; by default, those of the active environment", required=False)
    parser.add_argument("--format", choices=list(FORMATS), default="spdx", help="default: spdx")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: stdout")
    add_solve_options(parser)


def run(args: Namespace, workspace: Workspace) -> None:
    specs, environment = specs_of(args), workspace.environment
    require_specs_or_environment(args, workspace)
    graph = graph_to_describe(workspace, specs, solve_options(args))
    name = environment.folder.name if environment and not specs else ""
    text = json.dumps(bill_of_materials(workspace, graph, args.format, name), indent=2)
    if args.output:
        if args.output.is_file() and not is_replaceable(args.output.read_bytes()):
            set_aside(args.output.resolve(), workspace.reporter.warn)
        # Written in place: a rename would replace a link, a pipe or a device of that name.
        args.output.parent.mkdir(parents=True, exist_ok=True)
        args.output.write_text(f"{text}\n")
    else:
        print(text)
