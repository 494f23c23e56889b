"""Installs through Slurm: submits a plan's builds as jobs, and follows them."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from hpcpkg.config.machines import LOCAL, SlurmSettings, machine_named
from hpcpkg.fetch.layout import stored_path
from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.ops.install import InstallOptions, Recorder, execute
from hpcpkg.ops.slurm_runs import Relay, live_jobs, submission_lock
from hpcpkg.ops.workspace import Workspace
from hpcpkg.schedule.events import Event
from hpcpkg.schedule.plan import Plan, Step
from hpcpkg.schedule.slurm.batching import is_tiny, make_batches
from hpcpkg.schedule.slurm.client import Slurm
from hpcpkg.schedule.slurm.runs import Job, Run
from hpcpkg.schedule.slurm.submission import submit_run
from hpcpkg.schedule.slurm.watcher import Watcher
from hpcpkg.schedule.slurm.work import Work, source_key


def run_on_slurm(
    workspace: Workspace,
    plan: Plan,
    fetched: Mapping[Artifact, Fetched],
    options: InstallOptions,
    recorder: Recorder,
) -> None:
    """Run every step that can be run: builds as jobs, and the others here.

    An external takes no time and a pull takes the network. Those come first, unless a pull needs
    something built, and then the two kinds take turns.
    """
    while plan.steps:
        builds = {step.node.hash for step in plan.steps if not (step.node.external or step.binary)}
        if (here := plan.without(builds)).steps:
            execute(workspace, here, fetched, options._replace(executor="local"), recorder)
        else:
            there = plan.without({step.node.hash for step in plan.steps} - builds)
            _build(workspace, there, fetched, options, recorder)
        plan = _what_is_left(plan, recorder, options.fail_fast)


def _what_is_left(plan: Plan, recorder: Recorder, fail_fast: bool) -> Plan:
    ended = {event.node.hash for event in recorder.outcomes}
    for failure in [event.node for event in recorder.outcomes if event.error]:
        for step in plan.steps if fail_fast else plan.behind([failure.hash]):
            if step.node.hash not in ended:
                ended.add(step.node.hash)
                recorder.happened(Event("skipped", step.node, f"{failure.name} failed"))
    left = (step for step in plan.steps if step.node.hash not in ended)
    return plan._replace(steps=tuple(step._replace(after=step.after - ended) for step in left))


def _build(
    workspace: Workspace,
    plan: Plan,
    fetched: Mapping[Artifact, Fetched],
    options: InstallOptions,
    recorder: Recorder,
) -> None:
    """Follow the jobs that are building steps already, and submit others for the rest."""
    store, reporter = workspace.store, workspace.reporter
    slurm = Slurm(workspace.config.context.environ)  # with all that the configuration may name
    artifacts = (a for step in plan.steps for a in step.ingredients.artifacts if a in fetched)
    sources = {source_key(each): _shared(workspace, fetched[each]) for each in artifacts}
    with submission_lock(store):
        queued = live_jobs(store, slurm)
        taken = _taken_steps(plan, queued)
        borrowed = {job: queued[job] for job in queued if job in taken.values()}
        runs = [Run.read(folder) for folder in dict.fromkeys(job.folder for job in borrowed)]
        for run in runs:
            reporter.note(f"attaching to the Slurm run {run.id} of {run.title}")
        # The jobs of another install do not know what this one was asked for.
        for each in set(recorder.explicit).intersection(taken):
            store.mark_explicit(plan.graph.nodes[each])
        new: tuple[Job, ...] = ()
        if steps := [step for step in plan.steps if step.node.hash not in taken]:
            names, layers = [job.name for job in borrowed], workspace.config.layers
            flags = (options.fail_fast, options.keep_stage)
            work = Work(plan, sources, layers, recorder.explicit, names, *flags)
            tiny = {step.node.hash for step in steps if is_tiny(step, fetched)}
            runs.append(_submit(workspace, slurm, work, steps, tiny, borrowed, options.jobs))
            new = runs[-1].jobs
    reporter.note(f"Ctrl-C cancels; after a log-out, `hpcpkg slurm attach {runs[-1].id}` goes on")
    own = {job for run in runs if run.roots == plan.graph.roots for job in run.jobs}
    jobs = [*borrowed, *new]
    Watcher(plan, jobs, own, slurm, store, Relay(recorder), reporter, options.fail_fast).run()


def _submit(
    workspace: Workspace,
    slurm: Slurm,
    work: Work,
    steps: Sequence[Step],
    tiny: Collection[str],
    queued: Mapping[Job, str],
    cpus: int,
) -> Run:
    name, machines = workspace.config.settings.machine, workspace.config.machines
    settings = SlurmSettings() if name == LOCAL else machine_named(name, machines).slurm
    batches = [[step.node for step in batch] for batch in make_batches(steps, tiny, settings.batch)]
    run = Run.draft(workspace.store, slurm.cluster, work.plan.graph, batches)
    command = [sys.executable, "-m", "hpcpkg", "slurm", "job", str(workspace.root)]
    submit_run(slurm, run, work, settings._replace(cpus=cpus or settings.cpus), command, queued)
    count = len(run.jobs)
    workspace.reporter.note(f"submitted {count} job{'s' * (count != 1)} as the Slurm run {run.id}")
    return run


def _taken_steps(plan: Plan, jobs: Iterable[Job]) -> dict[str, Job]:
    """The steps that one of ``jobs`` is going to build: neither they nor their needs failed."""
    builders = {}
    for job in jobs:
        lost = {each.hash for each in job.journal().read() if each.kind in ("failed", "skipped")}
        builders.update({each: job for each in job.hashes if each not in lost})
    unbuilt = {step.node.hash for step in plan.steps}.difference(builders)
    return {step.node.hash: builders[step.node.hash] for step in plan.without(unbuilt).steps}


def _shared(workspace: Workspace, fetched: Fetched) -> Fetched:
    """A mirror's file is used where it lies, which may be a disk of this node alone."""
    path, downloads = Path(fetched.path), workspace.fetcher.downloads
    if downloads in path.parents or not path.is_file():
        return fetched
    if path.stat().st_dev == workspace.store.root.stat().st_dev:
        return fetched
    kept = downloads / stored_path(fetched.source)
    draft = kept.with_name(f".{os.urandom(6).hex()}.tmp")
    kept.parent.mkdir(parents=True, exist_ok=True)
    try:
        shutil.copyfile(path, draft)
        draft.replace(kept)
    finally:
        draft.unlink(missing_ok=True)
    return fetched._replace(path=str(kept))
