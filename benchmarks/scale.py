"""How the cost of solving, installing and updating views grows with the size of a stack.

It prints each figure beside its limit, and exits with 1 if one is missed. Times are CPU time,
summed over all processes.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import scale_caches
import scale_installing
import scale_solving
from spack_stacks import STACKS

PARTS = ("stacks", "roots", "caches", "installs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", type=Path, help="a checkout of spack-packages")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="these parts")
    parser.add_argument("--stacks", nargs="+", choices=STACKS, default=STACKS, metavar="NAME")
    args = parser.parse_args()
    parts = {
        "stacks": partial(scale_solving.stack_rows, args.recipes, names=args.stacks),
        "roots": scale_solving.rows,
        "caches": scale_caches.rows,
        "installs": scale_installing.rows,
    }
    missed = 0
    for name in args.only:
        with tempfile.TemporaryDirectory() as folder:
            for row in parts[name](Path(folder)):
                print(row, flush=True)
                missed += row.figure > row.limit
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
