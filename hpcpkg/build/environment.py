"""Sets up what a recipe sees during a build: its clean environment and its ``ctx``."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.locations import is_system_path
from hpcpkg.build.job import BuildJob, BuildSlot
from hpcpkg.build.source_tree import archives, resource_dirs, source_dir
from hpcpkg.build.stage import claim_stage
from hpcpkg.build.toolchain import compiler_nodes, describe_wrappers, wrappers_of, write_wrappers
from hpcpkg.config.site_environment import kept_variables
from hpcpkg.config.values import BuildSettings
from hpcpkg.host.site_modules import module_environment
from hpcpkg.model.envops import EnvChanges, EnvOp, apply_ops, without_paths
from hpcpkg.model.graph import RUNTIME_TYPES
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package
from hpcpkg.store.python_hook import build_with_python_hook

_SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
_ALWAYS_KEPT = ("USER", "LOGNAME")
_LIBRARY_SEARCH = ("PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH")
_COMPILER_VARIABLES = {"c": ("CC",), "cxx": ("CXX",), "fortran": ("FC", "F77")}
# These make an MPI's compiler commands call hpcpkg's wrappers.
_MPI_VARIABLES = {
    "c": ("OMPI_CC", "MPICH_CC", "I_MPI_CC"),
    "cxx": ("OMPI_CXX", "MPICH_CXX", "I_MPI_CXX"),
    "fortran": ("OMPI_FC", "MPICH_FC", "MPICH_F77", "I_MPI_FC", "I_MPI_F90"),
}


def prepare_environment(job: BuildJob, tested: Receipt | None = None) -> dict[str, str]:
    """Write the compiler wrappers into the stage, and return the build's variables.

    A smoke test passes the package's own receipt as ``tested``, to compile and run against it.
    """
    own = [tested] if tested else []
    launcher = _find_ccache(job)
    for folder in ("home", "tmp"):
        (job.stage / folder).mkdir(parents=True, exist_ok=True)
    write_wrappers(job, _linked(job, own), launcher)

    ops = [*(with_site_modules(job).module_ops or ()), *job.settings.environment]
    ops += [*_checkout_ops(job.node), *_dependency_ops(job)]
    ops += [op for receipt in own for op in (*receipt.environment, *receipt.offer.environment)]
    base = base_environment(job.stage, job.settings, job.user_environ)
    environ = apply_ops(base, ops)
    for site in (node.external for node in job.graph.children(job.node) if node.external):
        removals = site.attributes.get("environment", {}).get("remove_path", {})
        environ = without_paths(environ, removals)
    return build_with_python_hook(apply_ops(environ, _compiler_ops(job, launcher)))


def _linked(job: BuildJob, own: list[Receipt]) -> list[Receipt]:
    """The packages whose headers and libraries the wrappers search, in that order."""
    linked = job.receipts_of(job.graph.closure([job.node], ["link"])[:-1]) + own
    # An external's folders may hold other software too, so they are searched last.
    return sorted(linked, key=lambda r: not r.node.external)[::-1]


def base_environment(
    stage: Path, settings: BuildSettings, user_environ: Mapping[str, str]
) -> dict[str, str]:
    """The variables that every build starts from."""
    kept = {name: user_environ[name] for name in _ALWAYS_KEPT if name in user_environ}
    kept |= kept_variables(settings, user_environ)
    return {
        "PATH": _SYSTEM_PATH,
        # Tools would read the user's settings and plugins from the real home folder.
        "HOME": str(stage / "home"),
        "TMPDIR": str(stage / "tmp"),
        "LC_ALL": "C",
        "PYTHONUTF8": "1",
        "TERM": "dumb",
        **kept,
    }


def with_site_modules(job: BuildJob) -> BuildJob:
    """``job`` with its ``module_ops`` filled in. Loading modules is slow, so it is done once."""
    if job.module_ops is not None:
        return job
    return job._replace(module_ops=module_environment(job.settings.modules, job.user_environ))


def _checkout_ops(node: Node) -> list[EnvOp]:
    """Tell setuptools-scm and hatch-vcs the version: they would ask a .git folder."""
    if node.git is None or node.dev_path:
        return []
    number = re.match(r"\d+(\.\d+)*((a|b|rc)\d+)?", node.version.text)
    is_release = number and node.git.declared
    version = (number[0] if number else "0") + ("" if is_release else f"+g{node.commit[:7]}")
    return [EnvOp("set", "SETUPTOOLS_SCM_PRETEND_VERSION", version)]


def _dependency_ops(job: BuildJob) -> list[EnvOp]:
    """Each dependency's changes, the direct ones last so that they come first in search paths."""
    graph, node = job.graph, job.node
    direct = job.receipts_of(graph.children(node))
    runtime = job.receipts_of(graph.closure([node], RUNTIME_TYPES)[:-1])
    for_tools = job.receipts_of(graph.closure(graph.children(node, ["build"]), RUNTIME_TYPES))

    local = (r.prefix / "bin" for r in direct if str(r.prefix) == "/usr/local")
    ops = [EnvOp("prepend_path", "PATH", str(folder)) for folder in local]
    # A build tool's libraries are needed to run it, but this package must not find them.
    ops += [op for r in for_tools for op in r.environment if op.name not in _LIBRARY_SEARCH]
    direct_hashes = {edge.hash for edge in node.dependencies}
    indirect = [receipt for receipt in runtime if receipt.node.hash not in direct_hashes]
    for receipt in sorted([*indirect, *direct], key=lambda r: not r.node.external):
        ops += [*receipt.environment, *receipt.offer.environment]
    return [op for op in ops if op.name != "LD_LIBRARY_PATH" or not is_system_path(op.value)]


def ccache_folder(job: BuildJob) -> Path:
    """The user's ``CCACHE_DIR``, or else hpcpkg's folder for ccache. It is created if missing."""
    if own := job.user_environ.get("CCACHE_DIR"):
        with suppress(OSError):
            os.makedirs(own, exist_ok=True)
        return Path(own)
    with suppress(OSError, ownership.NotOwned):  # it is still used, but `clean` leaves it
        ownership.claim(job.ccache_dir, 0o700)
    return job.ccache_dir


def _compiler_ops(job: BuildJob, launcher: str) -> list[EnvOp]:
    env = EnvChanges()
    wrappers = wrappers_of(job)
    for language in compiler_nodes(job.graph, job.node):
        wrapper = wrappers[language]
        env.prepend_path("PATH", wrapper.path.parent)
        for_mpi = _MPI_VARIABLES[language] if "mpi" in job.spec else ()
        for name in _COMPILER_VARIABLES[language] + for_mpi:
            env.set(name, wrapper.path)
    if launcher:
        env.set("HPCPKG_CCACHE", launcher)
        env.set("CCACHE_DIR", ccache_folder(job))
        # Stages differ by hash, and the same file in another stage should still be a hit.
        env.set("CCACHE_BASEDIR", job.stage)
        env.set("CCACHE_NOHASHDIR", "1")
        env.set("CCACHE_TEMPDIR", job.stage / "tmp" / "ccache")
    return env.ops


def _find_ccache(job: BuildJob) -> str:
    if not job.settings.ccache:
        return ""
    found = shutil.which("ccache", path=job.user_environ.get("PATH"))
    if not found:
        raise HpcpkgError(
            "config:ccache is on, and there is no ccache on PATH",
            command=Command("config", "add", "config:ccache:false"),
        )
    return found


def build_context(job: BuildJob, package: Package, slot: BuildSlot) -> Context:
    """Claim the stage, and return the recipe's context with the build environment set up."""
    claim_stage(job.stage)
    ctx = Context(
        spec=job.spec,
        prefix=job.prefix,
        stage=job.stage,
        source=source_dir(job),
        receipts=job.receipts,
        env={**prepare_environment(job), **slot.marker_env},
        resources=resource_dirs(job),
        inherited_fds=slot.lock_fds,
        archives=archives(job),
        twins=job.twins,
        run_tests=job.tests is not None,
        wrappers=describe_wrappers(job, _linked(job, [])),
    )
    if job.twins:
        # Landlock refuses hard links from another prefix, so an unrestricted thread makes them.
        thread = ThreadPoolExecutor(1)
        thread.submit(int).result()  # starts it now, before any restriction
        ctx.link_from_twin = lambda origin, target: thread.submit(os.link, origin, target).result()
    ctx.jobs = slot.jobs if package.parallel else 1
    ctx.env["MAKEFLAGS"] = f"-j{ctx.jobs}"
    if slot.jobserver and package.parallel:
        # GNU Make before 4.4 aborts on "fifo:", so it inherits descriptors instead.
        ends = (os.open(slot.jobserver, os.O_RDWR), os.open(slot.jobserver, os.O_WRONLY))
        pair = "{},{}".format(*ends)
        ctx.env["MAKEFLAGS"] = f"-j --jobserver-fds={pair} --jobserver-auth={pair}"
        ctx.jobserver, ctx.inherited_fds = slot.jobserver, slot.lock_fds + ends
    env = EnvChanges()
    slot.run_confined(lambda: package.build_environment(ctx, env))
    ctx.env = build_with_python_hook(apply_ops(ctx.env, env.ops))
    return ctx
