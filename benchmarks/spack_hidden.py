"""Whether the shipped recipes stand in the way of Spack's, over a seeded sample of 500.

Each package is solved with Spack's repository first, and with it last. If that reveals a hidden
recipe, it is also solved without. Both roots have default settings, and use the host's tools.
It exits with 1 if a package solves only with --first, or if the checker refuses an answer.
"""

import argparse
import random
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.problem import build_problem
from hpcpkg.ops.repos import add_repo
from hpcpkg.solver.checker import check_graph
from hpcpkg.solver.engine import Deadline
from hpcpkg.solver.expansion import Expansion
from hpcpkg.solver.hidden.choice import solve_revealing
from hpcpkg.solver.pool import PackagePool
from hpcpkg.solver.solve import gc_paused, search
from hpcpkg.workspace import Workspace
from spack_bench import SAMPLE, SEED


def workspace_with(recipes, root, first):
    add_repo(Workspace(root), recipes, first=first)
    return Workspace(root)


def plain_root(problem):
    """The root of the answer that takes the first recipe of each name; None if there is none."""
    with gc_paused():
        solution = search(Expansion(PackagePool(problem)), Deadline(0))
    return solution and solution.graph.root_nodes[0]


def setbacks(root, best):
    """How ``root`` is worse than ``best``: an older version, or a variant that is off."""
    if root.namespace != best.namespace or root.external or best.external:
        return []
    older = [f"@{root.version}, not @{best.version}"] if root.version < best.version else []
    on = [name for name, value in best.variants.items() if value is True]
    return older + [f"~{name}" for name in on if root.variants.get(name) is False]


def compare(name, first, last, counts, revealed, seconds):
    best = plain_root(build_problem(first, [name]))
    problem = build_problem(last, [name])._replace(time_limit=0)
    if best is None:
        return
    counts["solve with --first"] += 1
    start = time.process_time()
    try:
        _, solution, reasons = solve_revealing(problem)
    except HpcpkgError as error:
        counts["FAIL without --first"] += 1
        print(error.cause, *error.details, sep="\n  ", flush=True)
        return
    seconds[name] = time.process_time() - start
    counts["solve without --first"] += 1
    if reasons:
        plain = plain_root(problem)
        counts["with a hidden recipe"] += 1
        counts["that have no answer without one"] += not plain
        if worse := plain and setbacks(plain, solution.graph.root_nodes[0]):
            counts["that have an older root, or a variant off, without one"] += 1
            print(f"without a hidden recipe, {name} would have {', '.join(worse)}", flush=True)
    revealed.update(list(reasons))
    if worse := setbacks(solution.graph.root_nodes[0], best):
        counts["with an older root than with --first, or a variant off"] += 1
        print(f"{name} has {', '.join(worse)}", flush=True)
    site = (problem.catalog, problem.host, problem.policy)
    if faults := check_graph(solution.graph, problem.specs, *site):
        counts["FAIL the checker"] += 1
        print(f"the checker refuses the answer for {name}", *faults, sep="\n  ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", type=Path, help="a checkout of spack-packages")
    parser.add_argument("folder", type=Path, help="for two roots, with their indexes")
    parser.add_argument("--count", type=int, default=SAMPLE, help="how much of the sample to solve")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="in place of the sample")
    args = parser.parse_args()
    first = workspace_with(args.recipes, args.folder / "first", first=True)
    last = workspace_with(args.recipes, args.folder / "last", first=False)
    sample = random.Random(SEED).sample(sorted(first.catalog.repositories[0].names()), SAMPLE)
    names = args.only or sample[: args.count]
    counts, revealed, seconds = Counter(), Counter(), {}
    for done, name in enumerate(names, 1):
        compare(name, first, last, counts, revealed, seconds)
        if done % 50 == 0:
            print(f"{done} of {len(names)}: {dict(counts)}", file=sys.stderr, flush=True)
    print(f"Of {len(names)} packages:", *(f"{n:4} {what}" for what, n in counts.items()), sep="\n")
    print("Revealed:", ", ".join(f"{name} {count}" for name, count in revealed.most_common()))
    slowest = ", ".join(f"{n} {seconds[n]:.1f} s" for n in sorted(seconds, key=seconds.get)[-3:])
    print(f"CPU time: median {statistics.median(seconds.values() or [0]):.2f} s; slowest {slowest}")
    return int(any(what.startswith("FAIL") for what in counts))


if __name__ == "__main__":
    sys.exit(main())
