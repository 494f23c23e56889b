"""Finds recipes by the words in their names and descriptions, best first."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from hpcpkg.ops.descriptions import descriptions
from hpcpkg.workspace import Workspace

# What a word scores, by the best place in which it is found.
_NAME, _BARE_NAME, _PROVIDED, _NAME_PART, _IN_NAME, _WORD, _IN_WORD = 100, 80, 60, 40, 20, 10, 3
_PHRASE, _EARLY = 15, 5
_SHORT = 3  # a word of this length is inside too many others: "mpi" in "compiler"
_EARLY_LENGTH = 80  # the start of a description says what a package is, and the rest what it uses
_LANGUAGE_PREFIX = re.compile(r"^(?:py|r|perl|ruby|lua)-")


class Match(NamedTuple):
    """A package that a search found. ``installed`` has the versions in the store."""

    name: str
    namespace: str
    description: str
    installed: tuple[str, ...]


def search(workspace: Workspace, words: Iterable[str], meant: Collection[str] = ()) -> list[Match]:
    """The packages that have all of ``words``. Those in ``meant`` come first in any case."""
    terms = [_Term(workspace, text) for text in " ".join(words).lower().split()]
    described = descriptions(workspace)
    scores = {name: _score(terms, name, text.lower()) for name, (_, text) in described.items()}
    present = {home.name for home in workspace.store.homes()}
    matches = [
        Match(name, *described[name], _versions(workspace, name) if name in present else ())
        for name, score in scores.items()
        if score or name in meant
    ]
    order = {each.namespace: rank for rank, each in enumerate(workspace.catalog.repositories)}

    def rank(match: Match) -> tuple[object, ...]:
        name = match.name
        return name not in meant, -scores[name], not match.installed, order[match.namespace], name

    return sorted(matches, key=rank)


def _versions(workspace: Workspace, name: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(each.node.version) for each in workspace.store.named(name)))


class _Term:
    """One word of a search."""

    def __init__(self, workspace: Workspace, text: str) -> None:
        self.text, self.as_name = text, text.replace("_", "-")
        workspace.catalog.begin_quick_checks()
        self.providers = workspace.catalog.all_providers.get(text, ())
        # "solvers" finds "solver", and the other way round.
        self.stem = text[:-1] if len(text) > 4 and re.search(r"[^s]s$", text) else text
        self.pattern = re.compile(rf"(?<![a-z0-9]){re.escape(self.stem)}s?(?![a-z0-9])")

    def score(self, name: str, description: str) -> int:
        in_text = self._score_in_text(description) if self.stem in description else 0
        return max(in_text + self._score_in_name(name), _PROVIDED * (name in self.providers))

    def _score_in_name(self, name: str) -> int:
        if self.as_name not in name:
            return 0
        if self.as_name in (name, _LANGUAGE_PREFIX.sub("", name)):
            return _NAME if self.as_name == name else _BARE_NAME
        if f"-{self.as_name}-" in f"-{name}-":
            return _NAME_PART
        is_at_edge = f"-{self.as_name}" in f"-{name}" or f"{self.as_name}-" in f"{name}-"
        return _IN_NAME if is_at_edge or len(self.text) > _SHORT else _IN_WORD

    def _score_in_text(self, description: str) -> int:
        if found := self.pattern.search(description):
            return _WORD + _EARLY * (found.start() < _EARLY_LENGTH)
        return _IN_WORD if len(self.stem) > _SHORT else 0


def _score(terms: Sequence[_Term], name: str, description: str) -> int:
    """How well a package matches; 0 if it lacks one of the words."""
    total = 0
    for term in terms:
        if not (score := term.score(name, description)):
            return 0
        total += score
    is_phrase = len(terms) > 1 and " ".join(term.text for term in terms) in description
    return total + _PHRASE * is_phrase
