"""The lines and the CPU time in which hpcpkg explains a request that has no graph.

Each is compared with a neighbouring request that has one. It does not run Spack, and exits with 1
if a target is missed.
"""

import statistics
import sys

from spack_bench import Bench, parser_for

ROUNDS, MOST_LINES, MOST_TIMES = 3, 12, 3

NEIGHBOURS = {
    "lbann+cuda cuda_arch=70 ^cuda@13": "lbann+cuda cuda_arch=70 ^cuda@12",
    "aluminum+cuda+nccl cuda_arch=70 ^cuda@13": "aluminum+cuda+nccl cuda_arch=70 ^cuda@12",
    "hdf5~mpi ^openmpi": "hdf5+mpi ^openmpi",
    "hwloc+cudaa": "hwloc+cuda",
    "petsc+mpi+hdf5 ^hdf5~mpi": "petsc+mpi+hdf5 ^hdf5+mpi",
    "trilinos@16 ^cmake@3.20": "trilinos@16 ^cmake@3.31",
    "hdf5+mpi ^openmpi ^mpich": "hdf5+mpi ^mpich",
    "py-scipy@1.16 ^python@3.10": "py-scipy@1.16 ^python@3.12",
    "py-horovod": "--deprecated py-horovod",
}


def meets_targets(bench, refused, neighbour):
    # The first round warms the index. The two take turns, so a busy machine slows both alike.
    _, *rounds = (
        [bench.hpcpkg("spec", *request.split(), status=status) for request, status in cases]
        for cases in [((refused, 1), (neighbour, 0))] * (ROUNDS + 1)
    )
    failing, solving = (statistics.median(run.seconds for run in runs) for runs in zip(*rounds))
    lines = len(rounds[0][0].output.splitlines())
    print(
        f"{refused:<42}{lines:3} lines {failing:6.2f} s {failing / solving:5.2f} x  {neighbour}",
        flush=True,
    )
    return lines <= MOST_LINES and failing <= MOST_TIMES * solving


def main():
    bench = Bench(parser_for(__doc__).parse_args())
    met = [meets_targets(bench, *pair) for pair in NEIGHBOURS.items()]
    print(
        f"{sum(met)} of {len(met)} take at most {MOST_LINES} lines and {MOST_TIMES} times as long"
    )
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
