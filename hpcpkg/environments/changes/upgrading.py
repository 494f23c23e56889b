"""Moves an environment's packages to newer versions and commits, and installs the result.

The lockfile and the views change only once all of the new graph is installed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.locks.exclusive import exclusive
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.concretize.git_refs import RefState, current_commits
from hpcpkg.concretize.options import SolveOptions, Solver
from hpcpkg.concretize.solving import concretize
from hpcpkg.environment_files.lockfile import Lockfile, PipLock, write_lockfile
from hpcpkg.environments.changes.history import record_state
from hpcpkg.environments.develop import rebuilding
from hpcpkg.environments.errors import MoreThanName, NotLocked, SpecsNeeded
from hpcpkg.environments.locking import is_current, solve_environment
from hpcpkg.environments.pins import usable_pins
from hpcpkg.environments.registry import register
from hpcpkg.environments.views import check_views, update_views
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import install_graph
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.model.pip import is_pip, normalized
from hpcpkg.model.spec import Spec
from hpcpkg.pip.resolver import NotResolved
from hpcpkg.schedule.events import Observer
from hpcpkg.solver.upgrade import Upgrade
from hpcpkg.workspace import Workspace

PIP_LEFT_OUT = "how the pip list moves is known only once `specs` is upgraded"


class UpgradePlan(NamedTuple):
    """The lockfile before an upgrade, and after it."""

    names: frozenset[str]  # of the packages that were to move; none for all
    old: Lockfile
    new: Lockfile
    refs: dict[str, RefState]  # what the branches and tags name now, by the hash of the old node
    held: frozenset[str] = frozenset()  # what stays, since the pip list needs that


def names_to_upgrade(workspace: Workspace, words: Sequence[str]) -> frozenset[str]:
    """The locked packages that ``words`` name: themselves, a virtual, or a Python project."""
    environment, lockfile = workspace.require_environment(), locked(workspace)
    nodes = lockfile.graph.nodes
    projects = {pin.project: nodes[pin.hash].name for pin in lockfile.pip.packages}
    known = {node.name for node in nodes.values()}
    names: set[str] = set()
    for word in (each.lower() for text in words for each in text.split()):
        if not re.fullmatch(r"\w[\w.-]*", word):
            pinned = re.match(r"([\w.-]+)(\[.*\])?([<>]|[=!~]=)", word)
            name = projects.get(normalized(pinned[1])) if pinned else None
            is_from_pip = any(is_pip(node) and node.name == name for node in nodes.values())
            adding = environment.command("add", "--pip", word, then=environment.command("install"))
            raise MoreThanName(
                f"upgrade takes the names of packages, and {word} is more than a name",
                hint="a version or a variant of your choice belongs in the manifest:"
                " `add` it, or `add --pip` it, and then `install`",
                command=adding if is_from_pip else None,
            )
        found = known & {word, projects.get(normalized(word))}
        found = found or {node.name for node in nodes.values() if word in node.provides}
        if not found:
            shown = {node.name for node in nodes.values() if not is_pip(node)} | projects.keys()
            close = shown & {f"py-{word}", word.removeprefix("py-")}
            raise NotLocked(
                f"the environment {environment.name} has no package {word}",
                hint=f"did you mean {min(close)}?" if close else did_you_mean(word, shown),
                command=environment.command("outdated"),
            )
        names |= found
    return frozenset(names)


def plan_upgrade(
    workspace: Workspace,
    names: frozenset[str],
    options: SolveOptions,
    solver: Solver = concretize,
    *,
    refs: dict[str, RefState] | None = None,
    install: Callable[[Graph], object] | None = None,
) -> UpgradePlan:
    """Solve the environment so that ``names`` move, or all that it runs. It is not changed.

    ``refs`` is the answer of ``current_commits``, if the caller has it already. ``install`` is
    called if a project of the pip list needs the new packages in order to tell its requirements.
    Without it, such a plan leaves the pip list out on both sides, and is only to be shown.
    """
    old = locked(workspace)
    moving = moving_nodes(old.graph, names)
    known = current_commits(workspace, moving) if refs is None else refs
    now = {node.hash: known[node.hash] for node in moving if node.hash in known}
    planner = _Planner(workspace, UpgradePlan(names, old, old, now), options, solver)
    try:
        return planner.plan()
    except SpecsNeeded as needed:
        if install is None:
            return planner.plan_without_pip()
        install(needed.graph)
        return planner.plan()


class _Planner:
    """Solves an upgrade, and gives up as little of it as the pip list demands."""

    def __init__(
        self, workspace: Workspace, start: UpgradePlan, options: SolveOptions, solver: Solver
    ) -> None:
        self.workspace, self.start, self.options, self.solver = workspace, start, options, solver
        self.solved: dict[str, Node] = {}  # what the solves for ``specs`` and Python have given
        listed = {node.name for node in start.old.graph.nodes.values() if is_pip(node)}
        self.moving_pip = start.names & listed if start.names else None

    def plan(self) -> UpgradePlan:
        try:
            return self._attempt()
        except NotResolved as error:
            if self.start.names:
                raise
            if not error.is_unreachable:
                return self._holding_back(error)
            self.moving_pip = frozenset()
            plan = self._attempt()
            self.workspace.reporter.warn(
                "the Python index is out of reach, so the pip packages stay"
            )
            return plan

    def plan_without_pip(self) -> UpgradePlan:
        self.workspace.reporter.warn(PIP_LEFT_OUT)
        old = self.start.old._replace(pip=PipLock()).trimmed()
        return self._attempt(with_pip=False)._replace(old=old)

    def _holding_back(self, error: NotResolved) -> UpgradePlan:
        """A plan in which those packages stay whose new versions the pip list cannot have."""
        old = self.start.old
        provided = (pin for pin in old.pip.packages if pin.is_provided)
        needed = {"python", *(old.graph.nodes[pin.hash].name for pin in provided)}
        before = {(node.name, node.version) for node in old.graph.nodes.values()}
        moved = (n for n in self.solved.values() if (n.name, n.version) not in before)
        suspects = frozenset(node.name for node in moved if node.name in needed)
        with suppress(NotResolved):
            if suspects:
                plan = self._attempt(suspects)
                for name in sorted(suspects):
                    with suppress(NotResolved):
                        plan = self._attempt(rest) if (rest := plan.held - {name}) else plan
                return plan
        raise error

    def _attempt(self, held: frozenset[str] = frozenset(), with_pip: bool = True) -> UpgradePlan:
        names, old, _, refs, _ = self.start
        upgrade = Upgrade(names, held=held)

        def options_for(specs: Sequence[Spec], given: SolveOptions) -> SolveOptions:
            return _upgrade_options(given, upgrade._replace(old=_locked_for(old, specs)), refs)

        def solve(scoped: Workspace, specs: Sequence[Spec], given: SolveOptions) -> Graph:
            graph = self.solver(scoped, specs, options_for(specs, given))
            self.solved.update(graph.nodes)
            return graph

        result = solve_environment(
            self.workspace,
            self.options._replace(upgrade=upgrade, foresee=options_for),
            old=old,
            solver=solve,
            with_pip=with_pip,
            moving_pip=self.moving_pip,
        )
        return self.start._replace(new=result.lockfile, held=held)


def _locked_for(old: Lockfile, specs: Sequence[Spec]) -> Graph:
    """The part of ``old`` that answered ``specs``, which may be what only the pip list needs."""
    if roots := [root for root in old.roots if root.spec in specs]:
        return old.below(roots)
    of_specs, asked = old.below(old.roots), {spec.name for spec in specs}
    has_python = any(node.name == "python" for node in moving_nodes(of_specs, ()))
    tops = set() if has_python else asked & {"python", "python-venv"}
    return old.graph.below(*(node for node in old.graph.nodes.values() if node.name in tops))


def _upgrade_options(
    options: SolveOptions, upgrade: Upgrade, refs: dict[str, RefState]
) -> SolveOptions:
    """``options`` for a solve that makes ``upgrade``, and pins no branch that has moved."""
    pinned, graph = options.pinned, upgrade.old
    moved = {h: "" for h, node in pinned.nodes.items() if has_moved(node, refs.get(h))}
    old = Graph(graph.roots, {**pinned.nodes, **graph.nodes})
    kept = [node for node in old.nodes.values() if not has_moved(node, refs.get(node.hash))]
    return options._replace(
        pinned=usable_pins(pinned, moved),
        upgrade=upgrade._replace(old=old) if graph.roots else None,
        kept_commits=kept,
    )


def moving_nodes(graph: Graph, names: Collection[str]) -> list[Node]:
    """The nodes that an upgrade of ``names`` is about."""
    if names:
        return [node for node in graph.in_order() if node.name in names]
    return graph.closure(graph.root_nodes, RUNTIME_TYPES)


def has_moved(node: Node, ref: RefState | None) -> bool:
    """Whether the branch or tag of ``node`` names another commit now."""
    return bool(node.git and ref and ref.commit and ref.commit != node.git.commit)


def install_upgrade(
    workspace: Workspace,
    plan: UpgradePlan,
    options: InstallOptions,
    observer: Observer,
    retriever: Retriever,
) -> None:
    """Install the new graph, and then make it the environment's."""
    environment, graph = workspace.require_environment(), plan.new.graph
    options = options._replace(explicit=False)
    check_views(workspace)
    with workspace.store.pin(graph):
        with rebuilding(workspace, graph):
            install_graph(workspace, graph, options, observer, retriever=retriever)
        again = environment.command("upgrade", *sorted(plan.names))
        switch_lockfile(workspace, plan.old, plan.new, again)


def switch_lockfile(workspace: Workspace, old: Lockfile, new: Lockfile, again: Command) -> None:
    """Make ``new``, which is installed, the lockfile and the views. `rollback` returns to ``old``.

    ``again`` is the command that does this, which has to be repeated if the lockfile has changed.
    """
    environment = workspace.require_environment()
    with exclusive(environment.state_folder / "solve"):
        environment.reload()
        if environment.lockfile not in (old, new):
            raise HpcpkgError(
                f"another command changed {environment.lockfile_path} during the {again.words[0]}",
                hint="what was built is kept",
                command=again,
            )
        record_state(workspace, with_manifest=is_current(environment))
        register(workspace.store, environment.folder, environment.graph)
        if environment.lockfile != new:
            write_lockfile(environment.lockfile_path, new)
            environment.reload()
        record_state(workspace, with_manifest=is_current(environment))
    update_views(workspace)


def locked(workspace: Workspace) -> Lockfile:
    """The lockfile that an upgrade starts from."""
    environment = workspace.require_environment()
    if environment.lockfile is None:
        raise HpcpkgError(
            f"the environment {environment.name} has no lockfile yet",
            hint="the first install takes the best versions",
            command=environment.command("install"),
        )
    return environment.lockfile
