"""The steps of an install: solve, plan, fetch the sources, and run the plan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial

from hpcpkg.advice.checks import warn_of_unused
from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.base.modes import without_world_write
from hpcpkg.base.units import counted
from hpcpkg.buildcache.lookup import BinaryCaches
from hpcpkg.concretize.git_refs import UnresolvedRefs
from hpcpkg.concretize.options import SolveOptions, Solver
from hpcpkg.concretize.solving import concretize, solve_request
from hpcpkg.externals.version_checks import check_externals
from hpcpkg.fetch import MissingSources, Unavailable
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.install.downloads import download_total, downloads_of
from hpcpkg.install.executors import Execution, check_executor, run_plan
from hpcpkg.install.fallback import Needed, concretize_with_fallback
from hpcpkg.install.options import InstallOptions
from hpcpkg.install.rebuilding import replaceable
from hpcpkg.install.recorder import Recorder
from hpcpkg.install.suggestion import suggest_available_request
from hpcpkg.install.testing import with_tests
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.model.spec import Spec
from hpcpkg.modules.refresh import check_modules
from hpcpkg.schedule.events import Event, Observer
from hpcpkg.schedule.plan import Plan, make_plan
from hpcpkg.store.home import MANIFEST
from hpcpkg.store.manifest import Manifest
from hpcpkg.store.placement import check_placement
from hpcpkg.workspace import Workspace


class InstallFailed(HpcpkgError):
    """Some packages were not installed. All others were."""

    def __init__(self, events: Sequence[Event], missing: Sequence[Unavailable] = ()) -> None:
        self.failures = [event.error for event in events if event.error]
        self.is_of_builds_alone = not missing
        skipped = [event.node.name for event in events if event.kind == "skipped"]
        done = sum(event.kind == "installed" and not event.node.external for event in events)
        first, *others = self.failures
        details = [*first.details]
        for other in others:
            details += ["", f"also {other.cause}", *other.details]
        if skipped:
            details.append(f"not built, since they need it: {', '.join(skipped)}")
        if done:
            details.append(f"installed and kept: {counted(done, 'package')}")
        if missing:
            error = MissingSources(missing)
            details += ["", f"also {error.cause}", *error.details, error.hint]
        command = first.suggestion or first.command
        super().__init__(first.cause, details=details, hint=first.hint, command=command)


def install(
    workspace: Workspace,
    specs: Sequence[Spec],
    options: InstallOptions | None = None,
    observer: Observer | None = None,
    solve_options: SolveOptions | None = None,
) -> Graph:
    """Solve ``specs`` together, install the answer and return it.

    A version that was not asked for, and whose source exists nowhere, is replaced by another.
    """
    options = options or InstallOptions()
    _check_store_path(workspace)
    caches, retriever = caches_for(workspace, options), Retriever(workspace.sources)
    solve_options = (solve_options or SolveOptions(command=("install",)))._replace(caches=caches)
    solver = solver_for(options, retriever)
    while True:
        with workspace.store.snapshot():
            graph = solve_request(workspace, specs, solver, solve_options)
            warn_of_unused(workspace, graph, specs)
        try:
            install_graph(workspace, graph, options, observer, caches, retriever)
        except MissingSources as error:
            if retriever.take_download_miss():
                continue
            command = suggest_available_request(workspace, specs, graph, retriever, solve_options)
            raise error.replace(command=command) from None
        return graph


def solver_for(options: InstallOptions, retriever: Retriever) -> Solver:
    """The solver for an install: ``concretize``, with the fallback to available versions."""
    if options.cache == "only":
        return concretize
    needed: Needed = "dependencies" if options.only else "install"
    return partial(concretize_with_fallback, retriever=retriever, needed=needed)


def caches_for(workspace: Workspace, options: InstallOptions) -> BinaryCaches:
    """The binary caches, as ``options`` allow them. A solve and its install can share them."""
    return BinaryCaches(workspace, enabled=options.cache != "never")


def plan_install(
    workspace: Workspace, graph: Graph, options: InstallOptions, caches: BinaryCaches | None = None
) -> Plan:
    """What installing ``graph`` would do, given the present store and binary caches."""
    wanted, caches = graph.root_nodes, caches or caches_for(workspace, options)
    if options.only == "dependencies":
        wanted = [child for root in wanted for child in graph.children(root)]
    if options.cache == "only":
        caches.require_cached(graph, wanted)
    plan = make_plan(graph, wanted, workspace.store, workspace.catalog, caches.find_or_warn)
    check_placement(workspace.store, graph, (step.node for step in plan.steps))
    return plan


def install_graph(
    workspace: Workspace,
    graph: Graph,
    options: InstallOptions | None = None,
    observer: Observer | None = None,
    caches: BinaryCaches | None = None,
    retriever: Retriever | None = None,
) -> None:
    """Install a solved graph. No solver runs."""
    options = options or InstallOptions()
    _check_store_path(workspace)
    with without_world_write(), workspace.store.pin(graph), ExitStack() as rebuilds:
        caches = caches or caches_for(workspace, options)
        with workspace.store.snapshot():
            plan = plan_install(workspace, graph, options, caches)
            if unresolved := [step.node for step in plan.steps if step.node.is_unresolved]:
                raise UnresolvedRefs(unresolved)
            broken = list(_with_lost_upstream(workspace, plan))
        if broken:
            for node in broken:
                workspace.reporter.note(f"rebuilding {node.label}: an upstream store has changed")
                rebuilds.enter_context(replaceable(workspace, node))
            plan = plan_install(workspace, graph, options, caches)
        retriever = retriever or Retriever(workspace.sources)
        solver = solver_for(options._replace(only=None), retriever)
        plan = rebuilds.enter_context(with_tests(workspace, plan, options, caches, solver))
        check_externals(workspace, plan)
        check_executor(plan, options)
        check_modules(workspace)
        fetched, missing = _fetch(plan, retriever, options)
        plan = _without_missing(plan, missing)

        explicit = graph.roots if options.explicit and not options.only else ()
        recorder = Recorder(workspace, explicit, observer or Observer(), options.modules)
        recorder.planned(plan)
        if plan.steps:
            run_plan(Execution(workspace, plan, fetched, options, recorder))
        with workspace.store.snapshot():
            recorder.finish(plan.present)
    if any(event.error for event in recorder.outcomes):
        raise InstallFailed(recorder.outcomes, missing)
    if missing:
        raise MissingSources(missing)


def _with_lost_upstream(workspace: Workspace, plan: Plan) -> Iterator[Node]:
    """The installed nodes whose run paths lead to what an upstream store no longer has."""
    store = workspace.store
    receipts = {node.hash: receipt for node in plan.present if (receipt := store.receipt(node))}
    for receipt in receipts.values():
        store.check_in_place(receipt)
        node = receipt.node
        # A manifest is long, and is read only where a dependency is missing or came later.
        below = (receipts.get(each.hash) for each in plan.graph.children(node, RUNTIME_TYPES))
        is_suspect = any(not each or each.installed_at > receipt.installed_at for each in below)
        if is_suspect and not node.external and not store.upstream_of(node):
            with suppress(FormatError):
                if Manifest.read(receipt.prefix / MANIFEST).lost_upstream():
                    yield node


def _check_store_path(workspace: Workspace) -> None:
    if ":" in str(workspace.store.root):
        raise HpcpkgError(
            f"nothing could run from {workspace.store.root}: a colon splits PATH and run paths",
            hint="choose another HPCPKG_ROOT or config:install_tree",
        )


def _fetch(
    plan: Plan, retriever: Retriever, options: InstallOptions
) -> tuple[dict[Artifact, Fetched], list[Unavailable]]:
    """Locate every source, then download them. A missing one raises, unless ``keep_going``."""
    located, missing = retriever.locate_all(plan.artifacts)
    fetched: dict[Artifact, Fetched] = {}
    if options.keep_going or not missing:
        downloads = downloads_of(plan, located)
        if not all(each.is_local for each in downloads):
            retriever.locations.reporter.note(download_total(downloads))
        fetched, missing = retriever.fetch_all(plan.artifacts)
    if missing and not options.keep_going:
        error = MissingSources(missing)
        if any(not step.node.external for step in _without_missing(plan, missing).steps):
            raise error.replace(hint=f"{error.hint}; --keep-going builds what does not need them")
        raise error
    return fetched, missing


def _without_missing(plan: Plan, missing: Sequence[Unavailable]) -> Plan:
    """The part of ``plan`` that needs none of ``missing``."""
    artifacts = {each.artifact for each in missing}
    return plan.without({s.node.hash for s in plan.steps if artifacts & set(s.sources.artifacts)})
