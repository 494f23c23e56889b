"""The clean environment of a build: made from the graph and the site's declared additions."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locations import is_system_path
from hpcpkg.build.job import BuildJob
from hpcpkg.build.toolchain import compiler_nodes, wrappers_of, write_wrappers
from hpcpkg.config.site_environment import kept_variables
from hpcpkg.config.values import BuildSettings
from hpcpkg.host.site_modules import module_environment
from hpcpkg.model.envops import EnvChanges, EnvOp, apply_ops
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt

_SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
_ALWAYS_KEPT = ("USER", "LOGNAME")
_LIBRARY_SEARCH = ("PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH")
_VARIABLES = {"c": ("CC",), "cxx": ("CXX",), "fortran": ("FC", "F77")}
# By these an MPI's own compiler commands call our wrappers.
_MPI_VARIABLES = {
    "c": ("OMPI_CC", "MPICH_CC", "I_MPI_CC"),
    "cxx": ("OMPI_CXX", "MPICH_CXX", "I_MPI_CXX"),
    "fortran": ("OMPI_FC", "MPICH_FC", "MPICH_F77", "I_MPI_FC", "I_MPI_F90"),
}


def prepare_environment(job: BuildJob, itself: Receipt | None = None) -> dict[str, str]:
    """Write the compiler wrappers into the stage, and return the variables for the build.

    A smoke test passes the package's own receipt, to compile and run against it.
    """
    own = [itself] if itself else []
    linked = _receipts(job, job.graph.closure([job.node], ["link"])[:-1]) + own
    launcher = _ccache(job)
    for folder in ("home", "tmp"):
        (job.stage / folder).mkdir(parents=True, exist_ok=True)
    # An external's folder may hold much else, so it goes behind hpcpkg's own.
    write_wrappers(job, sorted(linked, key=lambda r: not r.node.external)[::-1], launcher)

    ops = [*_site_ops(job), *_dependency_ops(job)]
    ops += [op for receipt in own for op in (*receipt.environment, *receipt.offer.environment)]
    base = base_environment(job.stage, job.settings, job.user_environ)
    return apply_ops(base, [*ops, *_compiler_ops(job, launcher)])


def base_environment(
    stage: Path, settings: BuildSettings, user_environ: Mapping[str, str]
) -> dict[str, str]:
    """The variables that every build starts from."""
    kept = {name: user_environ[name] for name in _ALWAYS_KEPT if name in user_environ}
    kept |= kept_variables(settings, user_environ)
    return {
        "PATH": _SYSTEM_PATH,
        # Tools read settings and plugins from a home folder.
        "HOME": str(stage / "home"),
        "TMPDIR": str(stage / "tmp"),
        "LC_ALL": "C",
        "PYTHONUTF8": "1",
        "TERM": "dumb",
        **kept,
    }


def _site_ops(job: BuildJob) -> list[EnvOp]:
    loaded = module_environment(job.settings.modules, job.user_environ)
    return [*loaded, *job.settings.environment]


def _dependency_ops(job: BuildJob) -> list[EnvOp]:
    """Each dependency's changes, the direct ones last so that they come first in search paths."""
    graph, node = job.graph, job.node
    direct = _receipts(job, graph.children(node))
    runtime = _receipts(job, graph.closure([node], RUNTIME_TYPES)[:-1])
    behind_tools = _receipts(job, graph.closure(graph.children(node, ["build"]), RUNTIME_TYPES))

    local = (r.prefix / "bin" for r in direct if str(r.prefix) == "/usr/local")
    ops = [EnvOp("prepend_path", "PATH", str(folder)) for folder in local]
    # What a tool links is needed to run the tool, and is not for this package to find.
    ops += [op for r in behind_tools for op in r.environment if op.name not in _LIBRARY_SEARCH]
    nearest = {edge.hash for edge in node.dependencies}
    indirect = [receipt for receipt in runtime if receipt.node.hash not in nearest]
    for receipt in sorted([*indirect, *direct], key=lambda r: not r.node.external):
        ops += [*receipt.environment, *receipt.offer.environment]
    return [op for op in ops if op.name != "LD_LIBRARY_PATH" or not is_system_path(op.value)]


def ccache_folder(job: BuildJob) -> Path:
    """The user's own folder for ccache, or else hpcpkg's, which is made if need be."""
    if own := job.user_environ.get("CCACHE_DIR"):
        with suppress(OSError):
            os.makedirs(own, exist_ok=True)
        return Path(own)
    with suppress(OSError, ownership.NotOurs):  # then it is used, and `clean` leaves it alone
        ownership.claim(job.ccache_dir, 0o700)
    return job.ccache_dir


def _compiler_ops(job: BuildJob, launcher: str) -> list[EnvOp]:
    env = EnvChanges()
    wrappers = wrappers_of(job)
    for language in compiler_nodes(job.graph, job.node):
        wrapper = wrappers[language]
        env.prepend_path("PATH", wrapper.path.parent)
        for name in _VARIABLES[language] + (_MPI_VARIABLES[language] * ("mpi" in job.spec)):
            env.set(name, wrapper.path)
    if launcher:
        env.set("HPCPKG_CCACHE", launcher)
        env.set("CCACHE_DIR", ccache_folder(job))
        # Stages differ by hash, and the same file in another stage should still be a hit.
        env.set("CCACHE_BASEDIR", job.stage)
        env.set("CCACHE_NOHASHDIR", "1")
        env.set("CCACHE_TEMPDIR", job.stage / "tmp" / "ccache")
    return env.ops


def _ccache(job: BuildJob) -> str:
    if not job.settings.ccache:
        return ""
    found = shutil.which("ccache", path=job.user_environ.get("PATH"))
    if not found:
        raise HpcpkgError(
            "config:ccache is on, and there is no ccache on PATH",
            command="hpcpkg config add config:ccache:false",
        )
    return found


def _receipts(job: BuildJob, nodes: Iterable[Node]) -> list[Receipt]:
    # A smoke test runs on when the tools that built the package have been removed.
    return [job.receipts[node.hash] for node in nodes if node.hash in job.receipts]
