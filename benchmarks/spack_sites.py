"""Solves the settings and manifests that sites wrote for Spack, and prints the outcome of each.

    python benchmarks/spack_sites.py SITES SPACK_PACKAGES [NAME...]

SITES has a folder for each site, with the site's files as they are:

    env/spack.yaml   a manifest, with what it includes; optional
    config/          a folder of settings; optional
    site.yaml        what the files do not say: `machine`, a profile of the site's nodes;
                     `variables`, for the environment; `specs`, to solve if there is no manifest

Two settings are replaced, so that nothing is fetched: `repos` by the builtin recipes of
SPACK_PACKAGES, and `mirrors` by none. Nothing is installed, and nothing is written in SITES.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import yaml

from measuring import HPCPKG, measure


def outcome(site, root, recipes):
    """Whether ``site`` solves in ``root``, and a text that says how it went."""
    facts = yaml.safe_load((site / "site.yaml").read_text())
    shutil.rmtree(root / "config", ignore_errors=True)
    if (site / "config").is_dir():
        shutil.copytree(site / "config", root / "config")
    command = [*HPCPKG, "-c", f"repos::{json.dumps([str(recipes)])}", "-c", "mirrors::{}"]
    command += ["-c", f"machines:site:{json.dumps(facts['machine'])}", "--machine", "site"]
    if (site / "env").is_dir():
        command += ["-e", str(shutil.copytree(site / "env", root / "sites" / site.name))]
    variables, seconds = facts.get("variables"), 0.0
    # `config get` reads every section, also those that a solve does not need.
    for words in (["config", "get"], ["spec", "--json", *facts.get("specs", ())]):
        run = measure([*command, *words], root, status=None, env=variables)
        seconds += run.seconds
        if error := f"\n{run.output}".partition("\nerror: ")[2]:
            return False, error.replace(f"{root}/", "")
    graph, _ = json.JSONDecoder().raw_decode(run.output[run.output.index('{\n  "') :])
    externals = sum(node["external"] for node in graph["nodes"])
    counts = f"{len(graph['roots'])} roots, {len(graph['nodes'])} nodes, {externals} externals"
    return True, f"{counts}, {seconds:.0f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sites", type=Path)
    parser.add_argument("spack_packages", type=Path)
    parser.add_argument("names", nargs="*", help="only these sites")
    parser.add_argument("--cache", type=Path, help="a root's cache/, to start with its indexes")
    args = parser.parse_args()
    recipes = args.spack_packages.resolve() / "repos/spack_repo/builtin"
    sites = [path.parent for path in sorted(args.sites.resolve().glob("*/site.yaml"))]
    sites = [site for site in sites if site.name in (args.names or [site.name])]
    solved = 0
    with tempfile.TemporaryDirectory() as root:
        if args.cache:
            shutil.copytree(args.cache, Path(root, "cache"), symlinks=True)
        for site in sites:
            is_solved, text = outcome(site, Path(root), recipes)
            solved += is_solved
            lines = "\n    ".join(text.splitlines())
            print(f"{site.name:<16}{'solved' if is_solved else 'FAILED'}  {lines}", flush=True)
    print(f"{solved} of {len(sites)} solved")
    sys.exit(solved < len(sites))


if __name__ == "__main__":
    main()
