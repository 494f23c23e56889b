"""Says what an upgrade leaves as it is, and what it builds and pulls."""

from __future__ import annotations

from collections.abc import Iterator

from hpcpkg.base.units import counted
from hpcpkg.cli.moves import say_wrapped
from hpcpkg.cli.terminal import say
from hpcpkg.concretize.git_refs import RefState
from hpcpkg.concretize.moves import version_of
from hpcpkg.environments.changes import upgrading
from hpcpkg.environments.changes.outdated import obstacles_by_hash
from hpcpkg.environments.changes.pip_releases import HELD_FOR_PIP, newer_releases, why_not
from hpcpkg.model.node import Node
from hpcpkg.model.pip import distribution_of, is_pip, is_pip_wheel
from hpcpkg.schedule.plan import Plan
from hpcpkg.workspace import Workspace


def say_what_stays(workspace: Workspace, plan: upgrading.UpgradePlan) -> None:
    """Say why each named package is not at its newest release."""
    for node in plan.old.graph.in_order():
        if node.hash in plan.refs and (problem := plan.refs[node.hash].problem):
            workspace.reporter.warn(f"{node.name} stays at its commit:\n  {problem}")
    for name in sorted(plan.held):
        say_wrapped(f"{name} stays: {HELD_FOR_PIP}; `upgrade -n {name}` says why")
    before = {(node.name, version_of(node)) for node in plan.old.graph.nodes.values()}
    for node, newest, why in _named_packages(workspace, plan):
        stays = (node.name, version_of(node)) in before
        name = distribution_of(node).project if is_pip(node) else node.name
        if newest:
            verb = "stays" if stays else "stops"
            say_wrapped(f"{name} {verb} at {version_of(node)}, though there is {newest}:\n{why}")
        elif stays and not plan.refs.get(node.hash, RefState()).problem:
            say(f"{name} is up to date, at {version_of(node)}")


def _named_packages(
    workspace: Workspace, plan: upgrading.UpgradePlan
) -> Iterator[tuple[Node, str, str]]:
    """Each named node of the new graph, its newer release if it has one, and what stops that."""
    nodes = [node for node in plan.new.graph.in_order() if node.name in plan.names]
    obstacles = obstacles_by_hash(workspace, plan.new) if nodes else {}
    for node in (node for node in nodes if node.hash in obstacles):
        newest = obstacles[node.hash].newest(node)
        if newest == node.version:
            yield node, "", ""
        else:
            yield node, newest.text, obstacles[node.hash].explain(node)
    listed = [node for node in nodes if node.hash in plan.new.pip.installs]
    if listed and (newer := newer_releases(workspace, plan.new)) is not None:
        for node in listed:
            project = distribution_of(node).project
            version = newer.get(project, "")
            yield node, version, version and why_not(workspace, plan.new, project, version)


def say_steps(plan: Plan, verb: str) -> None:
    """Name the packages that ``plan`` builds and pulls, after ``verb``: "will" or "would"."""
    steps = [step for step in plan.steps if not step.node.external]
    wheels = [s for s in steps if is_pip_wheel(s.node)]
    steps = [step for step in steps if step not in wheels]
    for action in ("build", "pull", "relink"):
        if names := [step.node.name for step in steps if step.action == action]:
            say_wrapped(f"{verb} {action} {counted(len(names), 'package')}: {', '.join(names)}")
    if wheels:
        say(f"{verb} install {counted(len(wheels), 'wheel')} for the pip list")
