"""Runs the steps of a plan in parallel on this machine, under one jobserver."""

from __future__ import annotations

import os
import selectors
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.locks.inheritable import Lock
from hpcpkg.build.job import BuildSlot
from hpcpkg.schedule.child import Child, Send
from hpcpkg.schedule.events import Event, Observer
from hpcpkg.schedule.plan import Plan, Step
from hpcpkg.store import Store
from hpcpkg.store.home import LOG

Worker = Callable[[Step, BuildSlot], None]
_TICK_SECONDS = 0.2


class Assignment(NamedTuple):
    """The input of an executor: a plan, and the means to run it."""

    plan: Plan
    store: Store
    worker: Worker  # installs one step; to be called in a child, with the step's lock held
    observer: Observer
    jobs: int
    scratch: Path  # a folder on this machine
    fail_fast: bool = False
    sizes: Mapping[str, int] = {}  # bytes of source by hash, as a guess at how long a step takes


class _Jobserver:
    """The job tokens of all builds, in a FIFO that GNU Make and Ninja understand.

    A build starts with one token, and takes more if they are free.
    """

    def __init__(self, path: Path, size: int) -> None:
        self.path, self.size = path, size
        os.mkfifo(path, 0o600)
        self._fd = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self.refill(running=0)

    def fileno(self) -> int:
        """Readable when a token is free."""
        return self._fd

    def take(self) -> bool:
        """Take a token, if one is free."""
        with suppress(BlockingIOError):
            return bool(os.read(self._fd, 1))
        return False

    def give(self, count: int) -> None:
        """Put tokens back."""
        os.write(self._fd, b"+" * count)

    def refill(self, running: int) -> None:
        """Replace the tokens that were lost with a killed build.

        How many the ``running`` builds hold is unknown, so this assumes one each. The pool is exact
        again when none is running.
        """
        while self.take():
            pass
        self.give(max(0, self.size - running))

    def close(self) -> None:
        """Close the FIFO."""
        os.close(self._fd)


class _Running(NamedTuple):
    step: Step
    child: Child
    lock: Lock


def run_locally(assignment: Assignment) -> None:
    """Run every step that can be run. Each ends in "installed", "failed" or "skipped"."""
    with tempfile.TemporaryDirectory(prefix=".jobserver-", dir=assignment.scratch) as folder:
        jobserver = _Jobserver(Path(folder, "tokens"), assignment.jobs)
        scheduler = _Scheduler(assignment, jobserver)
        try:
            scheduler.run()
        finally:
            scheduler.stop()
            jobserver.close()


class _Scheduler:
    def __init__(self, assignment: Assignment, jobserver: _Jobserver) -> None:
        self.assignment, self.jobserver = assignment, jobserver
        self.store, self.emit = assignment.store, assignment.observer.happened
        self.pending = _longest_chain_first(assignment.plan, assignment.sizes)
        self.running: list[_Running] = []
        self.installed: set[str] = set()
        self.announced: set[str] = set()  # the steps reported as waiting for another installer
        self.spare = 0  # tokens of finished steps, reserved for the steps that start next

    def run(self) -> None:
        while True:
            needs_token = self._start_ready()
            # Not sooner: a running make would take them, and delay new steps' serial phases.
            self.jobserver.give(self.spare)
            self.spare = 0
            if not self.pending and not self.running:
                return
            with selectors.PollSelector() as selector:
                for running in self.running:
                    selector.register(running.child, selectors.EVENT_READ, running)
                if needs_token:
                    selector.register(self.jobserver, selectors.EVENT_READ)
                ready = selector.select(_TICK_SECONDS)
            for key, _ in ready:
                if key.data in self.running:
                    self._handle_message(key.data)
            self.assignment.observer.tick()

    def stop(self) -> None:
        for running in self.running:
            running.child.close_pipes()
        while self.running:
            running = self.running.pop()
            running.child.reap()
            running.lock.release()

    def _start_ready(self) -> bool:
        """Start the steps that are ready, and return whether one is waiting only for a token."""
        ready = sum(step.after <= self.installed for step in self.pending)
        while self.spare < ready and self.jobserver.take():
            self.spare += 1
        for step in list(self.pending):
            if step.after <= self.installed:
                if not self.spare:
                    return True
                if self._start(step):
                    self.spare -= 1
        return False

    def _start(self, step: Step) -> bool:
        node, lock = step.node, self.store.lock(step.node)
        if not lock.try_acquire():
            if node.hash not in self.announced:
                self.announced.add(node.hash)
                self.emit(Event("waiting", node, f"being installed by {lock.holder()}"))
            return False
        self.pending.remove(step)
        if self.store.receipt(node):
            lock.release()
            self._succeed(step, 0.0)
            return False
        child = Child(partial(self._work_in_child, step, lock), lock.fileno())
        self.running.append(_Running(step, child, lock))
        self.emit(Event("started", node))
        return True

    def _work_in_child(self, step: Step, lock: Lock, send: Send, marker: Mapping[str, str]) -> None:
        for other in self.running:
            other.child.close_pipes()
            other.lock.forget()
        slot = BuildSlot(
            jobs=self.assignment.jobs,
            jobserver=self.jobserver.path,
            lock_fds=(lock.fileno(),),
            marker_env=marker,
            report_phase=lambda name: send("phase", name),
            warn=lambda message: send("warning", message),
        )
        self.assignment.worker(step, slot)

    def _handle_message(self, running: _Running) -> None:
        step, child, lock = running
        seconds = time.monotonic() - child.started
        kind, payload = child.receive()
        if kind in ("phase", "warning"):
            self.emit(Event("phase" if kind == "phase" else "warning", step.node, payload, seconds))
            return
        self.running.remove(running)
        status = child.reap()
        lock.release()
        if self.running and kind == "done" and not payload:
            self.spare += 1
        else:
            self.spare = 0
            self.jobserver.refill(len(self.running))
        if self.store.receipt(step.node):
            self._succeed(step, seconds)
        else:
            error = payload if isinstance(payload, HpcpkgError) else self._crash_error(step, status)
            self._fail(step, seconds, error)

    def _succeed(self, step: Step, seconds: float) -> None:
        self.installed.add(step.node.hash)
        self.emit(Event("installed", step.node, str(self.store.prefix_for(step.node)), seconds))

    def _fail(self, step: Step, seconds: float, error: HpcpkgError) -> None:
        self.emit(Event("failed", step.node, seconds=seconds, error=error))
        skipped = self.assignment.plan.dependents_of([step.node.hash])
        if self.assignment.fail_fast:
            self.pending += [running.step for running in self.running]
            skipped = list(self.pending)
            self.stop()
        for each in skipped:
            if each in self.pending:
                self.pending.remove(each)
                self.emit(Event("skipped", each.node, f"{step.node.name} failed"))

    def _crash_error(self, step: Step, status: int) -> HpcpkgError:
        how = f"was killed by signal {-status}" if status < 0 else "ended without a result"
        return HpcpkgError(
            f"{step.node.label}: the build {how}",
            details=[f"log:   {self.store.home(step.node) / LOG}"],
            hint="run the same command again to resume the build",
        )


def _longest_chain_first(plan: Plan, sizes: Mapping[str, int]) -> list[Step]:
    """The steps in dependency order, those with the longest chain of dependents first.

    Among equals the large ones go first, so that small ones fill the gaps at the end.
    """
    height = dict.fromkeys((step.node.hash for step in plan.steps), 0)
    for step in reversed(plan.steps):
        for earlier in step.after:
            height[earlier] = max(height[earlier], height[step.node.hash] + 1)
    return sorted(plan.steps, key=lambda s: (-height[s.node.hash], -sizes.get(s.node.hash, 0)))
