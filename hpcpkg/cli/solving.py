"""The options of every command that solves."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import Command, UsageError
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.model.graph import Graph
from hpcpkg.workspace import Workspace


def add_solve_options(parser: ArgumentParser) -> None:
    """Add the options ``--fresh``, ``--reuse`` and ``--deprecated``."""
    parser.add_argument("-U", "--fresh", action="store_true", help="reuse nothing installed")
    parser.add_argument(
        "--reuse", dest="fresh", action="store_false", help="reuse what is installed (the default)"
    )
    parser.add_argument("--deprecated", action="store_true", help="allow deprecated versions")
    parser.set_defaults(solving_command=parser.prog.partition(" ")[2])


def solve_options(args: Namespace, *command: str) -> SolveOptions:
    """The options that were given. A failure suggests ``command``, by default the one typed."""
    typed = (word for word in args.typed_options if word != "--deprecated")
    command = command or (*args.solving_command.split(), *typed)
    return SolveOptions(args.fresh, args.deprecated, command)


def environment_graph(args: Namespace, workspace: Workspace) -> Graph:
    """The active environment's graph, for a command that was given no spec."""
    if not workspace.environment:
        raise UsageError(
            "a spec is needed", command=Command(*args.solving_command.split(), "--help")
        )
    from hpcpkg.concretize.faulty_versions import warn_of_faulty_versions
    from hpcpkg.environments.locking import current_graph

    graph = current_graph(workspace, solve_options(args))
    warn_of_faulty_versions(workspace, graph)
    return graph
