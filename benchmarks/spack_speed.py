"""CPU time and peak memory of solves in Spack and in hpcpkg, side by side.

Results are kept in the folder: a second run goes on where the first stopped, and several may run at
once. It exits with 1 if a target is missed.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from spack_bench import Bench, configure_hpcpkg, parser_for, spec_words
from spack_stacks import write_tenth_of_e4s

MEAN_SPEEDUP, LEAST_SPEEDUP, FIRST_SPEEDUP, STACK_SPEEDUP, MEMORY_SHARE = 100, 30, 15, 50, 0.25
FIRST, STACK = "zlib, first run", "a tenth of e4s"


def first_runs(bench, again):
    """Neither tool has an index, and both have the bytecode of their own start-up."""
    if not bench.kept("spack", FIRST):
        bench.spack("spec", "--help")
        bench.keep("spack", FIRST, bench.spack(*spec_words("zlib")))
    if again or not bench.kept("hpcpkg", FIRST):
        bench.hpcpkg("spec", "--help")
        with tempfile.TemporaryDirectory(dir=bench.folder) as name:
            configure_hpcpkg(Path(name), bench.builtin)
            bench.keep("hpcpkg", FIRST, bench.hpcpkg(*spec_words("zlib"), root=name))


def warm_runs(bench, request, again):
    bench.spack_answer(request)
    if again or not bench.kept("hpcpkg", request):
        bench.hpcpkg(*spec_words(request))  # Recipes enter the index when first needed.
        bench.keep("hpcpkg", request, bench.hpcpkg(*spec_words(request)))


def stack_runs(bench, again):
    def concretize(tool):
        folder = write_tenth_of_e4s(bench.builtin.parents[2], bench.folder / "e4s")
        run = tool("-e", folder, "concretize")
        if not any(folder.glob("*.lock")):
            sys.exit(f"the stack has no lockfile:\n{run.output}")
        return run._replace(output="{}")

    if not bench.kept("spack", STACK):
        bench.keep("spack", STACK, concretize(bench.spack))
    if again or not bench.kept("hpcpkg", STACK):
        concretize(bench.hpcpkg)
        bench.keep("hpcpkg", STACK, concretize(bench.hpcpkg))


def report(bench, requests):
    """Print the table, and return whether every target is met."""
    speedups, shares = {}, {}
    print(f"{'':<34}{'Spack s':>8}{'MiB':>6}{'hpcpkg s':>10}{'MiB':>6}{'faster':>8}{'memory':>8}")
    for request in (FIRST, STACK, *requests):
        theirs, ours = bench.kept("spack", request), bench.kept("hpcpkg", request)
        if not (theirs and ours):
            print(f"{request:<34}is still being measured")
            continue
        speedups[request] = theirs.seconds / ours.seconds
        shares[request] = ours.mebibytes / theirs.mebibytes
        runs = (("Spack", theirs), ("hpcpkg", ours))
        failed = [name for name, run in runs if run.answer is None]
        print(
            f"{request:<34}{theirs.seconds:8.1f}{theirs.mebibytes:6.0f}"
            f"{ours.seconds:10.2f}{ours.mebibytes:6.0f}"
            f"{speedups[request]:8.1f}{shares[request]:8.1%}",
            *(f" no graph in {name}" for name in failed),
        )
    first, stack = speedups.pop(FIRST), speedups.pop(STACK, 0)
    mean, least = statistics.geometric_mean(speedups.values()), min(speedups.values())
    share = max(shares.values())
    print(f"geometric mean of {len(speedups)}: {mean:.1f} times faster (at least {MEAN_SPEEDUP})")
    print(f"slowest: {least:.1f} times faster (at least {LEAST_SPEEDUP})")
    print(f"first run: {first:.1f} times faster (at least {FIRST_SPEEDUP})")
    print(f"{STACK}: {stack:.1f} times faster (at least {STACK_SPEEDUP})")
    print(f"largest share of Spack's memory: {share:.1%} (at most {MEMORY_SHARE:.0%})")
    return (
        len(speedups) == len(requests)
        and mean >= MEAN_SPEEDUP
        and least >= LEAST_SPEEDUP
        and first >= FIRST_SPEEDUP
        and stack >= STACK_SPEEDUP
        and share <= MEMORY_SHARE
    )


def main():
    parser = parser_for(__doc__, with_requests=True)
    parser.add_argument("--again", action="store_true", help="measure hpcpkg anew, and not Spack")
    args = parser.parse_args()
    bench = Bench(args)
    requests = args.only or bench.roots()
    with bench.claim(FIRST, wait=True):
        first_runs(bench, args.again)
    for request in requests:
        with bench.claim(request) as claimed:
            if claimed:
                warm_runs(bench, request, args.again)
    with bench.claim(STACK) as claimed:
        if claimed and not args.only:
            stack_runs(bench, args.again)
    return int(not report(bench, requests))


if __name__ == "__main__":
    sys.exit(main())
