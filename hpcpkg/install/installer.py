"""Installs: solves, plans, fetches, and hands the plan to an executor."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from hpcpkg import advice
from hpcpkg.base.errors import FormatError, HpcpkgError, UsageError
from hpcpkg.base.modes import no_writing_by_all
from hpcpkg.base.plugins import load_plugin, plugin_names
from hpcpkg.buildcache.candidates import Pulls
from hpcpkg.concretize.solving import concretize
from hpcpkg.concretize.unify import solve_request
from hpcpkg.externals.real_versions import check_externals
from hpcpkg.fetch import MissingSources, Unavailable
from hpcpkg.fetch.retrieval import Retriever
from hpcpkg.install.alternatives import obtainable_request
from hpcpkg.install.downloads import download_total, downloads_of
from hpcpkg.install.fallback import Needed, concretize_obtainable
from hpcpkg.install.rebuilding import replaceable
from hpcpkg.model.graph import RUNTIME_TYPES, Graph
from hpcpkg.model.node import Node
from hpcpkg.model.receipt import Receipt
from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.model.spec import Spec
from hpcpkg.modules.refresh import write_modules
from hpcpkg.schedule.events import Event, Observer
from hpcpkg.schedule.plan import Plan, Step, make_plan
from hpcpkg.store.home import MANIFEST
from hpcpkg.store.manifest import Manifest
from hpcpkg.workspace import Workspace


class InstallOptions(NamedTuple):
    """How an install goes about its work. None of this changes what is installed under a hash."""

    jobs: int = 0  # 0: config:build_jobs, or what the machine allows
    only: Literal["dependencies"] | None = None
    executor: str = "local"
    keep_going: bool = False  # build what can be built when sources are missing
    fail_fast: bool = False
    keep_stage: bool = False
    explicit: bool = True  # whether gc has to keep the roots
    cache: Literal["auto", "never", "only"] = "auto"  # whether binary caches are used


class InstallFailed(HpcpkgError):
    """Some packages were not installed. All others were."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.failures = [event.error for event in events if event.error]
        skipped = [event.node.name for event in events if event.kind == "skipped"]
        done = sum(event.kind == "installed" and not event.node.external for event in events)
        first, *others = self.failures
        details = [*first.details]
        for other in others:
            details += ["", f"also {other.cause}", *other.details]
        details += [f"not built, since they need it: {', '.join(skipped)}"] * bool(skipped)
        details += [f"installed and kept: {done} package{'s' * (done != 1)}"] * bool(done)
        super().__init__(first.cause, details=details, hint=first.hint, command=first.command)


def install(
    workspace: Workspace,
    specs: Sequence[Spec],
    options: InstallOptions | None = None,
    observer: Observer | None = None,
    **solve_options: Any,
) -> Graph:
    """Solve ``specs`` together, install the answer and return it.

    A version that nobody named, and whose source is absent everywhere, gives way to another.
    """
    options, solve_options = options or InstallOptions(), {"command": "install", **solve_options}
    _check_store_path(workspace)
    pulls, retriever = pulls_for(workspace, options), Retriever(workspace.fetcher)
    solver = solver_for(options, retriever)
    while True:
        graph = solve_request(workspace, specs, solver, pulls=pulls, **solve_options)
        advice.report(workspace, graph, specs)
        try:
            install_graph(workspace, graph, options, observer, pulls, retriever)
        except MissingSources as error:
            if retriever.take_late_absence():
                continue
            error.command = obtainable_request(
                workspace, specs, graph, retriever, pulls, **solve_options
            )
            raise
        return graph


def solver_for(options: InstallOptions, retriever: Retriever) -> Callable[..., Graph]:
    """What an install calls in place of ``concretize``: the same, with the fallback."""
    if options.cache == "only":
        return concretize
    needed: Needed = "dependencies" if options.only else "install"
    return partial(concretize_obtainable, retriever=retriever, needed=needed)


def pulls_for(workspace: Workspace, options: InstallOptions) -> Pulls:
    """The binary caches, as ``options`` allow them. A solve and its install can share them."""
    return Pulls(workspace, enabled=options.cache != "never")


def plan_install(
    workspace: Workspace, graph: Graph, options: InstallOptions, pulls: Pulls | None = None
) -> Plan:
    """What installing ``graph`` would do, as the store and the binary caches stand."""
    wanted, pulls = graph.root_nodes, pulls or pulls_for(workspace, options)
    if options.only == "dependencies":
        wanted = [child for root in wanted for child in graph.children(root)]
    if options.cache == "only":
        pulls.require(graph, wanted)
    return make_plan(graph, wanted, workspace.store, workspace.catalog, pulls.choose)


def install_graph(
    workspace: Workspace,
    graph: Graph,
    options: InstallOptions | None = None,
    observer: Observer | None = None,
    pulls: Pulls | None = None,
    retriever: Retriever | None = None,
) -> None:
    """Install a solved graph. No solver runs."""
    options = options or InstallOptions()
    _check_store_path(workspace)
    with no_writing_by_all(), workspace.store.pin(graph), ExitStack() as rebuilds:
        pulls = pulls or pulls_for(workspace, options)
        plan = plan_install(workspace, graph, options, pulls)
        if orphans := list(_orphans(workspace, plan)):
            for node in orphans:
                workspace.reporter.note(f"rebuilding {node.label}: an upstream store has changed")
                rebuilds.enter_context(replaceable(workspace, node))
            plan = plan_install(workspace, graph, options, pulls)
        check_externals(workspace, plan)
        _check_executor(plan, options)
        fetched, missing = _fetch(plan, retriever or Retriever(workspace.fetcher), options)
        plan = _without(plan, missing)

        explicit = graph.roots if options.explicit and not options.only else ()
        recorder = Recorder(workspace, explicit, observer or Observer())
        recorder.planned(plan)
        if plan.steps and options.executor == "slurm":
            from hpcpkg.slurm.executor import run_on_slurm

            run_on_slurm(workspace, plan, fetched, options, recorder)
        elif plan.steps:
            execute(workspace, plan, fetched, options, recorder)
        # An earlier installer may have been killed between a receipt and its module files.
        for node in plan.present:
            recorder.publish(node)
    if any(event.error for event in recorder.outcomes):
        failure = InstallFailed(recorder.outcomes)
        if missing:
            absent = MissingSources(missing)
            failure.details += ("", f"also {absent.cause}", *absent.details, absent.hint)
        raise failure
    if missing:
        raise MissingSources(missing)


def _orphans(workspace: Workspace, plan: Plan) -> Iterator[Node]:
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
    """Look for every source, and only then download. Only ``keep_going`` lets any be missing."""
    located, missing = retriever.locate_all(plan.artifacts)
    fetched: dict[Artifact, Fetched] = {}
    if options.keep_going or not missing:
        downloads = downloads_of(plan, located)
        if not all(each.in_hand for each in downloads):
            retriever.fetcher.reporter.note(download_total(downloads))
        fetched, missing = retriever.fetch_all(plan.artifacts)
    if missing and not options.keep_going:
        absent = MissingSources(missing)
        if any(not step.node.external for step in _without(plan, missing).steps):
            absent.hint += "; --keep-going builds what does not need them"
        raise absent
    return fetched, missing


def _without(plan: Plan, missing: Sequence[Unavailable]) -> Plan:
    """The part of ``plan`` that needs none of ``missing``."""
    lacking = {each.artifact for each in missing}
    return plan.without({s.node.hash for s in plan.steps if lacking & set(s.ingredients.artifacts)})


def execute(
    workspace: Workspace,
    plan: Plan,
    fetched: Mapping[Artifact, Fetched],
    options: InstallOptions,
    recorder: Recorder,
) -> None:
    """Hand the steps of ``plan``, whose sources are in hand, to the executor."""
    # Imported here, once, so that every forked build finds its code warm.
    from hpcpkg.build.stage import choose_stage_root
    from hpcpkg.build.tree import is_prebuilt
    from hpcpkg.host.jobs import default_jobs
    from hpcpkg.install.jobs import worker_for
    from hpcpkg.schedule.local import Assignment

    settings = workspace.config.settings
    executor = _executor(options.executor)
    sizes = {step.node.hash: _source_bytes(step, fetched) for step in plan.steps}
    # An archive unpacks to a few times its size; that of a prebuilt package does so in the store.
    in_store = (s for s in plan.steps if is_prebuilt(plan.graph, s.node, s.ingredients))
    unstaged = set() if options.keep_stage else {step.node.hash for step in in_store}
    room = 4 * max((size for key, size in sizes.items() if key not in unstaged), default=0)
    stage_root = choose_stage_root(settings.build_stage, room, workspace.reporter)
    worker = worker_for(
        workspace, plan.graph, fetched, stage_root, options.keep_stage, recorder.explicit
    )
    jobs = options.jobs or settings.build_jobs or default_jobs()
    executor(
        Assignment(
            plan, workspace.store, worker, recorder, jobs, stage_root, options.fail_fast, sizes
        )
    )


def _check_executor(plan: Plan, options: InstallOptions) -> None:
    """Refuse what is sure to fail before gigabytes are downloaded for it."""
    if options.executor not in ("local", "slurm"):
        _executor(options.executor)
    elif options.executor == "local" and plan.steps and not options.keep_going:
        from hpcpkg.build.platforms import check_can_compile
        from hpcpkg.build.toolchain import compiler_nodes

        for step in reversed(plan.steps):
            if not (step.binary or step.node.external) and compiler_nodes(plan.graph, step.node):
                check_can_compile(step.node)


def _executor(name: str) -> Callable[..., None]:
    from hpcpkg.schedule.local import run_locally

    found = run_locally if name == "local" else load_plugin("hpcpkg.executors", name)
    if found is None:
        known = ", ".join(["local", "slurm", *plugin_names("hpcpkg.executors")])
        raise UsageError(f"there is no executor named {name}", hint=f"the executors are: {known}")
    return found


def _source_bytes(step: Step, fetched: Mapping[Artifact, Fetched]) -> int:
    paths = (Path(fetched[each].path) for each in step.ingredients.artifacts if each in fetched)
    return sum(path.stat().st_size for path in paths if path.is_file())


class Recorder(Observer):
    """Does what follows each install, keeps the outcomes, and passes everything on."""

    def __init__(self, workspace: Workspace, explicit: Sequence[str], observer: Observer) -> None:
        self.workspace, self.explicit, self.observer = workspace, explicit, observer
        self.outcomes: list[Event] = []
        self.hooks: dict[str, Any] = {}

    def planned(self, plan: Plan) -> None:
        names = plugin_names("hpcpkg.install_hooks") if plan.steps else []
        self.hooks = {name: load_plugin("hpcpkg.install_hooks", name) for name in names}
        self.observer.planned(plan)

    def happened(self, event: Event) -> None:
        if event.kind == "installed" and (receipt := self.publish(event.node)):
            self._run_hooks(receipt)
        self.relay(event)

    def relay(self, event: Event) -> None:
        """Keep and pass on an event, to which another process has done what follows."""
        if event.kind in ("installed", "failed", "skipped"):
            self.outcomes.append(event)
        self.observer.happened(event)

    def tick(self) -> None:
        self.observer.tick()

    def publish(self, node: Node) -> Receipt | None:
        """Write the module files of an installed node, and mark it if it was asked for."""
        store, receipt = self.workspace.store, self.workspace.store.receipt(node)
        try:
            if node.hash in self.explicit:
                store.mark_explicit(node)
            if receipt:
                write_modules(self.workspace, receipt)
        except OSError as error:
            problem = f"{error.filename}: {error.strerror}"
            self.workspace.reporter.warn(f"{node.label} is installed, but cannot write {problem}")
        return receipt

    def _run_hooks(self, receipt: Receipt) -> None:
        for name, hook in self.hooks.items():
            try:
                hook(receipt, self.workspace)
            except Exception as error:
                message = f"the install hook {name} failed on {receipt.node.label}: {error}"
                self.workspace.reporter.warn(message)
