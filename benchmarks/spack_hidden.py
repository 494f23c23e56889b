"""Whether the shipped recipes stand in the way of Spack's, over a seeded sample of 500.

Each package is solved with Spack's repository last and, if that fails, with it first. Both roots
have default settings, and use the host's tools. Results are kept in the folder as they come, so a
second run goes on where the first stopped. It exits with 1 if a package solves only with --first,
or if the checker refuses an answer.
"""

import argparse
import json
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
from hpcpkg.solver.hidden.choice import solve_revealing
from hpcpkg.workspace import Workspace
from spack_bench import SAMPLE, SEED

TIME_LIMIT = 1800  # seconds on the clock, which a busy machine stretches


def workspace_with(recipes, root, first):
    if not (root / "config/repos.yaml").exists():
        add_repo(Workspace(root), recipes, first=first)
    return Workspace(root)


def outcome(workspace, request):
    """The CPU time of a solve, with its error, or its hidden recipes and the checker's faults."""
    problem = build_problem(workspace, [request])._replace(time_limit=TIME_LIMIT)
    start = time.process_time()
    try:
        _, solution, reasons = solve_revealing(problem)
    except HpcpkgError as error:
        return {"seconds": time.process_time() - start, "error": [error.cause, *error.details]}
    seconds = time.process_time() - start
    site = (problem.catalog, problem.host, problem.policy)
    faults = check_graph(solution.graph, problem.specs, *site)
    return {"seconds": seconds, "hidden": reasons, "faults": faults}


def report(results, asked):
    """Print the counts, and the cause of each failure. Returns whether there was none."""
    solved = {name: each["last"] for name, each in results.items() if "error" not in each["last"]}
    blocked = {
        name: each["last"]["error"]
        for name, each in results.items()
        if name not in solved and "error" not in each["first"]
    }
    refused = {name: each["faults"] for name, each in solved.items() if each["faults"]}
    for lines in blocked.values():
        print(*lines, sep="\n  ")
    for name, faults in refused.items():
        print(f"the checker refuses the answer for {name}", *faults, sep="\n  ")
    counts = {
        "solve with Spack's recipes last": len(solved),
        "of those take a hidden recipe": sum(bool(each["hidden"]) for each in solved.values()),
        "of those are refused by the checker": len(refused),
        "solve only with --first": len(blocked),
        "solve in neither order": len(results) - len(solved) - len(blocked),
    }
    print(f"{len(results)} of {asked} done:", *(f"{n:4} {w}" for w, n in counts.items()), sep="\n")
    used = Counter(name for each in solved.values() for name in each["hidden"])
    print("Hidden recipes:", ", ".join(f"{name} {count}" for name, count in used.most_common()))
    seconds = {name: each["last"]["seconds"] for name, each in results.items()}
    slowest = ", ".join(f"{n} {seconds[n]:.1f} s" for n in sorted(seconds, key=seconds.get)[-3:])
    print(f"CPU time: median {statistics.median(seconds.values() or [0]):.2f} s; slowest {slowest}")
    return not (blocked or refused)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", type=Path, help="a checkout of spack-packages")
    parser.add_argument("folder", type=Path, help="for two roots, and the kept results")
    parser.add_argument("--count", type=int, default=SAMPLE, help="how much of the sample to solve")
    parser.add_argument("--only", nargs="+", metavar="REQUEST", help="in place of the sample")
    parser.add_argument("--report", action="store_true", help="only sum up the kept results")
    args = parser.parse_args()
    first = workspace_with(args.recipes, args.folder / "first", first=True)
    last = workspace_with(args.recipes, args.folder / "last", first=False)
    sample = random.Random(SEED).sample(sorted(first.catalog.repositories[0].names()), SAMPLE)
    names = args.only or sample[: args.count]
    with (args.folder / "results.jsonl").open("a+", buffering=1) as file:
        file.seek(0)
        kept = {each["name"]: each for each in map(json.loads, file)}
        for name in () if args.report else [name for name in names if name not in kept]:
            kept[name] = {"name": name, "last": outcome(last, name)}
            if "error" in kept[name]["last"]:
                kept[name]["first"] = outcome(first, name)
            file.write(json.dumps(kept[name]) + "\n")
    return int(not report({name: kept[name] for name in names if name in kept}, len(names)))


if __name__ == "__main__":
    sys.exit(main())
