"""Resolves the branches and tags of a solve's answer to commits.

The solver knows a ref only by its name. Its answer then gets the commits, and new hashes. If it
reuses a node whose ref has moved, it is solved again without that node.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.secrets import mask
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import SHORT_HASH_LENGTH, Node
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.selection import with_commit
from hpcpkg.solver.problem import Problem, Solution
from hpcpkg.workspace import Workspace

_Ref = tuple[str, str]  # a package's name, and a branch or tag


class NoSuchRef(HpcpkgError):
    """A repository answered, and has no branch or tag of the name that was asked for."""


class UnresolvedRefs(HpcpkgError):
    """Nodes cannot be installed, since their commits are not known."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        names = [f"{node.name}@{node.version_text}" for node in nodes]
        super().__init__(
            f"cannot install {', '.join(names)}: the git ref is unresolved, so nothing verifies it",
            hint="solve where the repository is in reach, with upstream in config:sources, and"
            " bring the lockfile and a `mirror create`; or name the commit, with commit=SHA",
        )


class RefState(NamedTuple):
    """What a node's branch or tag names now."""

    commit: str = ""  # empty if that is not known
    problem: str = ""  # why it is not known, as a clause
    is_gone: bool = False  # the repository answered, and has no such ref


def current_commits(workspace: Workspace, nodes: Iterable[Node]) -> dict[str, RefState]:
    """For each of ``nodes`` that follows a branch or tag, by hash, what that names now.

    A node does not follow its ref if the manifest or a requirement names its commit.
    """
    groups = workspace.environment.groups if workspace.environment else ()
    specs = [spec for group in groups for spec in group.specs]
    return _look_up(workspace, [node for node in nodes if _follows_ref(workspace, specs, node)])


def solve_with_commits(
    workspace: Workspace,
    problem: Problem,
    options: SolveOptions,
    solve: Callable[[Problem], Solution],
) -> Solution:
    """The answer of ``solve``, in which each ref has its commit or, with a warning, none."""
    solution = solve(problem)
    if not any(node.git for node in solution.graph.nodes.values()):
        return solution
    pinned = () if options.fresh else problem.pinned.nodes.values()
    kept = (*options.kept_commits, *pinned)
    commits = _commits_of(kept)
    failures: dict[_Ref, str] = {}
    while True:
        followers = list(_followers(workspace, problem, solution, options.fresh))
        unknown = [n for n in followers if _ref(n) not in commits and _ref(n) not in failures]
        states = _look_up(workspace, unknown)
        for node in unknown:
            state = states[node.hash]
            if state.is_gone:
                raise _no_such_ref(workspace, node, state)
            if state.problem:
                failures[_ref(node)] = state.problem
            if commit := state.commit or _last_known(workspace, problem, node):
                commits[_ref(node)] = commit
        if not any(_has_moved(node, commits) for node in followers):
            break
        moved = {_ref(n): commits[_ref(n)] for n in followers if _has_moved(n, commits)}
        problem = _without_moved(workspace, problem, moved)
        solution = solve(problem)
    for ref, node in {_ref(node): node for node in followers if _ref(node) in failures}.items():
        known = commits.get(ref, "")[:SHORT_HASH_LENGTH]
        used = known and f"going on with commit {known}, the last that is known here"
        workspace.reporter.warn(
            f"the git ref {ref[1]} of {node.name} is unresolved: {failures[ref]}\n"
            f"  {used or 'it cannot be installed until a solve reaches the repository'}"
        )
    graph, hashes = _with_commits(solution.graph, commits)
    built = (new for old, new in hashes.items() if old in solution.built or old != new)
    return Solution(graph, solution.cost, frozenset(built))


def at_commits_of(workspace: Workspace, problem: Problem, answer: Graph) -> Problem:
    """``problem`` with nothing to reuse whose refs have other commits than in ``answer``."""
    commits = _commits_of(answer.nodes.values())
    return _without_moved(workspace, problem, commits) if commits else problem


def with_commits_of(graph: Graph, answer: Graph) -> Graph:
    """``graph`` with the commits that an earlier ``answer`` has for its unresolved refs."""
    return _with_commits(graph, _commits_of(answer.nodes.values()))[0]


def _commits_of(nodes: Iterable[Node]) -> dict[_Ref, str]:
    return {_ref(node): node.commit for node in nodes if _ref(node)[1] and node.commit}


def _ref(node: Node) -> _Ref:
    return node.name, node.git.ref if node.git else ""


def _has_moved(node: Node, commits: Mapping[_Ref, str]) -> bool:
    own = node.git.commit if node.git else ""
    return bool(own) and commits.get(_ref(node), own) != own


def _follows_ref(workspace: Workspace, specs: Iterable[Spec], node: Node) -> bool:
    if not (node.git and node.git.ref):
        return False
    entries = workspace.config.packages.packages.values()
    rules = (rule for entry in entries for rule in (*entry.requirements, *entry.preferences))
    required = (spec for rule in rules if rule.policy != "none_of" for spec in rule.specs)
    parts = (part for spec in (*specs, *required) for part in spec.walk())
    named = (part.git_names[1] for part in parts if part.name in ("", node.name))
    return not any(commit and node.git.commit.startswith(commit) for commit in named)


def _followers(
    workspace: Workspace, problem: Problem, solution: Solution, moves_pins: bool
) -> Iterator[Node]:
    """The nodes of the answer that have to be at the commit that their ref names."""
    graph = solution.graph
    hashes = tuple(part.hash for spec in problem.specs for part in spec.walk() if part.hash)
    by_hash = graph.closure(node for node in graph.nodes.values() if node.hash.startswith(hashes))
    seen, pending = {node.hash for node in by_hash}, graph.root_nodes
    pending += [node for node in graph.nodes.values() if node.is_unresolved]
    while pending:
        node = pending.pop()
        if node.hash in seen and not node.is_unresolved:
            continue
        seen.add(node.hash)
        is_pinned = node.hash in problem.pinned.nodes
        # What built a reused node does not matter.
        is_open = node.hash in solution.built or (is_pinned and moves_pins)
        below = graph.children(node) if is_open else graph.children(node, RUNTIME_TYPES)
        pending += [child for child in below if not child.is_unresolved]
        is_kept = is_pinned and not moves_pins
        if node.is_unresolved or (not is_kept and _follows_ref(workspace, problem.specs, node)):
            yield node


def _repository(workspace: Workspace, node: Node) -> str:
    info = workspace.catalog.info(node.name, node.namespace)
    site_url = workspace.config.packages.of(node.name).git
    return site_url or info.repository(node.version, _ref(node)[1]).location


def _look_up(workspace: Workspace, nodes: Iterable[Node]) -> dict[str, RefState]:
    from hpcpkg.fetch.git_refs import list_refs

    states: dict[str, RefState] = {}
    asked: list[tuple[Node, str, bool]] = []
    wanted: dict[str, set[str]] = {}
    for node in nodes:
        ref = _ref(node)[1]
        try:
            decls = workspace.catalog.info(node.name, node.namespace).versions
            url = _repository(workspace, node)
        except HpcpkgError as error:
            states[node.hash] = RefState(problem=error.cause)
            continue
        same = [(d, s) for d in decls for s in d.sources[:1] if s.kind == "git" and s.ref == ref]
        tags = (s for decl, s in same if not decl.from_branch and s.algorithm == "commit")
        if commit := next((source.digest for source in tags if source.digest), ""):
            states[node.hash] = RefState(commit)  # the recipe vouches for it
        elif not url:
            states[node.hash] = RefState(problem="its recipe names no git repository")
        else:
            asked.append((node, url, any(decl.from_branch for decl, _ in same)))
            wanted.setdefault(url, set()).add(ref)
    listings = list_refs(workspace.sources, wanted) if wanted else {}
    for node, url, is_branch in asked:
        listing, ref = listings[url], _ref(node)[1]
        if listing.failure:
            states[node.hash] = RefState(problem=f"{mask(url)} is out of reach: {listing.failure}")
        elif commit := listing.commit_of(ref, is_branch):
            states[node.hash] = RefState(commit)
        else:
            states[node.hash] = RefState("", f"{mask(url)} has no branch or tag {ref}", True)
    return states


def _no_such_ref(workspace: Workspace, node: Node, state: RefState) -> NoSuchRef:
    from hpcpkg.fetch.git_refs import list_refs

    url, ref = _repository(workspace, node), _ref(node)[1]
    hint = did_you_mean(ref, list_refs(workspace.sources, {url: ()})[url].names)
    if len(ref) >= 7 and not ref.lower().strip("0123456789abcdef"):
        hint = "a commit needs all its 40 digits, as `git rev-parse` prints them"
    return NoSuchRef(
        f"{node.name}@{node.version_text} cannot be resolved: {state.problem}",
        hint=hint or "`git ls-remote` on that address lists its branches and tags",
    )


def _last_known(workspace: Workspace, problem: Problem, node: Node) -> str:
    """For a ref that is out of reach: the commit of a locked ``node``, or that installed last."""
    if node.git is None or not node.git.commit or node.hash in problem.pinned.nodes:
        return node.git.commit if node.git else ""
    receipts = sorted(workspace.store.named(node.name), key=lambda each: each.installed_at)
    alike = (each.node for each in reversed(receipts) if str(each.node) == str(node))
    return next((n.git.commit for n in alike if n.git and _ref(n) == _ref(node)), node.git.commit)


def _without_moved(workspace: Workspace, problem: Problem, commits: Mapping[_Ref, str]) -> Problem:
    """``problem`` without the pins and candidates that have other commits for these refs."""

    def is_stale(node: Node) -> bool:
        return _has_moved(node, commits) and _follows_ref(workspace, problem.specs, node)

    def reusable(name: str) -> list[Concrete]:
        below = ((s, s.graph.closure([s.node], RUNTIME_TYPES)) for s in problem.reusable(name))
        return [spec for spec, nodes in below if not any(map(is_stale, nodes))]

    pins: dict[str, Node] = {}
    for node in problem.pinned.in_order():
        if not is_stale(node) and all(edge.hash in pins for edge in node.dependencies):
            pins[node.hash] = node
    return problem._replace(reusable=reusable, pinned=Graph(tuple(pins), pins))


def _with_commits(graph: Graph, commits: Mapping[_Ref, str]) -> tuple[Graph, dict[str, str]]:
    """``graph`` with commits for its unresolved nodes, and the new hash for each old one."""
    successors: dict[str, Node] = {}
    for node in graph.in_order():
        edges = tuple(each._replace(hash=successors[each.hash].hash) for each in node.dependencies)
        new = node._replace(dependencies=edges)
        if node.is_unresolved and _ref(node) in commits:
            new = with_commit(new, commits[_ref(node)])
        successors[node.hash] = node if new == node else new.with_hash()
    hashes = {old: node.hash for old, node in successors.items()}
    nodes = {node.hash: node for node in successors.values()}
    return Graph(tuple(hashes[root] for root in graph.roots), nodes), hashes
