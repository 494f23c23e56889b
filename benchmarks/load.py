"""CPU time of `load` on a chain of 30 packages, in a store of 100 and in one of 10,000.

Run it as `python benchmarks/load.py`. It exits with 1 if a target is missed.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from hpcpkg.model.envops import EnvOp
from hpcpkg.model.graph import Graph
from hpcpkg.model.host import Platform
from hpcpkg.model.node import Dependency, Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.version import Version
from hpcpkg.workspace import Workspace
from measuring import HPCPKG, PYTHON_START, measure

CHAIN, SMALL, LARGE, ROUNDS = 30, 100, 10_000, 31
MOST_STARTS, MOST_GROWTH = 6.0, 1.5
PLATFORM = Platform("linux", "debian12", "2.36", "x86_64")
FOLDERS = {
    "PATH": "bin",
    "MANPATH": "share/man",
    "PKG_CONFIG_PATH": "lib/pkgconfig",
    "CMAKE_PREFIX_PATH": "",
}


def commit(store, name, version, below=None):
    """Commit a package that links the root of the graph ``below``, and return its own graph."""
    nodes = dict(below.nodes) if below else {}
    children = below.root_nodes if below else []
    edges = tuple(Dependency(child.name, child.hash, ("build", "link")) for child in children)
    variants = {"shared": True, "build_type": "Release"}
    node = Node(name, Version(version), PLATFORM, variants=variants, dependencies=edges).with_hash()
    graph, prefix = Graph((node.hash,), {**nodes, node.hash: node}), store.home(node)
    ops = tuple(EnvOp("prepend_path", key, str(prefix / path)) for key, path in FOLDERS.items())
    store.commit(Receipt(graph, prefix, ops))
    return graph


def fill(root, size):
    store, graph = Workspace(root).store, None
    for number in range(CHAIN):
        graph = commit(store, f"chain{number}", "1.0", graph)
    for number in range(size - CHAIN):
        commit(store, f"other{number // 5}", str(number % 5))


def main():
    load = [*HPCPKG, "load", "--sh", f"chain{CHAIN - 1}"]
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small"), Path(folder, "large")
        fill(small, SMALL)
        fill(large, LARGE)
        cases = [(PYTHON_START, small), (load, small), (load, large)]
        # The cases take turns, so that a busy machine slows them alike.
        rounds = [[measure(*case).seconds for case in cases] for _ in range(ROUNDS)]
        start, few, many = map(statistics.median, zip(*rounds))
        listing = [measure([*HPCPKG, "find"], root).seconds for root in (small, large)]
    print(f"python -c pass         {start * 1000:7.1f} ms")
    print(f"load, {SMALL} installed    {few * 1000:7.1f} ms  {few / start:.2f} x python -c pass")
    print(f"load, {LARGE} installed  {many * 1000:7.1f} ms  {many / few:.2f} x the line above")
    for size, seconds in zip((SMALL, LARGE), listing):
        print(f"{f'find, {size} installed':<22} {seconds * 1000:7.1f} ms")
    return int(few / start > MOST_STARTS or many / few > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
