"""Remembers which locked roots a solve would keep, so that they need not be solved again.

A solve keeps the pins that it has made, unless they are stale. They stay so for as long as the
settings, the recipes of the pinned nodes and the store's part in them are the same.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from hpcpkg.concretize.answer_keys import Observations, Question, digest
from hpcpkg.concretize.faulty_versions import fault_warning
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.problem import build_problem
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.lockfile import Root
from hpcpkg.environment_files.speclists import Group
from hpcpkg.environments.pins import stale_pins
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.spec import Spec
from hpcpkg.solver.config_checks import config_typos
from hpcpkg.solver.problem import Problem


class _Record(NamedTuple):
    key: str
    roots: Mapping[Spec, str]  # the hash of each, in the manifest's order
    observed: Observations
    installed: frozenset[str]  # the build tools of what is not installed must suit the site too
    stale: frozenset[str]  # below a reused node, such as a tool that the site has since dropped
    warnings: Mapping[str, str]  # by hash
    has_typos: bool  # in packages.yaml, whose lines may have moved since


class SettledRoots:
    """The record of one group's last solve. ``needed`` is the graph of the groups that it needs."""

    def __init__(
        self, environment: Environment, group: Group, needed: Graph, options: SolveOptions
    ) -> None:
        assert options.shared
        self._workspace, self._answers = options.shared.workspace, options.shared.answers
        self._environment, self._group = environment, group
        self._options = options._replace(pinned=needed)
        self._is_apart = self._workspace.config.concretizer.unify == "apart"
        self._is_used = self._answers.is_kept and not options.upgrade
        self._name = digest(["settled", environment.folder, group.name])

    def among(self, locked: Mapping[Spec, Root], graph: Graph) -> dict[Spec, str]:
        """The hashes of the group's settled roots in the lockfile. Their warnings are repeated."""
        record: _Record | None = self._answers.read(self._name) if self._is_used else None
        if not (locked and record) or record.key != self._key:
            return {}
        roots = {
            spec: locked[spec].hash
            for spec in self._group.specs
            if spec in locked and locked[spec].hash == record.roots.get(spec)
        }
        unsettled: set[str] = set()
        nodes = graph.closure(graph.nodes[root] for root in roots.values())
        for node in nodes:
            is_above = not unsettled.isdisjoint(edge.hash for edge in node.dependencies)
            if is_above or self._has_changed(node, record):
                unsettled.add(node.hash)
        roots = {spec: root for spec, root in roots.items() if root not in unsettled}
        if not (self._is_apart or [*roots] == [*record.roots] == [*self._group.specs]):
            return {}
        for node in nodes:
            if node.hash in record.warnings and node.hash not in unsettled:
                self._workspace.reporter.warn(record.warnings[node.hash])
        for typo in self._typos(nodes) if record.has_typos else ():
            self._workspace.reporter.warn(typo)
        return roots

    def record(self, hashes: Mapping[Spec, str], graph: Graph) -> None:
        """Remember that a solve has given the roots ``hashes``, whose nodes ``graph`` has."""
        if not self._is_used:
            return
        specs = [spec for spec in self._group.specs if spec in hashes]
        nodes, catalog = graph.nodes.values(), self._workspace.catalog
        warnings = {node.hash: fault_warning(catalog, Concrete(graph, node)) for node in nodes}
        develop, shared = self._environment.manifest.develop, self._options.shared
        record = _Record(
            self._key,
            {spec: hashes[spec] for spec in specs},
            {question: self._observe(question) for node in nodes for question in _questions(node)},
            frozenset(node.hash for node in nodes if self._is_installed(node)),
            frozenset(stale_pins(self._workspace, specs, graph, develop, shared)),
            {node_hash: text for node_hash, text in warnings.items() if text},
            any(self._typos(nodes)),
        )
        self._answers.write(self._name, record)

    def _has_changed(self, node: Node, record: _Record) -> bool:
        return (
            node.hash in record.stale
            or bool(node.git and (node.is_unresolved or self._options.fresh))  # a look-up is due
            or any(self._observe(each) != record.observed.get(each) for each in _questions(node))
            or (node.hash in record.installed and not self._is_installed(node))
        )

    def _typos(self, nodes: Iterable[Node]) -> Iterator[str]:
        return config_typos(self._problem, {node.name for node in nodes})

    def _observe(self, question: Question) -> object:
        return self._answers.inputs.observe(self._problem, question)

    def _is_installed(self, node: Node) -> bool:
        return not node.external and os.path.isdir(self._workspace.store.folder_of(node))

    @cached_property
    def _problem(self) -> Problem:
        return build_problem(self._workspace, [], self._options)

    @cached_property
    def _key(self) -> str:
        develop = self._environment.manifest.develop
        settings = [self._workspace.config.concretizer, [each.spec for each in develop.values()]]
        return digest([self._answers.inputs.key(self._problem), settings])


def _questions(node: Node) -> list[Question]:
    imported: list[Question] = [("imported", node.name)] if node.external else []
    return [("recipe", (node.name, node.namespace)), *imported]
