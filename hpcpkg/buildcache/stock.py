"""The builds in one cache that trusted keys have signed, found with as little reading as possible.

Most are in the keys' summaries. Only the entries that no summary has are read one by one.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from hpcpkg.buildcache.caches import Cache, why_unusable
from hpcpkg.buildcache.entry import MAX_NAME_LENGTH, Build, id_in
from hpcpkg.buildcache.errors import Refused
from hpcpkg.buildcache.summary import OtherEntries, Summary
from hpcpkg.model.graph import Graph
from hpcpkg.store import Store

_T = TypeVar("_T")


class Stock:
    """What a solve for ``store`` may take from ``cache``."""

    def __init__(self, cache: Cache, store: Store) -> None:
        self._cache, self._store = cache, store

    def builds(self, package: str) -> list[Build]:
        """The usable builds of ``package``, the latest first."""

        def find() -> list[Build]:
            summarised = [build for each in self._summaries for build in each.builds(package)]
            names = self._unsummarised.get(package[:MAX_NAME_LENGTH], ())
            return [*self._present(summarised), *self._cache.builds(names)]

        usable = filter(self._is_usable, self._despite_summaries(find))
        return sorted(usable, key=lambda build: -build.pushed_at)

    def users(self, package: str, known: Container[str]) -> dict[str, Graph]:
        """For each hash of ``package`` outside ``known``, the graph of a build that needs it."""

        def find() -> dict[str, Graph]:
            found: dict[str, Graph] = {}
            for node_hash, builds in self._all_users(package):
                if node_hash not in known and node_hash not in found:
                    users = (build for build in builds if node_hash in build.graph.nodes)
                    if user := next(filter(self._is_usable, users), None):
                        found[node_hash] = user.graph
            return found

        return self._despite_summaries(find)

    def everything(self) -> tuple[list[Build], OtherEntries]:
        """Every trusted build, and the entries that name other keys."""

        def find() -> tuple[list[Build], OtherEntries]:
            builds = [b for each in self._summaries for p in each.packages for b in each.builds(p)]
            present = set(map(id_in, self._cache.names))
            others = {key: present.intersection(ids) for key, ids in self._untrusted.items()}
            claims = self._cache.claims(n for each in self._unsummarised.values() for n in each)
            for name, claim in claims.items():
                if claim.signer not in self._cache.trusted:
                    others.setdefault(claim.signer, set()).add(id_in(name))
            own = [name for name, claim in claims.items() if claim.signer in self._cache.trusted]
            return [*self._present(builds), *self._cache.builds(own)], others

        return self._despite_summaries(find)

    def _despite_summaries(self, find: Callable[[], _T]) -> _T:
        """If a summary turns out to be malformed, the entries themselves are read."""
        try:
            return find()
        except Refused:
            for derived in ("_untrusted", "_unsummarised", "_claimed_needs"):
                vars(self).pop(derived, None)
            self._summaries = []
            return find()

    def _is_usable(self, build: Build) -> bool:
        return not why_unusable(build, self._store)

    def _present(self, builds: Iterable[Build]) -> Iterator[Build]:
        return (build for build in builds if build.name in self._cache.names)

    def _all_users(self, package: str) -> Iterator[tuple[str, Iterator[Build]]]:
        for summary in self._summaries:
            for node_hash in summary.needed(package):
                yield node_hash, self._present(summary.users(package, node_hash))
        for node_hash, names in self._claimed_needs.get(package, {}).items():
            yield node_hash, (build for name in names for build in self._cache.builds([name]))

    @cached_property
    def _summaries(self) -> list[Summary]:
        keys = self._cache.trusted.values() if self._cache.names else ()
        return list(filter(None, map(self._cache.summary, keys)))

    @cached_property
    def _untrusted(self) -> OtherEntries:
        found: dict[str, list[str]] = {}
        for summary in self._summaries:
            for signer in summary.others.keys() - self._cache.trusted.keys():
                found.setdefault(signer, []).extend(summary.others[signer])
        return found

    @cached_property
    def _unsummarised(self) -> dict[str, list[str]]:
        """By package, the names of the entries that no summary accounts for."""
        known = set().union(*(each.ids for each in self._summaries), *self._untrusted.values())
        found: dict[str, list[str]] = {}
        for name in self._cache.names:
            if id_in(name) not in known:
                found.setdefault(name.rsplit("-", 2)[0], []).append(name)
        return found

    @cached_property
    def _claimed_needs(self) -> dict[str, dict[str, list[str]]]:
        """The names of those entries, by each package and hash that they say they need."""
        found: dict[str, dict[str, list[str]]] = {}
        names = (name for each in self._unsummarised.values() for name in each)
        for name, claim in self._cache.claims(names).items():
            for package, node_hash in claim.needs if claim.signer in self._cache.trusted else ():
                found.setdefault(package, {}).setdefault(node_hash, []).append(name)
        return found
