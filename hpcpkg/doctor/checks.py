"""Lists the checks of `doctor`, and runs them in order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.oserrors import explain_os_error
from hpcpkg.base.units import counted
from hpcpkg.concretize.options import DEFAULT_OPTIONS, SolveOptions
from hpcpkg.concretize.solving import solve_request
from hpcpkg.config.layers import SECTIONS
from hpcpkg.doctor import compilers, externals, hardware, sources, storage, versions
from hpcpkg.doctor.findings import CheckContext, Finding, from_error, ok
from hpcpkg.environments.locking import current_graph
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.installer import caches_for, plan_install, solver_for
from hpcpkg.install.options import InstallOptions
from hpcpkg.model.spec import Spec
from hpcpkg.schedule.plan import Plan
from hpcpkg.workspace import Workspace

_CHECKS: tuple[tuple[str, Callable[[CheckContext], Iterable[Finding]]], ...] = (
    ("stage", storage.check_stage),
    ("store", storage.check_store),
    ("locks", storage.check_locks),
    ("space", storage.check_space),
    ("upstreams", storage.check_upstreams),
    ("compilers", compilers.check),
    ("externals", externals.check),
    ("externals", externals.check_credentials),
    ("sources", sources.check),
    ("machine", hardware.check_machine),
    ("gpu", hardware.check_gpu),
    ("unused", hardware.check_unused),
    ("versions", versions.check),
)


def run_checks(
    workspace: Workspace, specs: Sequence[Spec] = (), options: SolveOptions = DEFAULT_OPTIONS
) -> Iterator[tuple[str, Finding]]:
    """Yield each finding with its topic. A check that raises does not stop the others.

    Without ``specs``, those of the active environment are checked.
    """

    def check_section(name: str) -> None:
        workspace.config.check(name)  # opening the configuration can fail too

    errors = [each for name in SECTIONS for each in _run_check(check_section, name)]
    errors = errors or list(_run_check(_check_profile, workspace))
    if errors:
        yield from (("config", finding) for finding in dict.fromkeys(errors))
        return
    yield "config", ok("every section can be read")
    plan, retriever = None, Retriever(workspace.sources)
    try:
        if plan := _plan_for(workspace, specs, retriever, options):
            steps = sum(not step.node.external for step in plan.steps)
            yield "request", ok(f"solves, with {counted(steps, 'package')} to install")
    except HpcpkgError as error:
        yield "request", from_error(error, "change the request")
    ctx = CheckContext(workspace, plan, specs, retriever)
    for topic, check in _CHECKS:
        yield from ((topic, finding) for finding in _run_check(check, ctx))


def _run_check(check: Callable[..., Iterable[Finding] | None], argument: Any) -> Iterator[Finding]:
    """The findings of ``check``. An error that it raises becomes one more."""
    try:
        yield from check(argument) or ()
    except HpcpkgError as error:
        yield from_error(error)
    except OSError as error:
        yield from_error(explain_os_error(error))


def _check_profile(workspace: Workspace) -> None:
    _ = workspace.host  # raises if config:machine names no profile


def _plan_for(
    workspace: Workspace, specs: Sequence[Spec], retriever: Retriever, options: SolveOptions
) -> Plan | None:
    caches = caches_for(workspace, InstallOptions())
    if specs:
        solver = solver_for(InstallOptions(), retriever)
        graph = solve_request(workspace, specs, solver, options._replace(caches=caches))
    elif workspace.environment:
        graph = current_graph(workspace, options)
    else:
        return None
    return plan_install(workspace, graph, InstallOptions(), caches)
