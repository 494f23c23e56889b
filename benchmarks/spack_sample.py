"""How many recipes load, and how many of 500 random packages solve and pass the checker.

Spack is asked only about the packages that fail here. It exits with 1 if a target is missed.
"""

import sys

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.workspace import Workspace
from spack_bench import Bench, checked_solution, parser_for

LEAST_LOADING, MOST_FAILING = 0.995, 5


def enough_load(bench):
    repository = Workspace(bench.root).catalog.repositories[0]
    names, broken = repository.names(), 0
    for name in names:
        try:
            repository.info(name)
        except BrokenRecipe as error:
            broken += 1
            print(error.cause, *error.details, sep="\n  ")
    print(f"{len(names) - broken} of {len(names)} recipes load", flush=True)
    return len(names) - broken >= LEAST_LOADING * len(names)


def enough_solve(bench, names):
    workspace = Workspace(bench.root)
    failing, faulty = [], []
    for name in names:
        try:
            _, faults = checked_solution(workspace, name)
        except HpcpkgError as error:
            failing.append(name)
            print(error.cause, *error.details, sep="\n  ", flush=True)
            continue
        if faults:
            faulty.append(name)
            print(f"the checker refuses the answer for {name}", *faults, sep="\n  ", flush=True)
    solved = len(names) - len(failing)
    print(f"{solved} of {len(names)} solve, and the checker refuses {len(faulty)}", flush=True)
    only_there = [name for name in failing if bench.spack_answer(name).answer]
    print(f"Spack solves {len(only_there)} of the others (at most {MOST_FAILING})", *only_there)
    return not faulty and len(only_there) <= MOST_FAILING


def main():
    args = parser_for(__doc__, with_requests=True).parse_args()
    bench = Bench(args)
    if args.only:
        return int(not enough_solve(bench, args.only))
    return int(not all([enough_load(bench), enough_solve(bench, bench.sample())]))


if __name__ == "__main__":
    sys.exit(main())
