"""Looks for what would stop an install, before hours are spent on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.oserrors import explain_os_error
from hpcpkg.concretize.options import DEFAULT_OPTIONS, SolveOptions
from hpcpkg.concretize.unify import solve_request
from hpcpkg.config.layers import SECTIONS
from hpcpkg.doctor import (
    compilers,
    credentials,
    externals,
    hardware,
    sources,
    storage,
    unused,
    versions,
)
from hpcpkg.doctor.findings import Case, Finding, of_error, ok
from hpcpkg.fetch.retrieval import Retriever
from hpcpkg.install.fallback import concretize_obtainable
from hpcpkg.install.installer import plan_install, pulls_for
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.spec import Spec
from hpcpkg.schedule.plan import Plan
from hpcpkg.workspace import Workspace

_CHECKS: tuple[tuple[str, Callable[[Case], Iterable[Finding]]], ...] = (
    ("stage", storage.check_stage),
    ("store", storage.check_store),
    ("locks", storage.check_locks),
    ("space", storage.check_space),
    ("upstreams", storage.check_upstreams),
    ("compilers", compilers.check),
    ("externals", externals.check),
    ("externals", credentials.check),
    ("sources", sources.check),
    ("machine", hardware.check_machine),
    ("gpu", hardware.check_gpu),
    ("unused", unused.check),
    ("versions", versions.check),
)


def examine(
    workspace: Workspace, specs: Sequence[Spec] = (), options: SolveOptions = DEFAULT_OPTIONS
) -> Iterator[tuple[str, Finding]]:
    """Each finding with its topic, as it is made. One check that fails stops no other.

    With no spec, an active environment stands for its own.
    """
    faults = [each for name in SECTIONS for each in _guarded(_check_section, workspace, name)]
    faults = faults or list(_guarded(_check_profile, workspace))
    if faults:
        yield from (("config", fault) for fault in dict.fromkeys(faults))
        return
    yield "config", ok("every section can be read")
    plan, retriever = None, Retriever(workspace.fetcher)
    try:
        if plan := _plan(workspace, specs, retriever, options):
            steps = sum(not step.node.external for step in plan.steps)
            yield "request", ok(f"solves, with {steps} package{'s' * (steps != 1)} to install")
    except HpcpkgError as error:
        yield "request", of_error(error, "change the request")
    case = Case(workspace, plan, specs, retriever)
    for topic, check in _CHECKS:
        yield from ((topic, finding) for finding in _guarded(check, case))


def _guarded(check: Callable[..., Iterable[Finding]], *arguments: Any) -> Iterator[Finding]:
    try:
        yield from check(*arguments)
    except HpcpkgError as error:
        yield of_error(error)
    except OSError as error:
        yield of_error(explain_os_error(error))


def _check_section(workspace: Workspace, name: str) -> list[Finding]:
    workspace.config.check(name)
    return []


def _check_profile(workspace: Workspace) -> list[Finding]:
    _ = workspace.host  # raises if config:machine names no profile
    return []


def _plan(
    workspace: Workspace, specs: Sequence[Spec], retriever: Retriever, options: SolveOptions
) -> Plan | None:
    pulls = pulls_for(workspace, InstallOptions())
    if specs:
        solver = partial(concretize_obtainable, retriever=retriever)
        graph = solve_request(workspace, specs, solver, options._replace(pulls=pulls))
    elif workspace.environment:
        from hpcpkg.environments.locking import current_graph

        graph = current_graph(workspace, options)
    else:
        return None
    return plan_install(workspace, graph, InstallOptions(), pulls)
