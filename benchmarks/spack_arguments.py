"""Computes the arguments of configure or cmake for a random sample of Spack's recipes.

    python benchmarks/spack_arguments.py SPACK_PACKAGES --root FOLDER [--count 300] [--json FILE]

Each recipe is solved, and its flag handler, environment hooks and argument methods are run. Nothing
is built, so the dependencies' prefixes are stand-ins: any library or header that is looked for is
there, a package's command does nothing, and Python and Perl are the host's. There is no source
tree. Answers of the solver are kept in the root, so that a second run takes seconds.
"""

import argparse
import io
import json
import os
import random
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.concrete import Concrete
from hpcpkg.model.envops import EnvChanges
from hpcpkg.model.graph import Graph
from hpcpkg.model.receipt import Receipt
from hpcpkg.ops.solving import concretize
from hpcpkg.ops.workspace import Workspace
from hpcpkg.recipe.context import Context
from hpcpkg_spack.api import finding

SYSTEMS = ("autotools", "cmake")
COMPILERS = {"CC": "gcc", "CXX": "g++", "FC": "gfortran", "F77": "gfortran"}


def candidates(workspace, seed):
    """The recipes whose default build system is one of ``SYSTEMS``, in a seeded random order."""
    repository = workspace.catalog.repositories[0]
    names = sorted(repository.names())
    random.Random(seed).shuffle(names)
    for name in names:
        try:
            variants = repository.info(name).variants
        except HpcpkgError:
            continue
        if [each.default for each in variants if each.name == "build_system"][-1] in SYSTEMS:
            yield name


def solved(workspace, name):
    """The graph of ``name``; None if it has none here, or is not built by one of ``SYSTEMS``."""
    path = workspace.root / "answers" / f"{name}.json"
    if not path.exists():
        try:
            answer = concretize(workspace, [name], fresh=True).to_json()
        except HpcpkgError:
            answer = None
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(answer))
    answer = json.loads(path.read_text())
    graph = Graph.from_json(answer) if answer else None
    if graph is None or graph.root_nodes[0].external:
        return None
    return graph if graph.root_nodes[0].variants["build_system"] in SYSTEMS else None


def stand_in(store, node):
    """The prefix of ``node``: the site's, or a folder with a command and no more."""
    if node.external:
        return Path(node.external.prefix)
    prefix = store / node.name
    if prefix.exists():
        return prefix
    if node.name == "python-venv":
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
        return prefix
    for folder in ("bin", "lib", "include"):
        (prefix / folder).mkdir(parents=True)
    real = {"python": os.path.realpath(sys.executable), "perl": shutil.which("perl")}
    (prefix / "bin" / node.name).symlink_to(real.get(node.name) or shutil.which("true"))
    return prefix


def finding_everything(store):
    """``find``, for which every pattern has a match in a stand-in prefix."""
    real = finding.find

    def find(root, files, *args, **options):
        if not str(root).startswith(str(store)):
            return real(root, files, *args, **options)
        patterns = [files] if isinstance(files, str) else files
        names = (re.sub(r"[*?]|\[.*?\]", "", pattern) for pattern in patterns)
        return [os.path.join(root, name) for name in names if name.endswith((".so", ".a", ".h"))]

    return patch.object(finding, "find", find)


def arguments(workspace, graph, store):
    """What the root's configure or cmake would be called with."""
    node = graph.root_nodes[0]
    below = (each for each in graph.nodes.values() if each is not node)
    receipts = {each.hash: Receipt(graph.below(each), stand_in(store, each)) for each in below}
    stage = workspace.root / "stage"
    (stage / "source").mkdir(parents=True, exist_ok=True)
    env = {"PATH": os.defpath, "HOME": str(stage)}
    env.update({name: shutil.which(command) or command for name, command in COMPILERS.items()})
    ctx = Context(Concrete(graph, node), store / "root", stage, stage / "source", receipts, env)
    recipe = workspace.catalog.load(node.name, node.namespace)
    recipe.build_environment(ctx, EnvChanges())
    with recipe.running(ctx) as package:
        builder = package.builder
        if node.variants["build_system"] == "cmake":
            return [*map(str, builder.std_cmake_args), *map(str, builder.cmake_args())]
        return [*getattr(package, "configure_flag_args", ()), *map(str, builder.configure_args())]


def open_workspace(root, checkout):
    """A workspace with the checkout as its first repository."""
    if not (root / "config" / "repos.yaml").exists():
        command = [sys.executable, "-m", "hpcpkg", "repo", "add", "--first", checkout]
        subprocess.run(command, env={**os.environ, "HPCPKG_ROOT": str(root)}, check=True)
    return Workspace(root)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--root", type=Path, required=True, help="a scratch HPCPKG_ROOT")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, help="write each recipe's arguments here")
    args = parser.parse_args()
    workspace = open_workspace(args.root.resolve(), args.checkout)
    store = workspace.root / "stand-ins"

    computed, failed, unsolved = {}, [], []
    for name in candidates(workspace, args.seed):
        if len(computed) + len(failed) == args.count:
            break
        graph = solved(workspace, name)
        if graph is None:
            unsolved.append(name)
            continue
        try:
            with finding_everything(store), redirect_stdout(io.StringIO()):
                computed[name] = arguments(workspace, graph, store)
        except Exception as error:
            failed.append(name)
            print(f"{name}: {type(error).__name__}: {error}", flush=True)
    if args.json:
        args.json.write_text(json.dumps(computed, indent=1))
    total = len(computed) + len(failed)
    print(f"passed over, with no CMake or Autotools build here: {' '.join(unsolved)}")
    print(f"{len(computed)} of {total} computed without error ({len(computed) / total:.1%})")


if __name__ == "__main__":
    main()
