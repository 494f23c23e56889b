"""How many of Spack's recipes that have only git branches and tags solve, and why the rest do not.

Spack's repository is added last, to a root with default settings. No repository is asked, so every
ref stays unresolved. It exits with 1 if the checker refuses an answer.
"""

import argparse
import os
import random
import sys
from contextlib import suppress
from pathlib import Path

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.problem import build_problem
from hpcpkg.concretize.solving import concretize
from hpcpkg.ops.repos import add_repo
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.solver.checker import check_graph
from hpcpkg.workspace import Workspace
from spack_bench import SEED


def only_in_git(repository):
    """The names of the recipes in which no version has a checksum or a commit."""
    for name in repository.names():
        with suppress(BrokenRecipe):
            versions = repository.info(name).versions
            if versions and all(decl.checkout for decl in versions):
                yield name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", type=Path, help="a checkout of spack-packages")
    parser.add_argument("root", type=Path, help="a folder for the settings and the index")
    parser.add_argument("--count", type=int, help="solve only a seeded sample of this size")
    args = parser.parse_args()
    environ = {**os.environ, "HPCPKG_SOURCES": "cache,mirror,index"}
    workspace = Workspace(args.root.resolve(), environ=environ)
    add_repo(workspace, args.recipes, first=False)
    workspace = workspace.replace()
    names = sorted(only_in_git(workspace.catalog.repositories[1]))
    print(f"{len(names)} recipes have only branches and tags", flush=True)
    names = random.Random(SEED).sample(names, len(names))[: args.count]
    solved = refused = 0
    for name in names:
        try:
            graph = concretize(workspace, [name])
        except HpcpkgError as error:
            print(f"{name}: {error.cause}", *error.details, sep="\n  ", flush=True)
            continue
        solved += 1
        problem = build_problem(workspace, [name])
        site = (problem.catalog.as_in(graph), problem.host, problem.policy)
        if faults := check_graph(graph, problem.specs, *site):
            refused += 1
            print(f"the checker refuses the answer for {name}", *faults, sep="\n  ", flush=True)
    print(f"{solved} of {len(names)} solve, and the checker refuses {refused}")
    return int(bool(refused))


if __name__ == "__main__":
    sys.exit(main())
