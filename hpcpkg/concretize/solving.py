"""Turns specs into a graph, with a workspace's recipes, configuration and store."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import Any

from hpcpkg.base.files import write_atomically
from hpcpkg.buildcache.candidates import Pulls
from hpcpkg.concretize.faulty_versions import warn_of_faulty_versions
from hpcpkg.concretize.unify import solve_request
from hpcpkg.externals.fabrics import with_declared_fabrics
from hpcpkg.externals.links import node_of
from hpcpkg.externals.policy import site_policy
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.policy import ExternalDecl, Policy, Reuse
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.catalog import Catalog, UnknownPackage
from hpcpkg.recipe.index import stamp
from hpcpkg.solver.errors import SolveError, SolveTimeout, Unsatisfiable
from hpcpkg.solver.problem import Problem, Solution
from hpcpkg.solver.site_settings import check_site_settings
from hpcpkg.solver.site_typos import check_required_targets, site_typos
from hpcpkg.solver.solve import solve
from hpcpkg.solver.targets import Targets
from hpcpkg.workspace import Workspace


def concretize(workspace: Workspace, specs: Sequence[Spec | str], **options: Any) -> Graph:
    """The best graph for ``specs``, solved together, with its roots in their order.

    ``options`` are those of ``pose``. A failure is a ``SolveError`` that says why.
    """
    return solution_for(workspace, specs, **options).graph


def graph_of(workspace: Workspace, specs: Sequence[Spec], **options: Any) -> Graph:
    """As ``concretize``, but installs that are all named by hash are taken as they are."""
    if all(spec.hash for spec in specs):
        return Graph.union(workspace.store.one_matching(spec).graph for spec in specs)
    return solve_request(workspace, specs, concretize, **options)


def solution_for(workspace: Workspace, specs: Sequence[Spec | str], **options: Any) -> Solution:
    """As ``concretize``, with what the graph costs and which of its nodes are new."""
    workspace.catalog.skim()
    try:
        solution = _solved(workspace, pose(workspace, specs, **options))
        if not workspace.catalog.settle(thorough=False):
            return solution
    except (SolveError, UnknownPackage) as error:
        if isinstance(error, SolveTimeout) or not workspace.catalog.settle(thorough=True):
            raise
    return _solved(workspace, pose(workspace, specs, **options))


def _solved(workspace: Workspace, problem: Problem) -> Solution:
    """The solution, with a warning for what packages.yaml says in vain of its packages."""

    def warn_of(names: Iterable[str]) -> None:
        for message in site_typos(problem, set(names)):
            workspace.reporter.warn(message)

    check_required_targets(problem)
    try:
        solution = solve(problem)
    except Unsatisfiable:
        warn_of(spec.name for root in problem.specs for spec in root.walk())
        raise
    check_site_settings(problem, solution.graph)
    warn_of(node.name for node in solution.graph.nodes.values())
    warn_of_faulty_versions(workspace, solution.graph)
    return solution


def pose(
    workspace: Workspace,
    specs: Sequence[Spec | str],
    *,
    fresh: bool = False,
    deprecated: bool = False,
    reusable: Collection[Graph] = (),
    pulls: Pulls | None = None,
    pinned: Graph | None = None,
    develop: Mapping[str, str] | None = None,
    command: str = "spec",
) -> Problem:
    """The problem that ``concretize`` solves.

    ``fresh`` reuses nothing, but for what a spec names by hash. ``reusable`` are graphs besides the
    store's, such as a binary cache's; their nodes are used where target and glibc fit. The nodes
    of ``pinned`` are kept unless they must change. ``develop`` maps names to working trees.
    ``command`` is the verb of the command that a failure suggests. ``pulls`` are the binary
    caches, by default those that are configured.
    """
    settings, reuse = workspace.config.settings, workspace.config.concretizer.reuse
    fresh = fresh or not reuse.filters
    pinned = pinned or Graph((), {})
    offered = _by_name(reusable)
    cached = pulls or Pulls(workspace)
    named: dict[str, list[Concrete]] = {}

    def by_hash(spec: Spec) -> Concrete:
        elsewhere = (*_by_name([pinned]).values(), *offered.values(), cached.hashed(spec.hash))
        found = (each for group in elsewhere for each in group if each.matches(spec))
        chosen = next(found, None) or workspace.store.one_matching(spec).spec
        for name, group in _by_name([chosen.graph.below(chosen.node)]).items():
            named.setdefault(name, []).extend(group)
        return chosen

    def existing(name: str) -> list[Concrete]:
        if fresh or not (reuse.roots or all(name != spec.name for spec in parsed)):
            return named.get(name, [])
        stored = [receipt.spec for receipt in workspace.store.named(name)]
        # The flags that someone else chose for a binary are no part of this request.
        plain = (each for each in cached.named(name) if set(each.node.flags.items()) <= flags)
        pullable = [*offered.get(name, ()), *plain]
        sources = {"local": stored, "buildcache": pullable}
        allowed = (
            s for source in sources for s in sources[source] if reuse.allows(source, s.satisfies)
        )
        return [*named.get(name, ()), *allowed]

    policy = _with_reusable_externals(site_policy(workspace), reuse, workspace.catalog)
    parsed = [parse_spec(spec) if isinstance(spec, str) else spec for spec in specs]
    flags = _flags_asked(parsed, policy)
    return Problem(
        specs=tuple(_with_names(spec, by_hash) for spec in parsed),
        catalog=workspace.catalog,
        host=with_declared_fabrics(workspace.host, policy),
        targets=_targets(workspace),
        policy=policy._replace(installs={}) if fresh else policy,
        reusable=existing,
        is_explicit=workspace.store.is_explicit,
        pinned=pinned,
        develop=develop or {},
        available=cache(workspace.fetcher.might_hold) if workspace.fetcher.offline else None,
        deprecated=deprecated or settings.deprecated,
        lazy=settings.lazy_expansion,
        time_limit=settings.solve_time_limit,
        command=tuple(shlex.split(command)),
        environment=workspace.environment_digest,
        target_rules=workspace.config.concretizer.targets,
    )


def _with_reusable_externals(policy: Policy, reuse: Reuse, catalog: Catalog) -> Policy:
    """``policy`` without the externals that ``concretizer:reuse`` filters out."""
    if all(each.source != "external" for each in reuse.filters):
        return policy

    def allowed(decls: Iterable[ExternalDecl]) -> tuple[ExternalDecl, ...]:
        return tuple(d for d in decls if reuse.allows("external", node_of(d, catalog).satisfies))

    return policy._replace(
        packages={
            n: p._replace(externals=allowed(p.externals)) for n, p in policy.packages.items()
        },
        installs={name: allowed(decls) for name, decls in policy.installs.items()},
    )


def _flags_asked(specs: Sequence[Spec], policy: Policy) -> set[tuple[str, tuple[str, ...]]]:
    """The flags in the request and in packages.yaml, whichever package they are for."""
    rules = (
        r for each in policy.packages.values() for r in (*each.requirements, *each.preferences)
    )
    wanted = [*specs, *(spec for rule in rules if rule.policy != "none_of" for spec in rule.specs)]
    return {(f.name, f.words) for spec in wanted for part in spec.walk() for f in part.flags}


def _by_name(graphs: Iterable[Graph]) -> dict[str, list[Concrete]]:
    found: dict[str, list[Concrete]] = {}
    for graph in graphs:
        for node in graph.nodes.values():
            found.setdefault(node.name, []).append(Concrete(graph, node))
    return found


def _with_names(spec: Spec, by_hash: Callable[[Spec], Concrete]) -> Spec:
    """``spec`` with each ``/hash`` looked up, and its package's name filled in."""
    if spec.hash:
        spec = spec._replace(name=by_hash(Spec(spec.name, hash=spec.hash)).name)
    edges = tuple(edge._replace(spec=_with_names(edge.spec, by_hash)) for edge in spec.edges)
    return spec._replace(edges=edges)


def _targets(workspace: Workspace) -> Targets:
    """archspec's table, from the cache for as long as archspec is not replaced."""
    module = find_spec("archspec")
    key = list(stamp(module.origin or "")) if module else []
    path = workspace.cache_dir / "targets.json"
    with suppress(OSError, ValueError, TypeError):
        cached_key, *table = json.loads(path.read_bytes())
        if cached_key == key:
            return Targets(*table)
    targets = Targets.from_archspec()
    with suppress(OSError):
        write_atomically(path, json.dumps([key, *targets]))
    return targets
