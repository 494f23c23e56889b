"""Compares the arguments of configure or cmake with Spack's, for a seeded sample of its recipes.

Both tools get the same versions, variants and prefixes. Nothing is built: the prefixes of
dependencies are stand-ins, and there is no source tree. The solves are kept in the folder. It
exits with 1 on any disagreement.
"""

import json
import random
import sys
from difflib import ndiff
from itertools import islice

from hpcpkg.api import concretize
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.graph import Graph
from hpcpkg.workspace import Workspace
from spack_agreement import IMPLICIT
from spack_bench import Bench, Run, parser_for
from spack_peer import solved_together, spack_arguments
from stand_ins import stand_ins

SYSTEMS = ("autotools", "cmake")
SEED, ROOTS_IN_A_SOLVE = 1, 10


def solved(workspace, request):
    """hpcpkg's graph for ``request``, or why there is none."""
    try:
        return concretize(workspace, [request], fresh=True)
    except HpcpkgError as error:
        return "\n  ".join([error.cause, *error.details])


def kept_graph(bench, workspace, name):
    run = bench.kept("graphs", name)
    if not run:
        graph = solved(workspace, name)
        output = json.dumps(graph.to_json()) if isinstance(graph, Graph) else graph
        run = bench.keep("graphs", name, Run(0, 0, output))
    return Graph.from_json(run.answer) if run.answer else None


def sample(bench, workspace):
    """The graphs of the recipes that are built here by one of ``SYSTEMS``, in a seeded order."""
    repository = workspace.catalog.repositories[0]
    names = sorted(repository.names())
    random.Random(SEED).shuffle(names)
    for name in names:
        try:
            variants = repository.info(name).variants
        except HpcpkgError:
            continue
        if [each.default for each in variants if each.name == "build_system"][-1] not in SYSTEMS:
            continue
        graph = kept_graph(bench, workspace, name)
        root = graph.root_nodes[0] if graph else None
        if root and not root.external and root.variants["build_system"] in SYSTEMS:
            yield graph
        else:
            print(f"{name}: passed over, with no CMake or Autotools build here", flush=True)


def comparable(word):
    """``word``, with a list of prefixes sorted and without the nodes that only Spack has."""
    name, _, value = word.partition("=")
    if "CMAKE_PREFIX_PATH" not in name:
        return word
    prefixes = (path for path in value.split(";") if path.rpartition("/")[2] not in IMPLICIT)
    return f"{name}={';'.join(sorted(filter(None, prefixes)))}"


def differences(theirs, ours):
    """Lines that tell two lists of arguments apart. A failure agrees with nothing."""
    results = {"Spack": theirs, "hpcpkg": ours}
    if failures := [f"{tool} fails: {r}" for tool, r in results.items() if isinstance(r, str)]:
        return failures
    lines = ndiff(*([comparable(word) for word in words] for words in (theirs, ours)))
    labels = {"-": "Spack: ", "+": "hpcpkg:"}
    return [labels[line[0]] + line[1:] for line in lines if line[0] in labels]


def count_agreeing(bench, workspace, names):
    starts = range(0, len(names), ROOTS_IN_A_SOLVE)
    batches = (solved_together(bench, names[i : i + ROOTS_IN_A_SOLVE]) for i in starts)
    wanted = [(graph, graph.root["name"]) for batch in batches for graph in batch if graph]
    for name in sorted(set(names) - {name for _, name in wanted}):
        print(f"{name}: Spack finds no graph")
    graphs = [solved(workspace, graph.request()) for graph, _ in wanted]
    with stand_ins() as store:
        with store.furnishing():
            for graph in graphs:
                if isinstance(graph, Graph):
                    store.arguments(workspace, graph)
        # From here on both tools search the same files, each with its own functions.
        answers = spack_arguments(bench, store, wanted)
        agreeing = words = 0
        for (_, name), theirs, graph in zip(wanted, answers, graphs):
            ours = store.arguments(workspace, graph) if isinstance(graph, Graph) else graph
            if lines := differences(theirs, ours):
                print(name, *lines, sep="\n  ", flush=True)
            else:
                agreeing, words = agreeing + 1, words + len(ours)
    return agreeing, words


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--count", type=int, default=30, help="the size of the sample")
    args = parser.parse_args()
    bench = Bench(args)
    workspace = Workspace(bench.root)
    names = [graph.root_nodes[0].name for graph in islice(sample(bench, workspace), args.count)]
    agreeing, words = count_agreeing(bench, workspace, names)
    print(f"{agreeing} of {len(names)} agree with Spack, in {words} arguments and cache entries")
    return int(agreeing < len(names))


if __name__ == "__main__":
    sys.exit(main())
