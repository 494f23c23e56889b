"""Show what would be installed for a spec.

[+] marks what is installed, [e] what the site supplies, and - what would be built. A variant is
shown if it is not the default, was asked for, or puts a GPU to use; --full shows them all.
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

from hpcpkg.base.errors import Command, UsageError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.solving import add_solve_options, environment_graph, solve_options
from hpcpkg.cli.trees import Detail, print_graph
from hpcpkg.model.node import HASH_LENGTH, SHORT_HASH_LENGTH
from hpcpkg.solver.criteria import UPGRADE_CRITERIA
from hpcpkg.store.placement import planned_prefix
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "what to solve; by default, the environment", required=False)
    parser.add_argument("-j", "--json", action="store_true", help="print the graph as JSON")
    purpose = "show each package's target, compilers and every variant"
    parser.add_argument("-v", "--full", action="store_true", help=purpose)
    parser.add_argument("-l", "--long", action="store_true", help="show short hashes")
    parser.add_argument("-L", "--very-long", action="store_true", help="show whole hashes")
    parser.add_argument("-t", "--types", action="store_true", help="show dependency types")
    parser.add_argument(
        "-I", "--install-status", action="store_true", help="mark what is installed (the default)"
    )
    parser.add_argument(
        "--cost", action="store_true", help="show the answer's cost for each criterion"
    )
    add_solve_options(parser)


def run(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.concretize.solving import concretize, find_solution, solve_request

    if not args.specs and args.cost:
        raise UsageError("--cost needs a spec", command=Command("spec", "--help"))
    cost: Mapping[str, int] = {}
    if args.cost:
        if specs_of(args)[1:] and workspace.config.concretizer.unify != "together":
            raise UsageError("--cost is that of one solve, so it needs one spec, or unify:true")
        solution = find_solution(workspace, specs_of(args), solve_options(args))
        graph = solution.graph
        cost = {name: n for name, n in solution.cost.items() if name not in UPGRADE_CRITERIA}
    elif args.specs:
        graph = solve_request(workspace, specs_of(args), concretize, solve_options(args))
    else:
        graph = environment_graph(args, workspace)
    store = workspace.store
    if args.json:
        data = graph.to_json()
        for node in data["nodes"]:
            node["prefix"] = str(planned_prefix(store, graph, graph.nodes[node["hash"]]))
        print(json.dumps({**data, "cost": cost} if cost else data, indent=2))
        return
    length = HASH_LENGTH if args.very_long else SHORT_HASH_LENGTH if args.long else 0
    requests = specs_of(args) or [
        spec for group in workspace.require_environment().groups for spec in group.specs
    ]
    print_graph(workspace, graph, requests, Detail(length, args.types, args.full))
    if cost:
        print("\ncost:", *(f"{name:<22} {count}" for name, count in cost.items()), sep="\n  ")
