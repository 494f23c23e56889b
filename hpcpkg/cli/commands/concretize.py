"""Solve the environment's roots, and pin the answer in hpcpkg.lock.

What is pinned already stays unless it must change.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.cli.arguments import positive_int
from hpcpkg.cli.solving import add_solve_options, say_what_changed, solve_options
from hpcpkg.cli.terminal import say
from hpcpkg.cli.trees import Detail, print_graph
from hpcpkg.environments.activation import note_outdated_shell
from hpcpkg.environments.changes.history import record_state
from hpcpkg.environments.changes.remote_pins import for_solving
from hpcpkg.environments.changes.rollback import finish_rollback
from hpcpkg.environments.locking import lock
from hpcpkg.environments.views import update_views
from hpcpkg.model.node import SHORT_HASH_LENGTH
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-f", "--force", action="store_true", help="keep nothing that is pinned")
    parser.add_argument("-q", "--quiet", action="store_true", help="do not print the new roots")
    parser.add_argument(
        "-j", "--jobs", type=positive_int, default=0, help="the most roots to solve at once"
    )
    add_solve_options(parser)


def run(args: Namespace, workspace: Workspace) -> None:
    finish_rollback(workspace)
    workspace = for_solving(workspace, lambda remote: args.force)
    force = args.force or workspace.config.concretizer.force
    result = lock(workspace, solve_options(args), force=force)
    store, new = workspace.store, result.lockfile.below([] if args.quiet else result.added)
    print_graph(workspace, new, [root.spec for root in result.added], Detail(SHORT_HASH_LENGTH))
    say_what_changed(result)
    changes = (result.changes, result.pip_changes, result.remote_moves)
    if not (result.added or result.removed or any(changes)):
        say("nothing has changed")
    # Otherwise the views go on showing what works, until the install.
    roots = result.lockfile.graph.root_nodes
    if all(root.external or store.receipt(root) for root in roots):
        record_state(workspace, with_manifest=True)
        update_views(workspace)
        note_outdated_shell(workspace)
