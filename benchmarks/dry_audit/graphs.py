"""Finds a graph for each recipe of a repository, in few solves, and keeps the graphs on disk.

A recipe that is a node of any answer solves, so the largest go first, several at a time.
"""

import gzip
import json
import time
from itertools import groupby

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.concretize.batches import BatchSolver
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.solving import concretize
from hpcpkg.model.graph import Graph
from hpcpkg.model.parser import parse_spec

ROOTS_IN_A_SOLVE = 24


class Graphs:
    """The answers in a folder. Its journal has a line for each, and for each refusal."""

    def __init__(self, folder):
        self.folder, self.journal = folder, folder / "journal.jsonl"
        self.file_of = {}  # for each recipe that solves, the first graph that builds it
        self.refusals = {}  # for each that does not, the reason
        folder.mkdir(parents=True, exist_ok=True)
        self.journal.touch()
        for line in self.journal.read_text().splitlines():
            self._note(json.loads(line))

    def __contains__(self, name):
        return name in self.file_of or name in self.refusals

    def read(self, file):
        return Graph.from_json(json.loads(gzip.decompress((self.folder / file).read_bytes())))

    def keep(self, graph):
        built = {node.name for node in graph.nodes.values() if not node.external}
        file = f"{graph.root_nodes[0].name}.json.gz"
        write_atomically(self.folder / file, gzip.compress(json.dumps(graph.to_json()).encode(), 1))
        self._append({"file": file, "names": sorted(built - set(self.file_of))})

    def refuse(self, name, reason):
        self._append({"refusal": reason, "names": [name]})

    def _append(self, entry):
        with self.journal.open("a") as journal:
            journal.write(json.dumps(entry) + "\n")
        self._note(entry)

    def _note(self, entry):
        for name in entry["names"]:
            if "file" in entry:
                self.file_of[name] = entry["file"]
                self.refusals.pop(name, None)
            else:
                self.refusals[name] = entry["refusal"]


def solve_all(workspace, graphs, names):
    """Add to ``graphs`` an answer or a refusal for each of ``names`` that has neither."""
    batcher = BatchSolver(workspace, concretize, SolveOptions(fresh=True))
    for group in _in_order(workspace, graphs, names):
        waiting = (name for name in group if name not in graphs)
        while batch := [name for _, name in zip(range(ROOTS_IN_A_SOLVE), waiting)]:
            start = time.process_time()
            _solve(batcher, graphs, batch)
            seconds = time.process_time() - start
            print(f"{len(graphs.file_of)} solve ({batch[0]} ...: {seconds:.1f} s)", flush=True)


def _solve(batcher, graphs, names):
    """Solve ``names`` together, or else in smaller groups."""
    names = [name for name in names if name not in graphs]
    if not names:
        return
    try:
        graph, clashes = batcher.graph_or_clashes([_request(batcher, name) for name in names])
        reason = "it cannot be satisfied" if graph or clashes else batcher.failures.pop().cause
    except HpcpkgError as error:
        graph, clashes, reason = None, [], error.cause
    if graph:
        graphs.keep(graph)
        for name in (name for name in names if name not in graphs):
            graphs.refuse(name, "it is a virtual, which another recipe provides")
    elif len(names) == 1:
        graphs.refuse(names[0], reason)
    else:
        apart = [names[at] for at in sorted({clash[-1] for clash in clashes})]
        if not 0 < len(apart) < len(names):
            apart = names[len(names) // 2 :]
        _solve(batcher, graphs, [name for name in names if name not in apart])
        _solve(batcher, graphs, apart)


def _request(batcher, name):
    """The name alone. For GCC, which would be the host's, its newest release."""
    if name != "gcc":
        return parse_spec(name)
    versions = batcher.workspace.catalog.info(name).versions
    return parse_spec(f"gcc@={max(each.version for each in versions if not each.is_unreleased)}")


def _in_order(workspace, graphs, names):
    """Groups of like recipes: first those that nothing may depend on, and the largest first."""
    infos = {}
    for name in names:
        try:
            infos[name] = workspace.catalog.info(name)
        except HpcpkgError as error:
            if name not in graphs:
                graphs.refuse(name, error.cause)
    needed = {each.spec.name for info in infos.values() for each in info.dependencies}
    sizes = {name: len(below) for name, below in always_below(infos).items()}

    def kind(name):
        # One root whose branch cannot be looked up would fail a whole batch.
        sources = [source for each in infos[name].versions for source in each.sources]
        only_branches = not any(each.digest for each in sources)
        language = name.partition("-")[0]
        return only_branches, name in needed, language if language in ("py", "r", "perl") else ""

    ordered = sorted(infos, key=lambda name: (kind(name), -sizes[name], name))
    for (only_branches, *_), group in groupby(ordered, kind):
        members = list(group)
        yield from ([name] for name in members) if only_branches else [members]


def always_below(infos):
    """For each recipe, those that it depends on, at any depth, under no condition."""
    direct = {
        name: {each.spec.name for each in info.dependencies if not each.when} & infos.keys()
        for name, info in infos.items()
    }
    found = {}
    for name in infos:
        reached, pending = set(), direct[name]
        while pending:
            reached |= pending
            pending = set().union(*(direct[each] for each in pending)) - reached
        found[name] = reached
    return found
