"""Runs every recipe of Spack's without its source, and prints what fails, by cause.

Each recipe that solves is set up as for a build, over stand-ins for its dependencies. Its flag
handler, environment hooks, arguments and URLs are computed. Its phases run with commands that do
nothing, as far as they get, and their code is read for names and attributes that do not exist.

The graphs and the results are kept in the folder, so a run continues where the last one stopped.
Run it as an ordinary user with no network, on Linux with Landlock. It exits with 1 below 99%.
"""

import argparse
import sys
from pathlib import Path

from dry_audit.furnishing import Furnisher
from dry_audit.graphs import Graphs, solve_all
from dry_audit.report import report
from dry_audit.results import Results, audit
from hpcpkg.workspace import Workspace
from spack_bench import configure_hpcpkg

LEAST_SHARE = 0.99


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", type=Path, help="a checkout of spack-packages")
    parser.add_argument("folder", type=Path, help="for settings, graphs and results")
    parser.add_argument("--again", choices=("failed", "all"), help="audit these anew")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="audit these anew, and no others")
    parser.add_argument("--no-solve", action="store_true", help="use only the graphs that are kept")
    parser.add_argument("--all-notes", action="store_true", help="print what does not count too")
    args = parser.parse_args()
    folder = args.folder.resolve()
    furnisher = Furnisher(folder / "work", folder / "outputs")
    configure_hpcpkg(folder / "root", args.recipes.resolve() / "repos/spack_repo/builtin")
    workspace = Workspace(folder / "root", overrides=["config:solve_time_limit:60"])
    names = workspace.catalog.repositories[0].names()
    graphs, results = Graphs(folder / "graphs"), Results(folder / "results.jsonl")
    if not args.no_solve and not all(name in graphs for name in args.only or names):
        solve_all(workspace, graphs, args.only or names)
    again = {"failed": results.failing(), "all": set(names), None: set()}[args.again]
    wanted = set(args.only or again | (set(names) - set(results.findings)))
    audit(workspace, furnisher, graphs, results.path, wanted)
    return int(report(graphs, Results(results.path), len(names), args.all_notes) < LEAST_SHARE)


if __name__ == "__main__":
    sys.exit(main())
