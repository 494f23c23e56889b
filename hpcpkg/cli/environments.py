"""Shows what a solve did to an environment."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hpcpkg.cli.terminal import say

if TYPE_CHECKING:
    from hpcpkg.environment_files.lockfile import Root
    from hpcpkg.environments.locking import LockResult


def say_what_changed(result: LockResult, *, dry_run: bool = False) -> None:
    """Print the added and removed roots, and each pinned node that changed, with the reason."""
    done, planned = ("dropped", "locked", "changed"), ("would drop", "would lock", "would change")
    dropped, locked, changed = planned if dry_run else done
    for root in result.removed:
        say(f"{dropped} {_root_label(root)}")
    for root in result.added:
        say(f"{locked} {_root_label(root)} as {result.lockfile.graph.nodes[root.hash].label}")
    for change in result.changes:
        say(f"{changed} {change.old} to {change.new}")
        for each in change.differences:
            say(f"  {each.attribute}: {each.old or 'none'} -> {each.new or 'none'}")
        say("  why: " + change.reason.replace("\n", "\n    "))


def _root_label(root: Root) -> str:
    return f"{root.spec} (group {root.group})" if root.group else str(root.spec)
