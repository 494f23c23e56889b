"""CPU time of a first solve with 100, and with 10,000, signed entries in a binary cache.

The request needs 20 packages, each of which links up to three of the others. The small cache has 5
builds of each. The wide one adds 5 builds each of 1,980 packages that link those. The deep one has
500 builds of each of the 20, all of which this machine can use.

Run it as `python benchmarks/scale_caches.py`. It exits with 1 if a target is missed.
"""

import hashlib
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

from hpcpkg.buildcache.backends import LAYOUT, FolderBackend
from hpcpkg.buildcache.entry import Build, Entry, Signed
from hpcpkg.buildcache.keys import create_key
from hpcpkg.buildcache.signatures import ENTRIES, SUMMARIES
from hpcpkg.buildcache.summary import encode_summary
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Dependency, Inputs, Node
from hpcpkg.model.version import Version
from hpcpkg.workspace import Workspace
from measuring import HPCPKG, Row, measure

NEEDED, BUILDS, ENTRIES_IN_ALL, ROUNDS = 20, 5, 10_000, 5
MOST, MOST_IF_DEEP = 3, 30
VERSIONS = [f"1.{minor}" for minor in range(6)]
VARIANTS = [f"feature{number}" for number in range(6)]
NAMES = [f"lib{number}" for number in range(NEEDED)]


def links_of(number):
    return [NAMES[each] for each in sorted({number - 1, number // 2, number // 3}) if number]


def write_site(folder):
    """A root with the recipes, a key, and a warm recipe index."""
    for number, name in enumerate(NAMES):
        lines = [
            "has_code = False",
            *(f"version({each!r})" for each in VERSIONS),
            *(f"variant({each!r}, default=True)" for each in VARIANTS),
            *(f"depends_on({each!r})" for each in links_of(number)),
        ]
        path = folder / f"repo/packages/{name}/package.py"
        path.parent.mkdir(parents=True)
        body = "".join(f"    {line}\n" for line in lines)
        path.write_text(f"from hpcpkg.package import *\n\n\nclass Library(Package):\n{body}")
    (folder / "repo/repo.yaml").write_text("repo: {namespace: scale}\n")
    root = folder / "root"
    measure([*HPCPKG, "repo", "add", folder / "repo"], root)
    measure([*HPCPKG, "spec", NAMES[-1]], root)
    return Workspace(root)


def make_graph(name, below, platform, random):
    """A build of ``name`` that links the roots of the graphs ``below``."""
    edges = (Dependency(n.name, n.hash, ("build", "link")) for g in below for n in g.root_nodes)
    digests = (f"{random.getrandbits(256):064x}" for _ in range(2))
    node = Node(
        name,
        Version(random.choice(VERSIONS)),
        platform,
        "scale",
        {variant: random.random() < 0.8 for variant in VARIANTS},
        dependencies=tuple(edges),
        inputs=Inputs(f"{next(digests)}-2", next(digests)),
    ).with_hash()
    return Graph((node.hash,), {**Graph.union(below).nodes, node.hash: node})


def stack(platform, seed, others=0):
    """One build of each needed package, and of ``others`` more."""
    random, graphs = Random(seed), {}
    for number, name in enumerate(NAMES):
        graphs[name] = make_graph(name, [graphs[n] for n in links_of(number)], platform, random)
    for number in range(others):
        below = [graphs[name] for name in random.sample(NAMES, 3)]
        graphs[f"app{number}"] = make_graph(f"app{number}", below, platform, random)
    return graphs.values()


class BatchKey:
    """Leaves each entry unsigned, so that one run of ssh-keygen can sign them all."""

    def __init__(self, key):
        self.public = key.public

    def sign(self, message):
        return ""


def write_cache(folder, graphs, key):
    """What pushing ``graphs`` gives, except for the archives, which no solve reads."""
    drafts, entries = folder / "drafts", folder / LAYOUT / "entries"
    drafts.mkdir(parents=True)
    entries.mkdir(parents=True)
    unsigned: list[Signed] = []
    for number, graph in enumerate(graphs):
        prefixes = tuple(f"/store/{n.name}/{n.version}-{n.hash}" for n in graph.nodes.values())
        archive = hashlib.sha256(graph.roots[0].encode()).hexdigest()
        unsigned.append(Entry(graph, archive, 1, prefixes, {}, (), number).signed_by(BatchKey(key)))
        (drafts / str(number)).write_text(unsigned[-1].record)
    command = ["ssh-keygen", "-q", "-Y", "sign", "-n", ENTRIES, "-f", key.path]
    subprocess.run([*command, *map(str, range(len(unsigned)))], cwd=drafts, check=True)
    builds = []
    for number, draft in enumerate(unsigned):
        signed = draft._replace(signature=(drafts / f"{number}.sig").read_text())
        builds.append(Build.of(signed.name, signed.entry))
        (entries / f"{builds[-1].name}.json").write_bytes(signed.encode())
    signed.verify()
    shutil.rmtree(drafts)
    summary = encode_summary(builds, {}, partial(key.sign, namespace=SUMMARIES))
    FolderBackend(folder).write_summary(key.public.id, summary)


def write_caches(folder):
    workspace = write_site(folder)
    key, platform = create_key(workspace), workspace.host.platform
    shapes = {
        "small": (BUILDS, 0),
        "wide": (BUILDS, ENTRIES_IN_ALL // BUILDS - NEEDED),
        "deep": (ENTRIES_IN_ALL // NEEDED, 0),
    }
    for name, (builds, others) in shapes.items():
        graphs = [graph for seed in range(builds) for graph in stack(platform, seed, others)]
        write_cache(folder / name, graphs, key)


def first_solve(folder, cache):
    """The CPU seconds of a solve in a root that has the recipe index and has seen no cache."""
    root = shutil.copytree(folder / "root", folder / "fresh", symlinks=True)
    (root / "config/mirrors.yaml").write_text(json.dumps({"mirrors": {"c": str(folder / cache)}}))
    measure([*HPCPKG, "mirror", "list"], root)
    usage = measure([*HPCPKG, "spec", "--json", "--cost", NAMES[-1]], root)
    shutil.rmtree(root)
    if json.loads(usage.output)["cost"]["builds"]:
        sys.exit(f"the {cache} cache was not used:\n{usage.output}")
    return usage.seconds


def rows(folder: Path) -> Iterator[Row]:
    # In a process of its own, since the size of this one adds to the cost of starting another.
    measure([sys.executable, __file__, "write", folder])
    # The cases take turns, so a busy machine slows both alike.
    rounds = [[first_solve(folder, each) for each in ("small", "wide")] for _ in range(ROUNDS)]
    small, wide = map(statistics.median, zip(*rounds))
    remark = f"{small:.2f} s, then {wide:.2f} s"
    yield Row("10,000 entries in a binary cache, against 100", wide / small, MOST, "times", remark)
    deep = first_solve(folder, "deep")
    what = "the same, if all are builds of the request's"
    yield Row(what, deep / small, MOST_IF_DEEP, "times", f"{deep:.2f} s")


def main():
    with tempfile.TemporaryDirectory() as name:
        measured = list(rows(Path(name)))
    print(*measured, sep="\n")
    return any(row.figure > row.limit for row in measured)


if __name__ == "__main__":
    sys.exit(write_caches(Path(sys.argv[2])) if sys.argv[1:2] == ["write"] else main())
