"""The Slurm executor: submits a plan's builds as jobs, and follows them."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hpcpkg.base.units import counted
from hpcpkg.config.machines import LOCAL, SlurmSettings, machine_named
from hpcpkg.config.repos import fixed_repos_layer
from hpcpkg.fetch.download_cache import adding_to_cache, copy_privately
from hpcpkg.fetch.layout import stored_path
from hpcpkg.install.executors import Execution, execute
from hpcpkg.install.recorder import Recorder
from hpcpkg.model.source import Fetched
from hpcpkg.schedule.events import Event
from hpcpkg.schedule.plan import Plan, Step
from hpcpkg.slurm.batching import is_tiny, make_batches
from hpcpkg.slurm.client import Slurm
from hpcpkg.slurm.manage import live_jobs, submission_lock
from hpcpkg.slurm.runs import Job, Run
from hpcpkg.slurm.submission import submit_run
from hpcpkg.slurm.termination import cancelled_by_interrupt
from hpcpkg.slurm.watcher import Watcher
from hpcpkg.slurm.work import Work, source_key
from hpcpkg.workspace import Workspace


def run_plan(execution: Execution) -> None:
    """Run every step that can be run: builds as jobs, and the others here.

    Externals take no time, and pulls need the network. They come first, unless a pull depends on
    a build; then local steps and jobs alternate.
    """
    plan, options = execution.plan, execution.options
    while plan.steps:
        builds = {step.node.hash for step in plan.steps if step.is_build}
        if (here := plan.without(builds)).steps:
            execute(execution._replace(plan=here, options=options._replace(executor="local")))
        else:
            there = plan.without({step.node.hash for step in plan.steps} - builds)
            _SlurmBuilds(execution._replace(plan=there)).run()
        plan = _remaining_plan(plan, execution.recorder, options.fail_fast)


def _remaining_plan(plan: Plan, recorder: Recorder, fail_fast: bool) -> Plan:
    ended = {event.node.hash for event in recorder.outcomes}
    for failure in [event.node for event in recorder.outcomes if event.error]:
        for step in plan.steps if fail_fast else plan.dependents_of([failure.hash]):
            if step.node.hash not in ended:
                ended.add(step.node.hash)
                recorder.happened(Event("skipped", step.node, f"{failure.name} failed"))
    left = (step for step in plan.steps if step.node.hash not in ended)
    return plan._replace(steps=tuple(step._replace(after=step.after - ended) for step in left))


class _SlurmBuilds:
    """The builds of one install: attaches to jobs that already have them, submits the rest."""

    def __init__(self, execution: Execution) -> None:
        self.workspace, self.plan, self.fetched, self.options, self.recorder = execution
        self.store, self.reporter = self.workspace.store, self.workspace.reporter
        # This environ has every variable that the settings may refer to.
        self.slurm = Slurm(self.workspace.config.context.environ)
        self.own: set[Job] = set()  # of this install, also if an earlier process submitted them

    def run(self) -> None:
        artifacts = (a for step in self.plan.steps for a in step.sources.artifacts if a.sources)
        sources = {
            source_key(a): _visible_to_nodes(self.workspace, self.fetched[a]) for a in artifacts
        }
        with cancelled_by_interrupt(self.slurm, self.own, self.reporter):
            with submission_lock(self.store):
                borrowed, steps = self._existing_jobs()
                jobs = [*borrowed, *(self._submit(steps, sources, borrowed) if steps else ())]
            again = f"hpcpkg slurm attach {jobs[-1].folder.name}"
            self.reporter.note(f"Ctrl-C cancels; you may log out, and come back with `{again}`")
            fail_fast = self.options.fail_fast
            Watcher(self.plan, jobs, self.own, self.slurm, self.recorder, fail_fast).run()

    def _existing_jobs(self) -> tuple[dict[Job, str], list[Step]]:
        """The queued jobs that build part of the plan, with their ids, and the other steps."""
        queued = live_jobs(self.store, self.slurm)
        taken = _steps_in_jobs(self.plan, queued)
        borrowed = {job: queued[job] for job in queued if job in taken.values()}
        for run in map(Run.read, dict.fromkeys(job.folder for job in borrowed)):
            self.own.update(run.jobs if run.roots == self.plan.graph.roots else ())
            self.reporter.note(f"attaching to the Slurm run {run.id} of {run.title}")
        # The jobs of another install do not know what this one was asked for.
        for each in taken.keys() & self.recorder.explicit:
            self.store.mark_explicit(self.plan.graph.nodes[each])
        return borrowed, [step for step in self.plan.steps if step.node.hash not in taken]

    def _submit(
        self, steps: Sequence[Step], sources: Mapping[str, Fetched], borrowed: Mapping[Job, str]
    ) -> Sequence[Job]:
        config, options = self.workspace.config, self.options
        name = config.settings.machine
        settings = SlurmSettings() if name == LOCAL else machine_named(name, config.machines).slurm
        settings = settings._replace(cpus=options.jobs or settings.cpus)
        tiny = {step.node.hash for step in steps if is_tiny(step, self.fetched)}
        batches = [[s.node for s in batch] for batch in make_batches(steps, tiny, settings.batch)]

        run = Run.draft(self.store, self.slurm.cluster, self.plan.graph, batches)
        work = Work(
            self.plan,
            sources,
            [*config.layers, fixed_repos_layer(config.repos)],
            explicit=self.recorder.explicit,
            borrowed=[job.name for job in borrowed],
            fail_fast=options.fail_fast,
            variables=config.context.variables_for_other_nodes(),
            keep_stage=options.keep_stage,
        )
        # Jobs inherit the PYTHONPATH and PYTHONHOME that this process may have been told to ignore.
        python = [sys.executable, "-I"] if sys.flags.isolated else [sys.executable]
        command = [*python, "-m", "hpcpkg", "slurm", "job", str(self.workspace.root)]
        self.own.update(run.jobs)
        submit_run(self.slurm, run, work, settings, command, borrowed)
        self.reporter.note(f"submitted {counted(len(run.jobs), 'job')} as the Slurm run {run.id}")
        return run.jobs


def _steps_in_jobs(plan: Plan, jobs: Iterable[Job]) -> dict[str, Job]:
    """The steps that one of ``jobs`` is going to build: neither they nor their needs failed."""
    builders = {}
    for job in jobs:
        lost = {each.hash for each in job.journal().read() if each.kind in ("failed", "skipped")}
        builders.update({each: job for each in job.hashes if each not in lost})
    unbuilt = {step.node.hash for step in plan.steps}.difference(builders)
    return {step.node.hash: builders[step.node.hash] for step in plan.without(unbuilt).steps}


def _visible_to_nodes(workspace: Workspace, fetched: Fetched) -> Fetched:
    """Copy a mirror's file to the download cache, if it may be on a disk of this node alone."""
    path, downloads = Path(fetched.path), workspace.sources.downloads
    if not path.is_file() or {downloads, workspace.sources.by_hand} & set(path.parents):
        return fetched
    if path.stat().st_dev == workspace.store.root.stat().st_dev:
        return fetched
    with adding_to_cache(downloads, fetched.source, str(path)) as draft:
        copy_privately(path, draft)
    return fetched._replace(path=str(downloads / stored_path(fetched.source)))
