"""Has Spack build a graph from the same sources and externals as hpcpkg, and runs the result."""

import json
import re
import shutil
import sys
from argparse import Namespace
from pathlib import Path

from draw_isolation import checked, isolated
from draw_report import marked_line
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.build.log_parser import first_error
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.fetch.checksums import file_digest
from hpcpkg.fetch.layout import mirror_paths
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.fallback import concretize_with_fallback
from hpcpkg.model.parser import parse_spec
from hpcpkg.model.spec import LANGUAGES
from hpcpkg.recipe.selection import all_artifacts
from hpcpkg_spack.names import class_name, folder_name
from spack_bench import Bench

# The wrapper's release is in no package index, so Spack gets the copy that its checkout has.
WRAPPER = "var/spack/test_repos/spack_repo/builtin_mock/packages/compiler_wrapper/cc.sh"
WRAPPER_RECIPE = """\
from spack_repo.builtin.packages.compiler_wrapper import package

from spack.package import *


class CompilerWrapper(package.CompilerWrapper):
    version("1.0", url={url!r}, sha256={sha256!r}, expand=False, preferred=True)
"""
COPY_RECIPE = """\
from spack_repo.builtin.build_systems.generic import Package
from spack_repo.builtin.build_systems.python import PythonExtension

from spack.package import *


class {name}(Package, PythonExtension):
    has_code = False
    version({version!r})
    extends("python")
    for needed in {needed!r}:
        depends_on(needed, type=("build", "run"))

    def install(self, spec, prefix):
        install_tree({prefix!r}, prefix)
"""
NO_SOURCE = r"FetchError|All fetchers failed"


def task_for_peer(workspace, graph):
    """The graph, its sources, and the prefixes of its externals, by name. None if it has none.

    Spack has neither the versions nor the sources of hpcpkg's own recipes, so those are externals.
    """
    namespace = graph.root_nodes[0].namespace
    receipts = filter(None, map(workspace.store.receipt, graph.nodes.values()))
    installed = {receipt.node.name: receipt.prefix for receipt in receipts}
    retriever = Retriever(workspace.sources)
    try:
        graph = with_spacks_pure_python(workspace, graph, retriever)
    except HpcpkgError:
        return None
    given = {n.name for n in graph.nodes.values() if n.external or n.namespace != namespace}
    fetched, _ = retriever.fetch_all(all_artifacts(workspace.catalog, graph))
    return graph, fetched, {name: installed[name] for name in given & installed.keys()}


def with_spacks_pure_python(workspace, graph, retriever):
    """``graph`` with Spack's recipes, and so its versions, for Python packages with no C code."""
    root = graph.root_nodes[0]
    if not any(node.name == "python-venv" for node in graph.nodes.values()):
        return graph
    repositories = workspace.catalog.repositories
    theirs = next(each for each in repositories if each.namespace == root.namespace)
    ours = {name for each in repositories if each is not theirs for name in each.names()}
    required = {n.name: f"'@={n.version}'" for n in graph.nodes.values() if n.name in ours}
    for name in (name for name in ours if name.startswith("py-") and name in theirs):
        if not any(each.spec.name in LANGUAGES for each in theirs.info(name).dependencies):
            required[name] = f"{root.namespace}.{name}"
    other = workspace.replace(overrides=[f"packages:{n}:require:{required[n]}" for n in required])
    specs = [parse_spec(f"{root.namespace}.{root.name}@={root.version}")]
    options = SolveOptions(explain=False, fresh=True)
    return concretize_with_fallback(other, specs, options, retriever=retriever, needed="all")


class Peer:
    """Spack, with a store of its own that is kept between failures."""

    def __init__(self, args, folder):
        bench = Bench(Namespace(spack=args.spack, recipes=args.recipes, folder=folder))
        self._args, self._home, self._env = args, folder / "spack", bench.spack_variables
        self._spack = [sys.executable, bench.spack_checkout / "bin/spack"]
        self._compilers = json.loads((self._home / "config/packages.yaml").read_text())["packages"]
        own, wrapper = self._home / "spack_repo/draw", bench.spack_checkout / WRAPPER
        recipe = WRAPPER_RECIPE.format(url=wrapper.as_uri(), sha256=file_digest(wrapper))
        write_atomically(own / "repo.yaml", "repo: {namespace: draw, api: v2.0}\n")
        self._recipes = own / "packages"
        write_atomically(self._recipes / "compiler_wrapper/package.py", recipe)
        self._configure("repos", {"draw": str(own), "builtin": str(bench.builtin)})
        self._configure("mirrors:", {"same": (self._home / "mirror").as_uri()})
        places = {"source_cache": "downloads", "build_stage": "stage", "test_stage": "tests"}
        config = {key: str(self._home / name) for key, name in places.items()}
        self._configure("config", {**config, "install_tree": {"root": str(self._home / "store")}})

    def attempt(self, graph, fetched, prefixes, log, has_test):
        """How Spack fares, with the keys of a draw's record; no "failed" if it builds and runs.

        ``prefixes`` has, by name, the packages that it takes as externals.
        """
        self._offer(graph, fetched, prefixes)
        log.write_text("")
        root, limit = graph.root_nodes[0], self._args.time_limit
        request = f"{root.name}@={root.version}"
        jobs = ["-j", self._args.jobs] if self._args.jobs else []
        status = isolated([*self._spack, "install", *jobs, request], log, limit, self._env)
        printed = log.read_text(errors="replace")
        if status != 0:
            cause = "".join(re.findall(r"(?m)^(?:==> )?Error: (.*)", printed)[:1]) or "see its log"
            stages = re.findall(r"spack-stage-([\w-]+?)-\d[^/]*-\w{32}", printed)
            if status is None or not stages or re.search(NO_SOURCE, printed):
                return {"failed": "could not try", "cause": f"could not try: {cause}"}
            logs = (Path(path) for path in re.findall(r"/\S+/spack-build-out.txt", printed))
            excerpts = (first_error(path.read_text(errors="replace")) for path in logs)
            cause = marked_line(next(excerpts, [])) or cause
            return {"failed": "build", "package": stages[-1], "cause": cause}
        isolated([*self._spack, "location", "-i", request], log, limit, self._env)
        prefix = log.read_text(errors="replace").splitlines()[-1]
        script = 'code=$("$1" "$2" load --sh "$3") && eval "$code" && shift 3 && exec "$@"'
        loader = ["sh", "-c", script, "sh", *self._spack, request]
        faults = checked(loader, prefix, log, limit, self._env, [self._home])["faults"]
        if has_test and isolated([*self._spack, "test", "run", request], log, limit, self._env):
            faults.append("its test fails")
        return {"failed": "run", "package": root.name, "cause": faults[0]} if faults else {}

    def _offer(self, graph, fetched, prefixes):
        """Give Spack the graph's sources as a mirror, and its externals and versions as rules."""
        for artifact, (source, path) in fetched.items():
            for name in mirror_paths(artifact, source):
                link = self._home / "mirror" / name
                if name.startswith("_source-cache/") and not link.is_symlink():
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(path)
        for earlier in self._recipes.glob("py_*"):
            shutil.rmtree(earlier)
        packages, versions, providers = {}, {}, {}
        for node in graph.nodes.values():
            versions.setdefault(node.name, set()).add(f"@={node.version}")
            for edge in node.dependencies:
                providers.update({virtual: [edge.name] for virtual in edge.virtuals})
            if node.name in prefixes and node.name.startswith("py-"):
                self._offer_copy(node, prefixes[node.name])
            elif node.name in prefixes and node.name != "python-venv":
                switches = (f"{'~+'[v]}{k}" for k, v in node.variants.items() if type(v) is bool)
                spec = f"{node.name}@={node.version}{''.join(switches)}"
                external = {"spec": spec, "prefix": str(prefixes[node.name])}
                packages[node.name] = {"externals": [external], "buildable": False}
        for name in versions.keys() - packages.keys():
            packages[name] = {"require": [{"any_of": sorted(versions[name])}]}
        self._configure(
            "packages", {**packages, **self._compilers, "all": {"providers": providers}}
        )

    def _offer_copy(self, node, prefix):
        """Write a recipe that copies a Python package. As an external, it is not imported."""
        needed = [edge.name for edge in node.dependencies if edge.name.startswith("py-")]
        values = {"version": str(node.version), "needed": needed, "prefix": str(prefix)}
        recipe = COPY_RECIPE.format(name=class_name(node.name), **values)
        write_atomically(self._recipes / folder_name(node.name) / "package.py", recipe)

    def _configure(self, key, values):
        path = self._home / f"config/{key.rstrip(':')}.yaml"
        write_atomically(path, f"{key}: {json.dumps(values)}\n")
