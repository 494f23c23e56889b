"""Sets Spack and hpcpkg up alike in one folder, runs either, and keeps what each run gave."""

import argparse
import fcntl
import json
import random
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from measuring import HPCPKG, measure

SEED, SAMPLE, RANDOM_ROOTS = 4, 500, 40

NAMED_ROOTS = (
    "zlib",
    "hwloc",
    "openmpi",
    "hdf5+mpi",
    "petsc",
    "trilinos",
    "aluminum+cuda+nccl cuda_arch=70",
    "lbann+cuda cuda_arch=70",
    "--deprecated py-horovod",
)


class Run(NamedTuple):
    seconds: float  # of CPU
    mebibytes: float  # at the peak
    output: str

    @property
    def answer(self):
        """The JSON that ``spec --json`` printed, or None if it found no graph."""
        start = re.search(r"^\{", self.output, re.MULTILINE)
        return json.JSONDecoder().raw_decode(self.output, start.start())[0] if start else None


def parser_for(description, with_requests=False):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("spack", type=Path, help="a checkout of Spack")
    parser.add_argument("recipes", type=Path, help="a checkout of spack-packages")
    parser.add_argument("folder", type=Path, help="for settings, indexes and the kept results")
    if with_requests:
        parser.add_argument("--only", nargs="+", metavar="REQUEST", help="in place of the usual")
    return parser


class Bench:
    """Both tools, with the same recipes, the host's GCC as the only external, and empty stores."""

    def __init__(self, args):
        self.spack_checkout = args.spack.resolve()
        self.builtin = args.recipes.resolve() / "repos/spack_repo/builtin"
        self.folder = args.folder.resolve()
        self.root = self.folder / "hpcpkg"
        with self.claim("settings", wait=True):
            self._configure_spack()
            configure_hpcpkg(self.root, self.builtin)

    def sample(self):
        """The seeded sample of package names."""
        folders = (path.parent.name for path in self.builtin.glob("packages/*/package.py"))
        names = sorted(name.removeprefix("_").replace("_", "-") for name in folders)
        return random.Random(SEED).sample(names, SAMPLE)

    def roots(self):
        return [*NAMED_ROOTS, *self.sample()[:RANDOM_ROOTS]]

    @property
    def spack_variables(self):
        home = self.folder / "spack"
        return {
            "SPACK_USER_CONFIG_PATH": str(home / "config"),
            "SPACK_SYSTEM_CONFIG_PATH": str(home / "none"),
            "SPACK_USER_CACHE_PATH": str(home / "cache"),
            "PYTHONPYCACHEPREFIX": str(home / "bytecode"),
            "GIT_ALLOW_PROTOCOL": "file",  # or a solve asks upstream for the commit of a branch
        }

    def spack(self, *words):
        command = [sys.executable, self.spack_checkout / "bin/spack", *words]
        return _ended_well(command, measure(command, status=None, env=self.spack_variables))

    def hpcpkg(self, *words, root=None, status=None):
        command = [*HPCPKG, *words]
        return _ended_well(command, measure(command, root or self.root, status))

    def spack_answer(self, request):
        """Spack's run on ``request``, made only if none is kept."""
        return self.kept("spack", request) or self.keep(
            "spack", request, self.spack(*spec_words(request))
        )

    def kept(self, kind, request):
        path = self._path(kind, request)
        return Run(*json.loads(path.read_text())) if path.exists() else None

    def keep(self, kind, request, run):
        _write(self._path(kind, request), run)
        return run

    @contextmanager
    def claim(self, request, wait=False):
        """Whether ``request`` is this process's to work on, so that several can share a folder."""
        path = self._path("claims", request)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                claimed = False
            else:
                claimed = True
            yield claimed

    def _configure_spack(self):
        home = self.folder / "spack"
        _write_sections(
            home / "config",
            bootstrap={"enable": False},
            concretizer={"concretization_cache": {"enable": False}},
            config={"install_tree": {"root": str(home / "store")}},
            packages=_host_gcc(),
            repos={"builtin": str(self.builtin)},
        )
        (home / "config/mirrors.yaml").write_text("mirrors:: {}\n")

    def _path(self, kind, request):
        return self.folder / "kept" / kind / f"{quote(request, safe='+= ')}.json"


def configure_hpcpkg(root, builtin):
    """Give ``root`` the recipes in ``builtin``, and the host's GCC as its only external."""
    # Spack's default zlib is the one preference in which the shipped files differ.
    preferences = {"all": {"providers": {"zlib-api": ["zlib-ng", "zlib"]}}}
    _write_sections(
        root / "config",
        config={"find_tools": False, "solve_cache": False},
        packages={**preferences, **_host_gcc()},
        repos=[str(builtin)],
    )


def spec_words(request):
    return ["spec", "--json", *request.split()]


def checked_solution(workspace, request, lazy=True):
    """Solve in this process, with no time limit. Returns the answer and the checker's faults."""
    # Imported late: the size of this process is a floor under the peak of each that it starts.
    from hpcpkg.concretize.options import SolveOptions
    from hpcpkg.concretize.problem import build_problem
    from hpcpkg.solver.checker import check_graph
    from hpcpkg.solver.solve import solve

    spec = request.removeprefix("--deprecated ")
    problem = build_problem(workspace, [spec], SolveOptions(deprecated=spec != request))
    solution = solve(problem._replace(lazy=lazy, time_limit=0))
    site = (problem.catalog, problem.host, problem.policy)
    return solution, check_graph(solution.graph, problem.specs, *site)


def _ended_well(command, usage):
    """A crash or a kill must not be taken for a refusal, nor timed as an answer."""
    if not usage.output or "Traceback (most recent call last)" in usage.output:
        sys.exit(f"{command} crashed:\n{usage.output}")
    return Run(*usage)


def _host_gcc():
    programs = {"c": "gcc", "cxx": "g++", "fortran": "gfortran"}
    compilers = {language: shutil.which(name) for language, name in programs.items()}
    if not all(compilers.values()):
        sys.exit("gcc, g++ and gfortran must be on PATH")
    version = subprocess.check_output(["gcc", "-dumpfullversion"], text=True).strip()
    external = {
        "spec": f"gcc@{version} languages:=c,c++,fortran",
        "prefix": str(Path(compilers["c"]).parents[1]),
        "extra_attributes": {"compilers": compilers},
    }
    return {"gcc": {"externals": [external]}}


def _write_sections(folder, **sections):
    for name, values in sections.items():
        _write(folder / f"{name}.yaml", {name: values})  # JSON is YAML


def _write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(data))
    draft.replace(path)
