"""Asks the solver whether each variant can be turned on, and each condition be met."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hpcpkg.authoring.any_site import AnySite
from hpcpkg.authoring.findings import Finding, conditions_of, is_authors, text_of
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.origin import Origin
from hpcpkg.model.spec import Spec, VariantRequest
from hpcpkg.recipe.info import RecipeInfo

_FIX = "loosen one of the rules that stand against it, or remove it"


class _Goal(NamedTuple):
    """Something that at least one graph should have."""

    spec: Spec
    origin: Origin
    fault: str  # what to say if none has


class Reachability:
    """Goals are tried many at a time, and any graph found so far may meet one: few need a solve."""

    def __init__(self, site: AnySite) -> None:
        self._site = site
        self._witnesses: dict[str, list[Concrete]] = {}

    def findings(self, info: RecipeInfo) -> Iterator[Finding]:
        """What no solve can give ``info``'s package."""
        whole = _Goal(Spec(info.name), Origin(info.file, 1), f"no solve can install {info.name}")
        failed: list[_Goal] = []
        if not self._is_met(whole) and not self._reach(whole.spec, everywhere=True):
            failed.append(whole)
        waiting = [] if failed else list(_goals(info, self._site))
        while waiting := [goal for goal in waiting if not self._is_met(goal)]:
            batch = _compatible(waiting)
            while batch[1:] and not self._reach(_joined(g.spec for g in batch) or Spec()):
                batch = batch[: len(batch) // 2]
            if not batch[1:] and not self._reach(batch[0].spec, everywhere=True):
                failed += batch
            # What needs a value that cannot be had is the same fault again.
            waiting = [g for g in waiting if g not in batch and not _follows(g, failed)]
        for goal in failed:
            yield Finding(goal.origin, goal.fault, _FIX, self._site.why_not(goal.spec))

    def _is_met(self, goal: _Goal) -> bool:
        return any(node.satisfies(goal.spec) for node in self._witnesses.get(goal.spec.name, ()))

    def _reach(self, spec: Spec, everywhere: bool = False) -> bool:
        graphs = self._site.graphs(spec)
        graph: Graph | None = next(filter(None, graphs), None) if everywhere else next(graphs)
        if graph is None:
            return False
        for node in graph.nodes.values():
            if not node.external:
                self._witnesses.setdefault(node.name, []).append(Concrete(graph, node))
        return True


def _goals(info: RecipeInfo, site: AnySite) -> Iterator[_Goal]:
    for decl in info.variants:
        is_boolean = isinstance(decl.default, bool)
        words = ["true"] if is_boolean else [each.value for each in decl.values or ()]
        # A mixin's own lists of values are the same for all, and a recipe may rule some out.
        for word in words if is_boolean or is_authors(decl.origin) else ():
            request = VariantRequest(decl.name, (word,))
            origin = decl.origin if is_authors(decl.origin) else Origin(info.file, 1)
            if word != "none" and not _is_for_externals(info, request):
                spec = Spec(info.name, variants=(request,))
                yield _Goal(spec, origin, f"no solve can turn on {request}")
    unlisted = [decl.when for decl in info.dependencies if site.is_unlisted(decl.spec)]
    for condition in conditions_of(info):
        # What a condition asks of dependencies and machines is the site's to decide.
        own = _joined(Spec(info.name, each.versions, each.variants) for each in condition.when)
        if own and condition.role == "when" and condition.when not in unlisted:
            yield _Goal(own, condition.origin, f"{text_of(condition.when)} can never hold")


def _is_for_externals(info: RecipeInfo, request: VariantRequest) -> bool:
    """Whether a value is there to describe what ``detect`` finds: a conflict binds only builds."""
    never_built = (each.spec for each in info.conflicts if each.message and not each.when)
    return bool(info.executables or info.libraries) and Spec(variants=(request,)) in never_built


def _joined(specs: Iterable[Spec]) -> Spec | None:
    """One spec that asks all of ``specs``; None if they differ on a variant or share no version."""
    whole, *others = specs
    for spec in others:
        requests = {*whole.variants, *spec.variants}
        versions = whole.versions & spec.versions
        if not versions or len(requests) != len({request.name for request in requests}):
            return None
        whole = whole._replace(versions=versions, variants=tuple(sorted(requests)))
    return whole


def _compatible(goals: Sequence[_Goal]) -> list[_Goal]:
    batch, whole = [], goals[0].spec
    for goal in goals:
        if joined := _joined([whole, goal.spec]):
            batch.append(goal)
            whole = joined
    return batch


def _follows(goal: _Goal, failed: Sequence[_Goal]) -> bool:
    return any(_joined([goal.spec, each.spec]) == goal.spec for each in failed)
