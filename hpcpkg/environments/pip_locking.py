"""Locks an environment's pip list on top of the graph of its specs."""

from __future__ import annotations

from collections.abc import Sequence

from hpcpkg.concretize.options import SolveOptions, Solver
from hpcpkg.environment_files.environment import Environment
from hpcpkg.environment_files.lockfile import Lockfile, PipLock, PipPin
from hpcpkg.environment_files.pip_list import PipList
from hpcpkg.environments.pins import stale_pins, usable_pins
from hpcpkg.environments.pip_errors import explained
from hpcpkg.environments.pip_pins import is_pip_current, locked_distributions
from hpcpkg.model.graph import Graph
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.pip import is_pip
from hpcpkg.pip.build_tools import Tools, resolve_tools
from hpcpkg.pip.list_resolver import ListResolver
from hpcpkg.pip.nodes import NodeMaker, Solve, tools_in, uses_of
from hpcpkg.pip.provided import runtime_nodes
from hpcpkg.pip.python import python_for
from hpcpkg.pip.resolver import NotResolved, Resolution, Resolver
from hpcpkg.workspace import Workspace


def with_pip_list(
    workspace: Workspace,
    pip_list: PipList,
    new: Lockfile,
    old: Lockfile,
    options: SolveOptions,
    solver: Solver,
) -> Lockfile:
    """``new``, which has only the specs, with the pip list. Pins of ``old`` stay if they fit."""
    environment = workspace.require_environment()
    solve = _solve_beside(workspace, new.graph, old, options, solver)
    listed = ListResolver(workspace, pip_list, new.graph, python_for(new.graph, solve))
    try:
        resolution, tools = _resolve(environment, listed, old)
    except NotResolved as error:
        raise explained(error, listed, new, options) from None

    maker = NodeMaker(new.graph, listed.python, tools, solve, workspace.environment_digest)
    via, provided = resolution.via, listed.provided
    pins = [
        PipPin(n, p.version, p.node.hash, via[n], True) for n, p in provided.items() if n in via
    ]
    for each in resolution.distributions:
        node = maker.make(each, uses_of(each.project, via, provided))
        pins.append(PipPin(each.project, each.version, node.hash, via[each.project]))
    lines = pip_list.lines(environment.folder)
    pip = PipLock(lines, tuple(sorted(pins)), pip_list.projects_digest, listed.graph_digest)
    return Lockfile(new.roots, Graph((), maker.nodes), pip).trimmed()


def _resolve(
    environment: Environment, listed: ListResolver, old: Lockfile
) -> tuple[Resolution, Tools]:
    """The list's answer and its build tools. The index is asked only if something has changed."""
    kept, tools = locked_distributions(old), tools_in(old.graph)
    has_same_graph = old.pip.graph_digest == listed.graph_digest
    if has_same_graph and is_pip_current(environment, old):
        return Resolution(list(kept.values()), {p.project: p.via for p in old.pip.packages}), tools

    # A repository's commit is kept only while the list names it as it did.
    same = "\n".join(set(old.pip.requirements) & set(listed.pip_list.lines(environment.folder)))
    kept = {name: each for name, each in kept.items() if each.file or each.url in same}
    known = {each: tools[each] for each in tools if has_same_graph and not each.folder}
    used = {
        tool.project: tool.version for each in tools if each.project in kept for tool in tools[each]
    }

    def work(resolver: Resolver) -> tuple[Resolution, Tools]:
        resolution = resolver.resolve(listed.request(kept, refresh=not old.pip.graph_digest))
        wanted = resolution.distributions
        return resolution, resolve_tools(resolver, listed.retriever, wanted, known, used)

    listed.workspace.reporter.note("resolving the pip list")
    return listed.run(work)


def _solve_beside(
    workspace: Workspace, graph: Graph, old: Lockfile, options: SolveOptions, solver: Solver
) -> Solve:
    """A solver for what the list needs and ``graph`` lacks, which keeps what ``old`` had for it."""
    below = (
        n for node in filter(is_pip, old.graph.nodes.values()) for n in old.graph.children(node)
    )
    tools = [n for n in below if n.name == "python-venv" or {"c", "cxx"} & n.provides.keys()]
    before = old.graph.below(*{node.hash: node for node in tools}.values())

    def solve(requests: Sequence[str]) -> Graph:
        specs = list(map(parse_spec, requests))
        pinned = usable_pins(before, stale_pins(workspace, specs, before, {}))
        if any(node.name == "python" for node in runtime_nodes(graph)):
            pinned = pinned.below(*(n for n in pinned.root_nodes if n.name != "python-venv"))
        return solver(workspace, specs, options._replace(pinned=Graph.union([graph, pinned])))

    return solve
