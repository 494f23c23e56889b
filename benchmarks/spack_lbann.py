"""Compares hpcpkg's recipes for LBANN's stack with Spack's: options, variants and dependencies.

Spack solves each request and writes the options of its own recipes. Nothing is built. It exits with
1 on a difference for which our recipe gives no reason, and on a reason for no difference.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import recipe_comparison as comparison
from configure_call import without_wrappers
from hpcpkg.api import concretize
from hpcpkg.build.environment import build_context
from hpcpkg.build.job import BuildSlot
from hpcpkg.model.concrete import Concrete
from hpcpkg.workspace import Workspace
from spack_bench import Bench, configure_hpcpkg, parser_for
from spack_peer import SpackGraph, spack_arguments
from stand_ins import stand_ins

STACK = ("aluminum", "hydrogen", "dihydrogen", "lbann")
REQUESTS = (
    "lbann",
    "lbann+cuda cuda_arch=70",
    "lbann+cuda+asan+deterministic+distconv+fft+half+numpy+nvprof+vision cuda_arch=70 dtype=double"
    " ^aluminum+cuda_rma+hang_check+mpi_serialize+nvtx+stream_mem_ops+thread_multiple+trace"
    " ^hydrogen+omp_taskloops ^dihydrogen+dace",
)
# What our recipes ask of their dependencies' prefixes.
FILES = ("openmpi/bin/mpicc", "openmpi/bin/mpicxx", "cuda/bin/nvcc", "openblas/lib/libopenblas.so")
OWN, SHARED = "# Differences from Spack's recipe", "# Differences of all four recipes"


def own_workspace(bench):
    """A workspace like the bench's, with only hpcpkg's own recipes."""
    root = bench.folder / "hpcpkg-own"
    configure_hpcpkg(root, bench.builtin)
    (root / "config/repos.yaml").unlink()
    return Workspace(root)


def spec_in(graph, name):
    return Concrete(graph, next(node for node in graph.nodes.values() if node.name == name))


def declarations(workspace, spec):
    info = workspace.catalog.info(spec.name)
    return {
        "@": str(spec.version),
        **comparison.variants(info, spec),
        **comparison.dependencies(info, spec),
    }


def our_options(workspace, store, spec):
    """The options with which the recipe's configure phase calls CMake."""
    recipe = workspace.catalog.load(spec.name)
    ctx = build_context(store.job(workspace, spec.graph, spec.node), recipe, BuildSlot())
    with patch.object(ctx, "run") as run:
        recipe.configure(ctx)
    given = comparison.options([str(word) for word in run.call_args.args], ctx.env)
    return {name: without_wrappers(value, ctx.env) for name, value in given.items()}


def compare(bench, own, request, store):
    """The differences of each of the four recipes, in the graphs of ``request``."""
    answer = bench.spack_answer(request).answer
    if not answer:
        sys.exit(f"Spack finds no graph for {request}")
    peer, adapter = SpackGraph(answer), Workspace(bench.root)
    # Which directives of Spack's recipes apply is read off hpcpkg's copy of Spack's graph.
    their_graph = concretize(adapter, [peer.request()], fresh=True)
    our_graph = concretize(own, [request], fresh=True)
    answers = spack_arguments(bench, store, [(peer, name) for name in STACK])
    for name, words in zip(STACK, answers):
        if isinstance(words, str):
            sys.exit(f"Spack fails on {name} in {request}: {words}")
        theirs, spec = declarations(adapter, spec_in(their_graph, name)), spec_in(our_graph, name)
        theirs.update(comparison.options(words))
        ours = {**declarations(own, spec), **our_options(own, store, spec)}
        yield name, {*theirs, *ours}, comparison.differences(theirs, ours)


def reasons(workspace, name, heading):
    """The keys that the comment under ``heading`` explains."""
    text = Path(workspace.catalog.info(name).file).read_text()
    comment = re.search(rf"^{heading}.*\n(# .*\n)*", text, re.MULTILINE)
    return comparison.explained(comment[0]) if comment else []


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--all", action="store_true", help="show explained differences too")
    args = parser.parse_args()
    bench = Bench(args)
    own = own_workspace(bench)
    compared, found = defaultdict(set), defaultdict(lambda: defaultdict(dict))
    with stand_ins() as store:
        store.put(*FILES)
        for request in REQUESTS:
            for name, keys, differing in compare(bench, own, request, store):
                compared[name] |= keys
                for key, (theirs, ours) in differing.items():
                    line = f"{theirs} in Spack, {ours} here".replace(f"{store.store}/", "")
                    found[name][key][line] = None

    shared, faults = reasons(own, STACK[0], SHARED), 0
    for name in STACK:
        patterns = reasons(own, name, OWN)
        missing = comparison.unexplained(found[name], [*patterns, *shared])
        differing = f"{len(found[name])} of {len(compared[name])} differ"
        print(f"{name}: {differing}, {len(missing)} with no reason")
        for key in sorted(found[name]) if args.all else missing:
            print(f"  {key}: {'; '.join(found[name][key])}")
        for pattern in comparison.outdated(found[name], patterns):
            print(f"  {pattern} has a reason, and does not differ")
            faults += 1
        faults += len(missing)
    for pattern in comparison.outdated([key for name in STACK for key in found[name]], shared):
        print(f"{pattern} has a reason for all four, and differs in none")
        faults += 1
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
