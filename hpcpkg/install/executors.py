"""Finds an executor by its name, and hands it the steps of a plan."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import UsageError
from hpcpkg.base.plugins import load_plugin, plugin_names
from hpcpkg.install.options import InstallOptions
from hpcpkg.install.recorder import Recorder
from hpcpkg.model.source import Artifact, Fetched
from hpcpkg.schedule.plan import Plan, Step
from hpcpkg.workspace import Workspace

# Executors that run the steps in other processes. Each module has a function like `execute`, named
# `run_plan`. They use this package, and are imported by name so that it does not depend on them.
_REMOTE_EXECUTORS = {"slurm": "hpcpkg.slurm.executor"}


class Execution(NamedTuple):
    """A plan that is ready to run: its sources are fetched."""

    workspace: Workspace
    plan: Plan
    fetched: Mapping[Artifact, Fetched]
    options: InstallOptions
    recorder: Recorder


def run_plan(execution: Execution) -> None:
    """Run the steps of a plan with the executor that the options name."""
    module = _REMOTE_EXECUTORS.get(execution.options.executor)
    run = import_module(module).run_plan if module else execute
    run(execution)


def execute(execution: Execution) -> None:
    """Run the steps of a plan from this process, with the local executor or a plugin's."""
    # Imported here, once, so that no forked build has to import them again.
    from hpcpkg.build.source_tree import is_prebuilt
    from hpcpkg.build.stage import choose_stage_root
    from hpcpkg.host.jobs import default_jobs
    from hpcpkg.install.jobs import worker_for
    from hpcpkg.schedule.local import Assignment

    workspace, plan, fetched, options, recorder = execution
    settings = workspace.config.settings
    executor = _find_executor(options.executor)
    sizes = {step.node.hash: _source_bytes(step, fetched) for step in plan.steps}
    # An archive unpacks to a few times its size; a prebuilt package's unpacks in the store.
    in_store = (s for s in plan.steps if is_prebuilt(plan.graph, s.node, s.sources))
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


def check_executor(plan: Plan, options: InstallOptions) -> None:
    """Raise if the executor is unknown or cannot build the plan, before anything is downloaded."""
    if options.executor not in ("local", *_REMOTE_EXECUTORS):
        _find_executor(options.executor)
    elif options.executor == "local" and plan.steps and not options.keep_going:
        from hpcpkg.build.toolchain import check_can_compile, compiler_nodes

        for step in reversed(plan.steps):
            if step.is_build and compiler_nodes(plan.graph, step.node):
                check_can_compile(step.node)


def _find_executor(name: str) -> Callable[..., None]:
    from hpcpkg.schedule.local import run_locally

    found = run_locally if name == "local" else load_plugin("hpcpkg.executors", name)
    if found is None:
        known = ", ".join(["local", *_REMOTE_EXECUTORS, *plugin_names("hpcpkg.executors")])
        raise UsageError(f"there is no executor named {name}", hint=f"the executors are: {known}")
    return found


def _source_bytes(step: Step, fetched: Mapping[Artifact, Fetched]) -> int:
    paths = (Path(fetched[each].path) for each in step.sources.artifacts if each in fetched)
    return sum(path.stat().st_size for path in paths if path.is_file())
