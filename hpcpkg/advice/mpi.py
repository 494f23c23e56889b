"""Checks for an MPI that the site provides and the packages would not use."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hpcpkg.advice.request import Advice, SolvedRequest
from hpcpkg.externals.finder import Finder
from hpcpkg.externals.site_stack import owns_mpicc, stack_packages
from hpcpkg.host.commands import find_command, search_path_folders
from hpcpkg.model.node import Node
from hpcpkg.model.policy import ExternalDecl, Policy
from hpcpkg.model.spec import Spec
from hpcpkg.model.version import VersionSet
from hpcpkg.solver.site_libraries import REQUESTED_AS_ROOT
from hpcpkg.workspace import Workspace

# What sites call the modules of MPI libraries, in lower case.
_MODULE_NAMES = (
    *("cray-mpich", "openmpi", "hpcx", "mpich", "mvapich", "mvapich2"),
    *("spectrum-mpi", "intel-oneapi-mpi", "intel-mpi", "intelmpi", "impi", "mpi"),
)
_FIND = "`hpcpkg external find mpi`"


def check(request: SolvedRequest) -> Iterator[Advice]:
    """Advice for each MPI in the graph that is not the site's, or not the shell's."""
    for spec, root, mpi in request.mpis_in_use():
        workspace, pool = request.workspace, request.pool
        asked = root is mpi or any(each.name == mpi.name for each in spec.walk())
        mpicc = find_command("mpicc", workspace.environ)
        has_mpicc = mpicc and owns_mpicc(mpi.name, workspace.store.prefix_for(mpi), mpicc)
        if mpicc and not has_mpicc and (mpi.external or not asked):
            yield _mpicc_mismatch(request, spec, mpi, mpicc)
        elif mpi.external or (asked and root is not mpi):
            continue
        elif _site_mpis(request):
            yield from _unused_site_mpi(request, spec, root, mpi)
        elif not pool.problem.policy.of("mpi").requirements:
            yield from _undeclared_mpi(workspace, mpicc, f"hpcpkg's own {mpi.name} is used")


def check_shell(workspace: Workspace, policy: Policy) -> Iterator[Advice]:
    """Advice for a shell whose ``mpicc``, or whose MPI modules, hpcpkg does not know."""
    names = workspace.catalog.providers.get("mpi", ())
    known = [decl for name in names for decl in policy.externals_of(name)]
    mpicc = find_command("mpicc", workspace.environ)
    if not (known and mpicc is None) and not (mpicc and _owner(known, mpicc)):
        in_use = f"{known[0].spec.name} in {known[0].external.prefix}" if known else "its own MPI"
        yield from _undeclared_mpi(workspace, mpicc, f"hpcpkg would build on {in_use}")


def _site_mpis(request: SolvedRequest) -> list[tuple[ExternalDecl, str]]:
    """The site's MPIs, each with the reason that rules it out, if there is one."""
    pool = request.pool
    packages = (pool[name] for name in request.workspace.catalog.providers.get("mpi", ()))
    return [
        (decl, reason)
        for package in packages
        for decl, external, reason in (package.site_installs if package.policy.externals else ())
        if "mpi" in external.node.provides
    ]


def _owner(decls: Sequence[ExternalDecl], mpicc: Path) -> ExternalDecl | None:
    return next((d for d in decls if owns_mpicc(d.spec.name, d.external.prefix, mpicc)), None)


def _mpicc_mismatch(request: SolvedRequest, spec: Spec, mpi: Node, mpicc: Path) -> Advice:
    """Advice for a graph whose MPI is not the one that the shell's ``mpicc`` belongs to."""
    installs = _site_mpis(request)
    owner = _owner([decl for decl, _ in installs], mpicc)
    reason = next((reason for decl, reason in installs if decl is owner), "")
    used = f"{mpi.name}@{mpi.version} in {mpi.external.prefix}" if mpi.external else mpi.label
    text = f"{spec.name} is built on {used}, and the shell's mpicc is another MPI's: {mpicc}"
    if owner and not reason:
        return Advice(text, f"to use that, {request.how_to_ask(spec, _spec_to_ask(owner.spec))}")
    if not owner and (found := _detect_mpi(request.workspace, mpicc)):
        ask = request.how_to_ask(spec, _spec_to_ask(found))
        return Advice(text, f"to use that, run {_FIND}, and then {ask}")
    text += f", which is passed over: {reason}" if reason else ""
    return Advice(text, f"run `hpcpkg load {mpi.label}` before you compile or start MPI programs")


def _detect_mpi(workspace: Workspace, mpicc: Path) -> Spec | None:
    """The MPI that ``mpicc`` belongs to, if a recipe knows it and it is not faulty."""
    finder, catalog = Finder(workspace), workspace.catalog
    for name in set(catalog.providers.get("mpi", ())).intersection(stack_packages(catalog)):
        for spec, external, _ in finder.on_host(name):
            is_faulty = spec.versions.single and catalog.info(name).fault_of(spec.versions.single)
            if owns_mpicc(name, external.prefix, mpicc) and not is_faulty:
                return spec
    return None


def _unused_site_mpi(request: SolvedRequest, spec: Spec, root: Node, mpi: Node) -> Iterator[Advice]:
    installs = _site_mpis(request)
    usable = (each for each in installs if each[1] in ("", REQUESTED_AS_ROOT))
    decl, reason = next(((decl, "") for decl, _ in usable), installs[0])
    named = _spec_to_ask(decl.spec)
    site_mpi = f"the site's {named} in {decl.external.prefix}"
    text = f"{spec.name} is built on {mpi.label}, and not on {site_mpi}"
    if root is not mpi and reason:
        fix = f"for another of the site's, load its module and run {_FIND}"
        yield Advice(f"{text}, which is passed over: {reason}", fix)
    elif root is not mpi:
        yield Advice(text, f"to use that, {request.how_to_ask(spec, named)}")
    elif not reason:
        text = f"what you install from now on is built on this {mpi.name}, and not on {site_mpi}"
        yield Advice(text, f"for the site's, add `^{named}` to a request, or leave {mpi.name} out")


def _undeclared_mpi(workspace: Workspace, mpicc: Path | None, outcome: str) -> Iterator[Advice]:
    """Advice to record the shell's MPI, or else one that the site offers as a module."""
    if not workspace.config.settings.finds_stack:
        return
    if mpicc and _detect_mpi(workspace, mpicc):
        text = f"{outcome}, and not the MPI of the shell's {mpicc}"
        yield Advice(text, f"to use that, run {_FIND}")
    elif module := _mpi_module(workspace):
        text = f"{outcome}, though the site has the module {module}"
        yield Advice(text, f"to use that, run `module load {shlex.quote(module)}` and {_FIND}")


def _mpi_module(workspace: Workspace) -> str:
    """The name of an MPI's module on the MODULEPATH, other than hpcpkg's own; or empty."""
    own_roots = [root for s in workspace.config.modules.sets.values() for root in s.roots.values()]
    own_roots += workspace.config.upstreams.values()
    offered: dict[str, str] = {}
    for folder in search_path_folders("MODULEPATH", workspace.environ):
        if not any(map(folder.is_relative_to, own_roots)):
            with suppress(OSError):
                offered.update({name.lower(): name for name in os.listdir(folder)})
    return next((offered[name] for name in _MODULE_NAMES if name in offered), "")


def _spec_to_ask(install: Spec) -> Spec:
    return Spec(install.name, VersionSet.parse(str(install.versions.single)))
