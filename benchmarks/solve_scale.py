"""CPU time of one solve among ten times the recipes, and among 10,000 unrelated installs.

Run it as `python benchmarks/solve_scale.py [RECIPES]`. It exits with 1 if a target is missed.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.version import Version
from hpcpkg.workspace import Workspace
from measuring import HPCPKG, SPEC, measure

ROUNDS, INSTALLS, MOST = 9, 10_000, 1.5

RECIPE = """\
from hpcpkg.package import Package, depends_on, provides, variant, version


class Filler(Package):
    has_code = False
    version("1.0")
    variant("mpi", default=True)
    depends_on("mpi", when="+mpi")
    depends_on("filler{other}")
    {provides}
"""


def root_with_recipes(folder, count):
    """As in Spack's repository, one recipe in fifty provides a virtual."""
    for number in range(count):
        path = folder / f"repo/packages/filler{number}/package.py"
        path.parent.mkdir(parents=True)
        provides = "" if number % 50 else f'provides("interface{number // 150}")'
        path.write_text(RECIPE.format(other=number // 2, provides=provides))
    (folder / "repo/repo.yaml").write_text("repo: {namespace: filler}\n")
    measure([*HPCPKG, "repo", "add", folder / "repo"], folder / "root")
    return folder / "root"


def fill_store(root):
    workspace = Workspace(root)
    for number in range(INSTALLS):
        node = Node(
            f"filler{number // 5}", Version(f"1.{number}"), workspace.host.platform
        ).with_hash()
        graph = Graph((node.hash,), {node.hash: node})
        workspace.store.commit(Receipt(graph, workspace.store.prefix_for(node)))


def main(count):
    with tempfile.TemporaryDirectory() as name:
        roots = {
            f"{count} recipes": root_with_recipes(Path(name, "few"), count),
            f"{10 * count} recipes": root_with_recipes(Path(name, "many"), 10 * count),
            f"{INSTALLS} installs": root_with_recipes(Path(name, "full"), count),
        }
        fill_store(roots[f"{INSTALLS} installs"])
        command = [*SPEC, "openmpi"]
        # The first round warms the index. The cases take turns, so a busy machine slows all alike.
        _, *rounds = (
            [measure(command, r).seconds for r in roots.values()] for _ in range(ROUNDS + 1)
        )
        # Printed here, since removing so many folders can take minutes.
        medians = [statistics.median(times) for times in zip(*rounds)]
        for label, seconds in zip(roots, medians):
            ratio = f"{seconds / medians[0]:4.2f} x (at most {MOST})"
            print(f"{label:<16} {seconds * 1000:6.1f} ms  {ratio}", flush=True)
    return int(max(medians) > MOST * medians[0])


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 9000))
