"""Builds the solver's input from a workspace's recipes, configuration, store and caches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import filterfalse

from hpcpkg.concretize.options import DEFAULT_OPTIONS, SolveOptions
from hpcpkg.concretize.shared import SharedWork
from hpcpkg.config.toolchains import expand_toolchains
from hpcpkg.externals.hidden_variants import with_hidden_variants
from hpcpkg.externals.site_stack import with_declared_fabrics
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import Graph
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.pip import is_pip
from hpcpkg.model.policy import Policy
from hpcpkg.model.spec import Spec
from hpcpkg.solver.problem import Problem
from hpcpkg.workspace import Workspace


def build_problem(
    workspace: Workspace, specs: Sequence[Spec | str], options: SolveOptions = DEFAULT_OPTIONS
) -> Problem:
    """The problem of solving ``specs`` together in ``workspace``."""
    settings, reuse = workspace.config.settings, workspace.config.concretizer.reuse
    fresh = options.fresh or not reuse.filters
    shared = shared_work(workspace, options)
    cached = options.caches or shared.caches
    # The nodes that the request names by hash, with their dependencies. A fresh solve has them too.
    named: dict[str, list[Concrete]] = {}

    def by_hash(spec: Spec) -> Concrete:
        uninstalled = (*_concrete_nodes(options.pinned), *cached.specs_with_hash(spec.hash))
        found = (each for each in uninstalled if each.matches(spec))
        chosen = next(found, None) or workspace.store.one_matching(spec).spec
        for each in _concrete_nodes(chosen.graph.below(chosen.node)):
            named.setdefault(each.name, []).append(each)
        return chosen

    def reusable(name: str) -> list[Concrete]:
        if fresh or not (reuse.roots or all(name != spec.name for spec in parsed)):
            return named.get(name, [])
        stored = [receipt.spec for receipt in shared.installed(name) if not is_pip(receipt.node)]
        # A binary with compiler flags that were not requested is not reused.
        binaries = (
            each for each in cached.specs_named(name) if set(each.node.flags.items()) <= flags
        )
        sources = {"local": stored, "buildcache": list(binaries)}
        allowed = (
            s for source in sources for s in sources[source] if reuse.allows(source, s.satisfies)
        )
        existing = (*allowed, *shared.locked_elsewhere.get(name, ()))
        current = (each for each in existing if not workspace.store.replacements.of(each.node))
        return [*named.get(name, ()), *filterfalse(shared.has_changed_recipes, current)]

    policy = shared.policy
    parsed = [parse_spec(spec) if isinstance(spec, str) else spec for spec in specs]
    parsed = [expand_toolchains(spec, workspace.config.toolchains) for spec in parsed]
    flags = _requested_flags(parsed, policy)
    compilers = workspace.catalog.compilers if options.other_roots else ()
    return Problem(
        specs=tuple(_resolve_hashes(spec, by_hash) for spec in parsed),
        catalog=workspace.catalog,
        host=with_declared_fabrics(workspace.host, policy),
        targets=shared.targets,
        policy=policy._replace(installs={}) if fresh else policy,
        reusable=cache(reusable),
        is_explicit=workspace.store.is_explicit,
        pinned=options.pinned,
        other_roots=tuple(spec for spec in options.other_roots if spec.name in compilers),
        develop=options.develop,
        upgrade=options.upgrade,
        site_sources=frozenset(settings.equivalent_sources),
        sourceless=shared.sourceless if workspace.sources.offline else None,
        deprecated=options.deprecated or settings.deprecated,
        lazy=settings.lazy_expansion,
        time_limit=settings.solve_time_limit * max(len(specs), 1),
        command=options.command,
        explain=options.explain,
        environment=workspace.environment_digest,
        target_rules=workspace.config.concretizer.targets,
        graph_limits=workspace.config.concretizer.graph_limits,
        reexamine=partial(with_hidden_variants, workspace),
    )


def problem_behind(
    workspace: Workspace, specs: Sequence[Spec], options: SolveOptions, graph: Graph
) -> Problem:
    """The problem that ``graph`` solves, with the recipes that its nodes were made from."""
    problem = build_problem(workspace, specs, options)
    return problem._replace(catalog=problem.catalog.as_in(graph))


def shared_work(workspace: Workspace, options: SolveOptions) -> SharedWork:
    """What ``options`` shares with other solves in ``workspace``, or else a new ``SharedWork``."""
    shared = options.shared
    return shared if shared and shared.workspace is workspace else SharedWork(workspace)


def _requested_flags(specs: Sequence[Spec], policy: Policy) -> set[tuple[str, tuple[str, ...]]]:
    """The flags in the request and in packages.yaml, whichever package they are for."""
    rules = (
        r for each in policy.packages.values() for r in (*each.requirements, *each.preferences)
    )
    wanted = [*specs, *(spec for rule in rules if rule.policy != "none_of" for spec in rule.specs)]
    return {(f.name, f.words) for spec in wanted for part in spec.walk() for f in part.flags}


def _concrete_nodes(graph: Graph) -> list[Concrete]:
    return [Concrete(graph, node) for node in graph.nodes.values()]


def _resolve_hashes(spec: Spec, by_hash: Callable[[Spec], Concrete]) -> Spec:
    """``spec`` with each ``/hash`` looked up, and its package's name filled in."""
    if spec.hash:
        spec = spec._replace(name=by_hash(Spec(spec.name, hash=spec.hash)).name)
    edges = tuple(edge._replace(spec=_resolve_hashes(edge.spec, by_hash)) for edge in spec.edges)
    return spec._replace(edges=edges)
