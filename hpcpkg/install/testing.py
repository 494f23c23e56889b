"""Adds the tests of `install --test` to a plan, and the packages that only they need.

Those packages are solved apart, around the graph that is being installed. So no hash depends on
whether a package was tested.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from graphlib import TopologicalSorter

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.buildcache.lookup import BinaryCaches
from hpcpkg.concretize.options import SolveOptions, Solver
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.spec import Spec
from hpcpkg.schedule.plan import Plan, Step, make_plan
from hpcpkg.workspace import Workspace

_Edges = Mapping[str, tuple[Dependency, ...]]  # by the hash of a tested build: what its tests need


@contextmanager
def with_tests(
    workspace: Workspace, plan: Plan, options: InstallOptions, caches: BinaryCaches, solver: Solver
) -> Iterator[Plan]:
    """Yield ``plan`` with the tests that ``options`` ask for, and pin what they need."""
    if not options.test:
        yield plan
        return
    wanted = [*plan.present, *(step.node for step in plan.steps)]
    roots = () if options.only else plan.graph.roots
    tested = [n for n in wanted if not n.external and (options.test == "all" or n.hash in roots)]
    graph, edges = plan.graph, dict[str, tuple[Dependency, ...]]()
    builds = {step.node.hash for step in plan.steps if step.is_build}
    for node in (each for each in tested if each.hash in builds):
        specs = _test_specs(workspace, Concrete(plan.graph, node))
        needs = _solve(workspace, graph, node, specs, caches, solver) if specs else Graph((), {})
        graph = graph._replace(nodes={**needs.nodes, **graph.nodes})
        if circular := [n for n in needs.root_nodes if _waits_for(graph, edges, n, node)]:
            workspace.reporter.warn(
                f"{node.label} gets only its smoke test, since the tests of its build need"
                f" {circular[0].name}, which needs {node.name}"
            )
        else:
            edges[node.hash] = tuple(map(_edge, specs, needs.root_nodes))
    extra = [graph.nodes[edge.hash] for each in edges.values() for edge in each]
    whole = graph._replace(roots=(*graph.roots, *(node.hash for node in extra)))
    store = workspace.store
    with store.pin(whole):
        plan = make_plan(whole, [*wanted, *extra], store, workspace.catalog, caches.find_or_warn)
        yield plan._replace(graph=graph, steps=_ordered(plan, edges), tested=tuple(tested))


def _test_specs(workspace: Workspace, spec: Concrete) -> list[Spec]:
    """What the recipe declares with ``type="test"`` alone, and the node does not have anyway."""
    declared = workspace.catalog.info(spec.name, spec.node.namespace).dependencies
    direct = [spec.across(edge) for edge in spec.node.dependencies]
    wanted = (decl.spec for decl in declared if decl.types == ("test",) and spec.holds(decl.when))
    return [each for each in dict.fromkeys(wanted) if not any(d.satisfies(each) for d in direct)]


def _solve(
    workspace: Workspace,
    graph: Graph,
    node: Node,
    specs: Sequence[Spec],
    caches: BinaryCaches,
    solver: Solver,
) -> Graph:
    """A graph with a root for each of ``specs``, which can be loaded beside what ``node`` uses."""
    used = [Spec(each.name, hash=each.hash) for each in graph.children(node, RUNTIME_TYPES)]
    options = SolveOptions(caches=caches, pinned=graph.below(*graph.children(node)))
    try:
        solved = solver(workspace, [*specs, *used], options)
    except HpcpkgError as error:
        cause = f"the tests of {node.label} need {', '.join(map(str, specs))}: {error.cause}"
        raise error.replace(cause=cause, command=None) from None
    return solved.below(*solved.root_nodes[: len(specs)])


def _edge(spec: Spec, node: Node) -> Dependency:
    return Dependency(
        node.name, node.hash, ("build", "test"), (spec.name,) * (spec.name != node.name)
    )


def _waits_for(graph: Graph, edges: _Edges, start: Node, goal: Node) -> bool:
    """Whether ``goal`` is below ``start``, also by way of what tests need."""
    pending, seen = [start.hash], {start.hash}
    for key in pending:
        below = {edge.hash for edge in (*graph.nodes[key].dependencies, *edges.get(key, ()))}
        pending += below - seen
        seen |= below
    return goal.hash in seen


def _ordered(plan: Plan, edges: _Edges) -> tuple[Step, ...]:
    """The steps, each tested one after all that its tests need."""
    steps = {step.node.hash: step for step in plan.steps}
    for key in steps.keys() & edges.keys():
        needs = plan.graph.closure((plan.graph.nodes[e.hash] for e in edges[key]), RUNTIME_TYPES)
        after = steps[key].after.union(node.hash for node in needs if node.hash in steps)
        steps[key] = steps[key]._replace(after=after, tests=edges[key])
    order = TopologicalSorter({key: sorted(step.after) for key, step in steps.items()})
    return tuple(steps[key] for key in order.static_order())
