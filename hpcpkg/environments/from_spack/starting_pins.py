"""Has an environment's solves keep what its spack.lock chose, and says what they could not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from hpcpkg.base.units import abridged, counted
from hpcpkg.concretize.options import SolveOptions, Solver
from hpcpkg.concretize.problem import build_problem
from hpcpkg.environment_files.lockfile import Lockfile, Root
from hpcpkg.environment_files.spack_lock import read_spack_lock
from hpcpkg.environments.from_spack.translation import is_deprecated, translated
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.model.spec import LANGUAGES, Spec, VariantRequest, value_words
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.upgrade import Upgrade
from hpcpkg.workspace import Workspace

_SHOWN_LINES, _SHOWN_NAMES = 12, 6
# Spack makes nodes of these, and hpcpkg does not.
_IMPLIED = ("compiler-wrapper", "gcc-runtime", "intel-oneapi-runtime", "glibc", "musl")


class StartingPins:
    """The choices of one spack.lock. They are kept as an upgrade keeps what it does not move."""

    def __init__(self, path: Path) -> None:
        self.path, self.locked = path, read_spack_lock(path)

    def for_group(
        self, group: str, solver: Solver, options: SolveOptions
    ) -> tuple[Solver, SolveOptions]:
        """The solver and the options for the roots of one group."""

        def options_for(specs: Sequence[Spec], given: SolveOptions) -> SolveOptions:
            roots = [root for spec in specs for root in self._roots_for(group, spec)]
            if not roots:
                return given
            assert given.shared  # which has the group's own settings
            pool = PackagePool(build_problem(given.shared.workspace, specs, given))
            old = translated(pool, self.locked.below(roots))
            held = frozenset(node.name for node in old.nodes.values())
            return given._replace(
                upgrade=Upgrade(old=old, held=held) if old.roots else None,
                deprecated=given.deprecated
                or any(is_deprecated(pool, n) for n in old.nodes.values()),
                kept_commits=[*given.kept_commits, *old.nodes.values()],
            )

        def solve(scoped: Workspace, specs: Sequence[Spec], given: SolveOptions) -> Graph:
            return solver(scoped, specs, options_for(specs, given))

        return solve, options._replace(foresee=options_for)

    def report(self, workspace: Workspace, new: Lockfile, options: SolveOptions) -> str:
        """How far the lockfile ``new`` is what spack.lock has."""
        pool = PackagePool(build_problem(workspace, [], options))
        pairs, lost = self._pairs(new)
        lines: dict[str, None] = {}
        shared, differing = Counter[str](), 0
        for old, node in pairs:
            own = list(_changes(pool, old, node))
            common = list(_toolchain_changes(self.locked.graph, old, new.graph, node))
            lines.update({f"{old.name}: {', '.join(own)}": None} if own else {})
            shared.update(common)
            differing += bool(own or common)
        listed = [f"{text}, in {counted(count, 'package')}" for text, count in shared.items()]
        listed += [f"not in the graph: {abridged(sorted(lost), _SHOWN_NAMES)}"] if lost else []
        old_ones = sorted({f"{n.name}@{n.version}" for _, n in pairs if is_deprecated(pool, n)})
        listed += (
            [f"kept, though deprecated: {abridged(old_ones, _SHOWN_NAMES)}"] if old_ones else []
        )
        listed += lines
        head = f"started from {self.path}: {len(pairs) - differing} of {len(pairs)} packages"
        more = [f"and {len(listed) - _SHOWN_LINES} more"] if listed[_SHOWN_LINES:] else []
        return "\n  ".join([f"{head} are as it has them", *listed[:_SHOWN_LINES], *more])

    def _roots_for(self, group: str, spec: Spec) -> list[Root]:
        """The locked root that was asked for as ``spec``, or else the nearest of its package."""
        nodes, words = self.locked.graph.nodes, _words(spec)
        roots = [r for r in self.locked.roots if spec.name in (r.spec.name, nodes[r.hash].name)]
        roots.sort(key=lambda r: (r.spec != spec, len(_words(r.spec) ^ words), r.group != group))
        return roots[:1]

    def _pairs(self, new: Lockfile) -> tuple[list[tuple[Node, Node]], set[str]]:
        """Each locked node with its successor, and the names of the used ones that have none."""
        pairs: dict[tuple[str, str], tuple[Node, Node]] = {}
        lost: set[str] = set()
        for root in new.roots:
            before = self.locked.below(self._roots_for(root.group, root.spec))
            olds, news = _by_name(before), _by_name(new.below([root]))
            for name in (name for name in olds if name in news and name not in _IMPLIED):
                pairs[olds[name].hash, news[name].hash] = olds[name], news[name]
            used = before.closure(before.root_nodes, RUNTIME_TYPES)
            lost.update(node.name for node in used if node.name not in (*news, *_IMPLIED))
        return list(pairs.values()), lost


def _words(spec: Spec) -> set[str]:
    """The names and the constraints in a spec, to tell how alike two are."""
    words = {f"{part.name}{text}" for part in spec.walk() for text in ("", f"@{part.versions}")}
    return words | {str(r) for p in spec.walk() for r in (*p.variants, *p.flags, *p.machine)}


def _by_name(graph: Graph) -> dict[str, Node]:
    """The node of each name. Of two, it is the one that the roots link or run."""
    nodes = (*graph.in_order(), *graph.closure(graph.root_nodes, RUNTIME_TYPES))
    return {node.name: node for node in nodes}


def _changes(pool: PackagePool, old: Node, new: Node) -> Iterator[str]:
    if bool(old.external) != bool(new.external):
        yield "is the site's own here" if new.external else "is no external here, and is built"
    if old.version != new.version:
        yield f"{old.version} -> {new.version}{'' if new.external else _why_not(pool, old, new)}"
    if old.external or new.external:
        return
    for name, value in old.variants.items():
        was = VariantRequest(name, value_words(value))
        if name in new.variants and value_words(new.variants[name]) != was.values:
            yield f"{was} -> {VariantRequest(name, value_words(new.variants[name]))}"
    if lost := [name for name, v in old.variants.items() if v is True and name not in new.variants]:
        yield "has no " + "".join(f"+{name}" for name in lost)
    now = {virtual: edge.name for edge in new.dependencies for virtual in edge.virtuals}
    for edge in old.dependencies:
        for virtual in (each for each in edge.virtuals if each not in LANGUAGES):
            if now.get(virtual, edge.name) != edge.name:
                yield f"{virtual} from {edge.name} -> {now[virtual]}"
    if old.git and new.commit not in ("", old.git.commit) and old.version == new.version:
        yield f"commit {old.git.commit[:7]} -> {new.commit[:7]}"
    elif old.git and old.git.ref and not new.commit:
        yield f"commit {old.git.commit[:7]} -> the release"


def _why_not(pool: PackagePool, old: Node, new: Node) -> str:
    info = pool.problem.catalog.info(new.name, new.namespace)
    if info.declared(old.version) is None:
        return f" (not in the recipe of {new.namespace})"
    return " (faulty)" if info.fault_of(old.version) else ""


def _toolchain_changes(before: Graph, old: Node, after: Graph, new: Node) -> Iterator[str]:
    """The changes that many packages share."""
    if old.external or new.external:
        return
    was, now = old.compiler or _compiler_of(before, old), _compiler_of(after, new)
    if was and now and was != now:
        yield f"compiler {was} -> {now}"
    if old.platform.target != new.platform.target:
        yield f"target {old.platform.target} -> {new.platform.target}"


def _compiler_of(graph: Graph, node: Node) -> str:
    edges = (edge for name in LANGUAGES for edge in node.dependencies if name in edge.virtuals)
    return next((f"{edge.name}@{graph.nodes[edge.hash].version}" for edge in edges), "")
