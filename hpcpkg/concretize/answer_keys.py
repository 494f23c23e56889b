"""Identifies all that the answer to a problem depends on.

The problem's values, and the solver's own code, make a key. Recipes, installs and sources are too
many for that, so the ones that a solve looks at are recorded, and looked at again before reuse.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hpcpkg.base.disk_cache import digest_of, stamp
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.origin import Origin
from hpcpkg.model.policy import ExternalDecl
from hpcpkg.model.version import Version, VersionSet
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.solver.problem import Problem

Question = tuple[str, Hashable]  # a kind of input, and which one
Observations = dict[Question, object]

# The fields of a problem that are observed, or that change only whether and how it fails.
_NOT_IN_KEY = {"catalog", "policy", "reusable", "is_explicit", "sourceless", "reexamine"}
_NOT_IN_KEY |= {"time_limit", "command", "explain"}


class Inputs:
    """Digests of the inputs of problems. Each recipe and each large value is looked at once."""

    def __init__(self, catalog: Catalog) -> None:
        self._fingerprint = cache(catalog.fingerprint)
        self._digests: dict[int, tuple[object, str]] = {}  # by id, with the value kept alive

    def key(self, problem: Problem) -> str:
        """A digest of the values of ``problem``, and of the code that solves it."""
        catalog, policy = problem.catalog, problem.policy
        values = [value for name, value in problem._asdict().items() if name not in _NOT_IN_KEY]
        values += [value for name, value in policy._asdict().items() if name != "installs"]
        values += [catalog.providers, catalog.hidden_providers, catalog.revealed, self._code]
        rest = [catalog.names_checksum, "\n".join(policy.installs), problem.sourceless is None]
        return digest([*map(self._digest_once, values), rest])

    def observe(self, problem: Problem, question: Question) -> object:
        """What ``problem`` has now for one of its recipes, installs or sources, as plain data."""
        kind: str
        subject: Any
        kind, subject = question
        if kind == "recipe":
            return self._fingerprint(*subject)
        if kind == "reusable":
            return _digest_of_nodes(each.node for each in problem.reusable(subject))
        if kind == "explicit":
            nodes = [*problem.pinned.nodes.values(), *(s.node for s in problem.reusable(subject))]
            return [
                node.hash for node in nodes if node.name == subject and problem.is_explicit(node)
            ]
        if kind == "imported":
            return digest(problem.policy.installs.get(subject))
        if kind == "reexamined":
            return digest([*map(problem.reexamine, problem.policy.externals_of(subject))])
        return problem.sourceless and self._digest_once(problem.sourceless(*subject))

    def are_unchanged(self, problem: Problem, observed: Observations) -> bool:
        """Whether ``problem`` still has all that was ``observed``."""
        return all(self.observe(problem, question) == old for question, old in observed.items())

    def recording(self, problem: Problem, observed: Observations) -> Problem:
        """``problem``, adding to ``observed`` each input just before a solve looks at it."""

        def note(kind: str, subject: Hashable) -> None:
            if (kind, subject) not in observed:
                observed[kind, subject] = self.observe(problem, (kind, subject))

        def noting(kind: str, look: Callable[..., Any], subject: Callable[..., Hashable]) -> Any:
            def noted(*arguments: Any) -> Any:
                note(kind, subject(*arguments))
                return look(*arguments)

            return noted

        installs = problem.policy.installs
        return problem._replace(
            catalog=problem.catalog.watched(lambda *recipe: note("recipe", recipe)),
            policy=problem.policy._replace(
                installs=_Imported(installs, lambda name: note("imported", name))
            ),
            reusable=noting("reusable", problem.reusable, str),
            is_explicit=noting("explicit", problem.is_explicit, lambda node: node.name),
            sourceless=problem.sourceless and noting("sources", problem.sourceless, lambda *r: r),
            reexamine=noting("reexamined", problem.reexamine, lambda decl: decl.spec.name),
        )

    def _digest_once(self, value: object) -> str:
        if id(value) not in self._digests:
            self._digests[id(value)] = value, digest(value)
        return self._digests[id(value)][1]

    @cached_property
    def _code(self) -> list[str]:
        top, clingo = Path(__file__).parents[1], find_spec("clingo")
        files = [clingo.origin or ""] if clingo else []
        files += [f"{top}/recipe/catalog.py", f"{top}/recipe/selection.py"]
        for package in ("concretize", "model", "solver"):
            for folder, below, names in os.walk(top / package):
                below[:] = set(below) - {"__pycache__"}
                files += (f"{folder}/{name}" for name in names)
        return [stamp(file, exact=True) for file in sorted(files)]


class _Imported(Mapping[str, Sequence[ExternalDecl]]):
    """``Policy.installs``, calling ``note`` with each name that is read."""

    def __init__(
        self, installs: Mapping[str, Sequence[ExternalDecl]], note: Callable[[str], None]
    ) -> None:
        self._installs, self._note = installs, note

    def __getitem__(self, name: str) -> Sequence[ExternalDecl]:
        found = self._installs[name]
        self._note(name)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._installs)

    def __len__(self) -> int:
        return len(self._installs)


def digest(value: object) -> str:
    """A digest of plain data and the model's values. Where a setting was written does not count."""
    return digest_of(_plain(value))


def _digest_of_nodes(nodes: Iterable[Node]) -> str:
    """A digest of the hashes, and of the fields that those do not cover."""
    return digest_of([(n.hash, n.namespace, n.provides, n.compiler) for n in nodes])


def _plain(value: object) -> object:
    if value is None or isinstance(value, (str, int, float, Version, VersionSet, Path)):
        return value
    if isinstance(value, Origin):
        return None
    if isinstance(value, Graph):
        return value.roots, _digest_of_nodes(node for _, node in sorted(value.nodes.items()))
    if isinstance(value, (tuple, list)):
        return [_plain(each) for each in value]
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, Set):
        return sorted(map(str, value))
    raise TypeError(f"a {type(value).__name__} cannot be part of a key")
