"""Finds the newest release of a package, and says what keeps a graph from having it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.concretize.moves import moves_between, version_of
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.problem import problem_behind
from hpcpkg.concretize.solving import concretize
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.model.spec import Spec
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.solver.errors import SolveError
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.upgrade import Upgrade
from hpcpkg.workspace import Workspace

_SHOWN_CHANGES = 4


class Obstacles:
    """What stands between the nodes of ``graph``, which answers ``specs``, and newer releases."""

    def __init__(self, workspace: Workspace, specs: Sequence[Spec], graph: Graph) -> None:
        self.workspace, self.specs, self.graph = workspace, specs, graph
        self.pool = PackagePool(problem_behind(workspace, (), SolveOptions(pinned=graph), graph))
        self.used = {node.hash for node in graph.closure(graph.root_nodes, RUNTIME_TYPES)}

    def newest(self, node: Node) -> Version:
        """The newest release that is neither faulty nor deprecated, or ``node``'s if later."""
        info = self.pool[node.name].info
        releases = [
            decl.version
            for decl in info.versions
            if not (decl.is_unreleased or decl.version.is_prerelease)
            if not (decl.deprecated or info.fault_of(decl.version))
        ]
        return node.version if node.requested_git else max([node.version, *releases])

    def reason(self, node: Node) -> str:
        """What keeps ``node`` from its newest release, if a single rule does."""
        return next(self._reasons(node, self.newest(node)), "")

    def explain(self, node: Node) -> str:
        """As ``reason``. Where no single rule is the cause, the solver is asked."""
        return self.reason(node) or self._cost_of(node, self.newest(node))

    def _reasons(self, node: Node, newest: Version) -> Iterator[str]:
        package = self.pool[node.name]

        def excludes(spec: Spec) -> bool:
            return spec.name == node.name and newest not in spec.versions

        if node.external:
            yield f"it is the site's own, in {node.external.prefix}"
        if node.dev_path:
            yield f"it is developed in {node.dev_path}"
        for spec in self.specs:
            is_by_hash = any(s.hash and node.hash.startswith(s.hash) for s in spec.walk())
            if is_by_hash or any(map(excludes, spec.walk())):
                yield f"the manifest asks for {spec}"
        for rule in package.policy.requirements:
            if rule.policy != "none_of" and all(newest not in s.versions for s in rule.specs):
                yield f"{rule.origin} requires {' or '.join(map(str, rule.specs))}"
        for user in reversed(self.graph.in_order()):
            if any(edge.hash == node.hash for edge in user.dependencies):
                for need in self.pool[user.name].dependencies.get(node.name, ()):
                    if excludes(need.spec) and Concrete(self.graph, user).holds(need.when):
                        yield f"{user.name}@{user.version} needs {node.name}@{need.spec.versions}"
        own, other = package.info.declared(node.version), package.info.declared(newest)
        if (
            own
            and other
            and package.version_rank(own._replace(sources=())) < package.version_rank(other)
        ):
            if newest in package.sourceless:
                yield f"no cache or mirror has the source of {newest}"
            listed = next((each for each in package.policy.versions if node.version in each), None)
            default = f"{node.version} is the default"
            why = f"packages.yaml prefers {listed}" if listed else default
            verb = "add" if self.workspace.environment else "install"
            yield f"{why}; `{verb} {node.name}@{newest}` asks for the newer"

    def _cost_of(self, node: Node, newest: Version) -> str:
        wanted = Spec(node.name, VersionSet.exactly(newest))
        options = SolveOptions(
            pinned=self.graph, upgrade=Upgrade(frozenset([node.name]), self.graph)
        )
        quiet = self.workspace.replace(reporter=Reporter())
        try:
            graph = concretize(quiet, [*self.specs, wanted], options)
        except SolveError as error:
            return "\n".join([f"{newest} does not fit:", *(error.details or [error.cause])])
        with suppress(HpcpkgError):
            if changes := list(self._changes(node, graph)):
                return f"{newest} needs other changes: {', '.join(changes[:_SHOWN_CHANGES])}"
        return f"the source of {newest} cannot be had"

    def _changes(self, node: Node, graph: Graph) -> Iterator[str]:
        for move in moves_between(self.graph, graph):
            old, new = move
            if old and new and move.name != node.name and not move.is_same_version:
                yield f"{move.name} {version_of(old)} -> {version_of(new)}"
            elif old and new:
                yield from (f"{move.name} {each}" for each in move.other_changes() if "->" in each)
            elif new and new.provides:
                yield f"{move.name} as a provider"
