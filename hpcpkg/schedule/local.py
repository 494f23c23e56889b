"""Runs a plan on this machine, its steps side by side under one jobserver."""

from __future__ import annotations

import selectors
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.build.job import Seat, log_path
from hpcpkg.schedule.child import Child, Send
from hpcpkg.schedule.events import Event, Observer
from hpcpkg.schedule.jobserver import Jobserver
from hpcpkg.schedule.plan import Plan, Step
from hpcpkg.schedule.warden import Warden
from hpcpkg.store import Store

if TYPE_CHECKING:
    from hpcpkg.store.locks import Lock

Worker = Callable[[Step, Seat], None]
_TICK_SECONDS = 0.2


class Assignment(NamedTuple):
    """What an executor is handed."""

    plan: Plan
    store: Store
    worker: Worker  # installs one step; to be called in a child, with the step's lock held
    observer: Observer
    jobs: int
    scratch: Path  # a folder on this machine
    fail_fast: bool = False
    sizes: Mapping[str, int] = {}  # bytes of source by hash, as a guess at how long a step takes


class _Running(NamedTuple):
    step: Step
    child: Child
    lock: Lock


def run_locally(assignment: Assignment) -> None:
    """Run every step that can be run. Each ends in "installed", "failed" or "skipped"."""
    with tempfile.TemporaryDirectory(prefix=".jobserver-", dir=assignment.scratch) as folder:
        jobserver = Jobserver(Path(folder, "tokens"), assignment.jobs)
        scheduler = _Scheduler(assignment, jobserver)
        try:
            scheduler.run()
        finally:
            scheduler.stop()
            jobserver.close()


class _Scheduler:
    def __init__(self, assignment: Assignment, jobserver: Jobserver) -> None:
        self.assignment, self.jobserver = assignment, jobserver
        self.store, self.emit = assignment.store, assignment.observer.happened
        self.pending = _longest_chain_first(assignment.plan, assignment.sizes)
        self.running: list[_Running] = []
        self.installed: set[str] = set()
        self.announced: set[str] = set()  # the steps said to be waiting for another installer
        self.spare = 0  # the tokens of finished steps, on which the next steps have first call

    def run(self) -> None:
        while True:
            starved = self._start_ready()
            self._share_spare_tokens()
            if not self.pending and not self.running:
                return
            with selectors.PollSelector() as selector:
                for running in self.running:
                    selector.register(running.child, selectors.EVENT_READ, running)
                if starved:
                    selector.register(self.jobserver, selectors.EVENT_READ)
                ready = selector.select(_TICK_SECONDS)
            for key, _ in ready:
                if key.data in self.running:
                    self._listen(key.data)
            self.assignment.observer.tick()

    def stop(self) -> None:
        for running in self.running:
            running.child.let_go()
        while self.running:
            running = self.running.pop()
            running.child.reap()
            running.lock.release()

    def _start_ready(self) -> bool:
        """Start what can start, and return whether a step lacks nothing but a token."""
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

    def _share_spare_tokens(self) -> None:
        # Not sooner: a running make would take them, and serial phases would be left to the end.
        for _ in range(self.spare):
            self.jobserver.give()
        self.spare = 0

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
        warden = Warden(lock.fileno())
        child = Child(lambda send: self._work(step, lock, warden, send), warden)
        self.running.append(_Running(step, child, lock))
        self.emit(Event("started", node))
        return True

    def _work(self, step: Step, lock: Lock, warden: Warden, send: Send) -> None:
        """In the child."""
        for other in self.running:
            other.child.let_go()
            other.lock.forget()
        seat = Seat(
            jobs=self.assignment.jobs,
            jobserver=self.jobserver.path,
            held_fds=(lock.fileno(),),
            mark=warden.mark,
            phase=lambda name: send("phase", name),
            warn=lambda message: send("warning", message),
        )
        self.assignment.worker(step, seat)

    def _listen(self, running: _Running) -> None:
        step, child, lock = running
        seconds = time.monotonic() - child.started
        kind, payload = child.receive() or ("died", "")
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
            error = payload if isinstance(payload, HpcpkgError) else self._death_of(step, status)
            self._fail(step, seconds, error)

    def _succeed(self, step: Step, seconds: float) -> None:
        self.installed.add(step.node.hash)
        self.emit(Event("installed", step.node, str(self.store.prefix_for(step.node)), seconds))

    def _fail(self, step: Step, seconds: float, error: HpcpkgError) -> None:
        self.emit(Event("failed", step.node, seconds=seconds, error=error))
        doomed = self.assignment.plan.behind([step.node.hash])
        if self.assignment.fail_fast:
            doomed = [*self.pending, *(running.step for running in self.running)]
            self.pending += [running.step for running in self.running]
            self.stop()
        for each in doomed:
            if each in self.pending:
                self.pending.remove(each)
                self.emit(Event("skipped", each.node, f"{step.node.name} failed"))

    def _death_of(self, step: Step, status: int) -> HpcpkgError:
        how = f"was killed by signal {-status}" if status < 0 else "ended without a result"
        return HpcpkgError(
            f"{step.node.label}: the build {how}",
            details=[f"log:   {log_path(self.store.home(step.node))}"],
            hint="the same command goes on from where it stopped",
        )


def _longest_chain_first(plan: Plan, sizes: Mapping[str, int]) -> list[Step]:
    """The steps, those with the most waiting behind them first; still each behind its needs.

    Among equals the large go first, so that small ones fill the gaps at the end.
    """
    height = dict.fromkeys((step.node.hash for step in plan.steps), 0)
    for step in reversed(plan.steps):
        for earlier in step.after:
            height[earlier] = max(height[earlier], height[step.node.hash] + 1)
    return sorted(plan.steps, key=lambda s: (-height[s.node.hash], -sizes.get(s.node.hash, 0)))
