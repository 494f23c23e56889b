"""What the commands that solve share: their options, and the report on a new lockfile."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hpcpkg.base.errors import Command, UsageError
from hpcpkg.base.units import counted
from hpcpkg.cli.pip_lists import paragraph
from hpcpkg.cli.terminal import say
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.model.graph import Graph
from hpcpkg.workspace import Workspace

if TYPE_CHECKING:
    from hpcpkg.environment_files.lockfile import Root
    from hpcpkg.environments.locking import LockResult
    from hpcpkg.environments.pip_pins import PipChange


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
    return SolveOptions(args.fresh, args.deprecated, command, jobs=vars(args).get("jobs") or 0)


def require_specs_or_environment(args: Namespace, workspace: Workspace) -> None:
    """Raise a usage error if a command has nothing to solve."""
    if not args.specs and not workspace.environment:
        command = Command(*args.solving_command.split(), "--help")
        raise UsageError("give a spec, or an environment with -e", command=command)


def environment_graph(args: Namespace, workspace: Workspace) -> Graph:
    """The active environment's graph, for a command that was given no spec."""
    require_specs_or_environment(args, workspace)
    from hpcpkg.concretize.faulty_versions import warn_of_faulty_versions
    from hpcpkg.environments.locking import current_graph

    graph = current_graph(workspace, solve_options(args))
    warn_of_faulty_versions(workspace, graph)
    return graph


def say_what_changed(result: LockResult, *, dry_run: bool = False) -> None:
    """Print the added and removed roots, and each pinned node that changed, with the reason."""
    done, planned = ("dropped", "locked", "changed"), ("would drop", "would lock", "would change")
    dropped, locked, changed = planned if dry_run else done
    for move in result.remote_moves:
        say(f"{changed if move.old else locked} {move.name}: {move}")
    for root in result.removed:
        say(f"{dropped} {_root_label(root)}")
    for root in result.added:
        say(f"{locked} {_root_label(root)} as {result.lockfile.graph.nodes[root.hash].label}")
    for change in result.changes:
        say(f"{changed} {change.old} to {change.new}")
        for each in change.differences:
            say(f"  {each.attribute}: {each.old or 'none'} -> {each.new or 'none'}")
        say("  why: " + change.reason.replace("\n", "\n    "))
    say_pip_changes(result.pip_changes, locked)


def say_pip_changes(changes: Sequence[PipChange], verb: str) -> None:
    """Print the pip packages that were added or dropped as paragraphs, and each changed one."""
    added = [f"{each.project}=={each.new}" for each in changes if not each.old]
    dropped = [f"{each.project}=={each.old}" for each in changes if not each.new]
    for title, names in ((verb, added), ("no longer needs", dropped)):
        if names:
            lines = paragraph(
                names, "  ", sys.stderr, "the lockfile has all" if names is added else ""
            )
            say("\n".join([f"{title} {counted(len(names), 'pip package')}:", *lines]))
    for each in (each for each in changes if each.old and each.new):
        say(f"pip package {each.project}: {each.old} -> {each.new}")


def _root_label(root: Root) -> str:
    return f"{root.spec} (group {root.group})" if root.group else str(root.spec)
