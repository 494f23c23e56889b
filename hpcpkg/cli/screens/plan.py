"""Prints the plan of an install, for `--dry-run`."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from hpcpkg.cli.pip_lists import pip_name
from hpcpkg.cli.terminal import say
from hpcpkg.fetch import MissingSources
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.downloads import download_table, download_total, downloads_of
from hpcpkg.model.node import Node
from hpcpkg.model.pip import is_pip, is_pip_wheel
from hpcpkg.schedule.plan import Plan


def print_plan(plan: Plan, retriever: Retriever, outdated: Sequence[Node] = ()) -> None:
    """Print the steps on stdout, and their downloads and missing sources on stderr."""
    actions = [("rebuild" if node in outdated else "installed", node) for node in plan.present]
    actions += [(step.action, step.node) for step in plan.steps]
    for action, node in actions:
        is_wheel = action == "build" and is_pip_wheel(node)
        verb = "external" if node.external else "unpack" if is_wheel else action
        print(f"{verb:<10} {node.short_hash}  {pip_name(node) if is_pip(node) else node}")
    sys.stdout.flush()
    if plan.tested:
        say(f"to test: {', '.join(node.name for node in plan.tested)}")
    located, missing = retriever.locate_all(plan.artifacts)
    if downloads := downloads_of(plan, located):
        for line in (*download_table(downloads), download_total(downloads)):
            say(line)
    if missing:
        error = MissingSources(missing)
        retriever.locations.reporter.warn("\n  ".join([error.cause, *error.details, error.hint]))
