"""Keeps one table of what all the recipes of a repository may depend on.

A recipe can compute the names of its dependencies, so each has to be imported once. After that,
only those whose files have changed are.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from hpcpkg.base.report import Reporter
from hpcpkg.base.workers import forked_workers
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.recipe.indexing.index import Stamps
from hpcpkg.recipe.info import DependencyDecl
from hpcpkg.recipe.repository import Repository

_TABLE = "dependencies"
_BATCH = 100  # recipes that a worker reads at a time; one batch needs no worker


class Need(NamedTuple):
    """A ``depends_on``, without its condition."""

    name: str
    versions: str
    types: tuple[str, ...]

    @classmethod
    def of(cls, decl: DependencyDecl) -> Need:
        """The need that ``decl`` declares."""
        return cls(decl.spec.name, str(decl.spec.versions), decl.types)


_Rows = dict[str, tuple[tuple[Need, ...], Stamps]]  # with the files that each was read from


def dependency_table(
    repository: Repository, jobs: int, reporter: Reporter
) -> dict[str, tuple[Need, ...]]:
    """The needs of each recipe that can be read. Up to ``jobs`` processes read the new ones."""
    index = repository.index
    kept: _Rows = index.get(_TABLE) or {}
    rows = {n: kept[n] for n in repository.names() if n in kept and index.is_fresh(kept[n][1])}
    stale, fresh = [name for name in repository.names() if name not in rows], len(rows)
    label = f"reading the dependencies of {len(stale):,} recipes of {repository.namespace}, once"
    with (reporter if stale[_BATCH:] else Reporter()).progress(label, len(stale)) as advance:
        for count, read in _read_in_batches(repository, stale, jobs):
            rows.update(read)
            advance(count)
    if not len(kept) == fresh == len(rows):
        shared: dict[object, object] = {}  # equal values are then stored, and loaded, once
        index.put(_TABLE, {name: _interned(row, shared) for name, row in rows.items()}, {})
    return {name: needs for name, (needs, _) in rows.items()}


def _read_in_batches(
    repository: Repository, names: Sequence[str], jobs: int
) -> Iterator[tuple[int, _Rows]]:
    batches = dict(enumerate(names[at : at + _BATCH] for at in range(0, len(names), _BATCH)))
    if len(batches) > 1:
        workers = min(jobs, len(batches))
        with forked_workers(lambda n: _read(repository, batches[n]), len(batches), workers) as done:
            yield from ((len(batches.pop(number)), rows) for number, rows in done)
    yield from ((len(batch), _read(repository, batch)) for batch in batches.values())


def _read(repository: Repository, names: Sequence[str]) -> _Rows:
    rows = {}
    for name in names:
        with suppress(BrokenRecipe):
            needs = dict.fromkeys(map(Need.of, repository.info(name).dependencies))
            rows[name] = tuple(needs), repository.sources_of(name)
    return rows


def _interned(row: tuple[tuple[Need, ...], Stamps], shared: dict[object, object]) -> object:
    needs, sources = row
    one = shared.setdefault
    return tuple(one(need, need) for need in needs), {
        one(p, p): one(s, s) for p, s in sources.items()
    }
