"""Whether lazy and full expansion reach the same cost on each root. It does not run Spack.

It exits with 1 if they differ, or if the checker refuses an answer.
"""

import sys
import time

from hpcpkg.solver.errors import Unsatisfiable
from hpcpkg.workspace import Workspace
from spack_bench import Bench, checked_solution, parser_for


def outcome(workspace, request, lazy):
    """The cost, or None if there is no graph; what the checker finds; and the CPU seconds."""
    start = time.process_time()
    try:
        solution, faults = checked_solution(workspace, request, lazy)
    except Unsatisfiable:
        return None, [], time.process_time() - start
    return dict(solution.cost), faults, time.process_time() - start


def main():
    args = parser_for(__doc__, with_requests=True).parse_args()
    bench = Bench(args)
    workspace = Workspace(bench.root)
    requests, good = args.only or bench.roots(), 0
    for request in requests:
        lazy, lazy_faults, lazy_seconds = outcome(workspace, request, lazy=True)
        full, full_faults, full_seconds = outcome(workspace, request, lazy=False)
        wrong = [*lazy_faults, *full_faults]
        if lazy != full:
            wrong += [f"lazy costs {lazy}", f"full costs {full}"]
        good += not wrong
        times = f"{request:<34}lazy {lazy_seconds:5.2f} s  full {full_seconds:6.2f} s"
        print(times + ("" if lazy else "  no graph"), *wrong, sep="\n  ", flush=True)
    print(f"{good} of {len(requests)} roots cost the same both ways and pass the checker")
    return int(good < len(requests))


if __name__ == "__main__":
    sys.exit(main())
