"""Explain why a package is in a graph, or why it would be built again.

`why SPEC NAME` shows what pulls NAME in, and why it does not have the newest version.
In an environment, the answers are about its lockfile, and SPEC may be left out.
`why [--rebuild] SPEC` shows how each package to be built differs from what is installed.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import Command, UsageError
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.solving import add_solve_options, require_specs_or_environment, solve_options
from hpcpkg.model.spec import Spec
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "the request, and then the name of a package in its graph", required=False)
    parser.add_argument(
        "--rebuild", action="store_true", help="explain why installs are not reused"
    )
    add_solve_options(parser)


def run(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.ops.why import why, why_rebuild
    from hpcpkg.ops.why_pip import why_in_pip_list

    specs, options = specs_of(args), solve_options(args, "spec")
    require_specs_or_environment(args, workspace)
    fewest_specs = 0 if workspace.environment else 1
    names_package = len(specs) > fewest_specs and specs[-1] == Spec(specs[-1].name)
    if names_package and not args.rebuild:
        request, name = specs[:-1], specs[-1].name
        answers = [] if request else why_in_pip_list(workspace, name)
        answers = answers or why(workspace, request, name, options)
    elif args.rebuild or len(specs) <= 1:
        answers = why_rebuild(workspace, specs, options)
    else:
        raise UsageError(
            "why takes a spec, and then the bare name of a package in its graph",
            command=Command("why", "hdf5+mpi", "hwloc"),
        )
    for answer in answers:
        print(answer.claim, *answer.evidence, sep="\n  ")
