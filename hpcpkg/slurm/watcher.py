"""Follows jobs through their journals and the queue, and reports a local install's events."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Mapping, Sequence

from hpcpkg.install.recorder import Recorder
from hpcpkg.schedule.events import Event
from hpcpkg.schedule.plan import Plan
from hpcpkg.slurm.client import Slurm, SlurmError, Status
from hpcpkg.slurm.journal import BEGAN, ENDED, STOPPED, Record
from hpcpkg.slurm.runs import Job
from hpcpkg.slurm.termination import cancel_jobs, ending_error, ending_text, final_state

_TICK_SECONDS = 0.25
_TICKS_PER_POLL = 4
# The controller serves a whole site, so the pause between queries grows while nothing happens.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 2.0, 30.0


class Watcher:
    """Watches jobs until each step of ``plan`` is installed, failed or skipped.

    ``jobs`` build the steps. Those of them that are ``own`` are cancelled once they are of no use;
    the others are another install's.
    """

    def __init__(
        self,
        plan: Plan,
        jobs: Sequence[Job],
        own: Collection[Job],
        slurm: Slurm,
        recorder: Recorder,
        fail_fast: bool,
    ) -> None:
        self.plan, self.own, self.slurm, self.fail_fast = plan, own, slurm, fail_fast
        self.recorder = recorder  # events are only relayed: the jobs run the hooks themselves
        self.store, self.reporter = recorder.workspace.store, recorder.workspace.reporter
        self.journals = {job: job.journal() for job in jobs}  # of the jobs that are not over
        self.job_of = {node_hash: job for job in jobs for node_hash in job.hashes}
        self.open = {step.node.hash: step for step in plan.steps}  # the steps with no outcome yet
        self.not_installed: set[str] = set()
        self.failures: dict[str, Event] = {}  # held back until it is clear that they are not skips
        self.running: dict[Job, float] = {}  # since when
        self.waits: dict[str, str] = {}  # the last thing that each step was said to wait for
        self.pause, self.next_query, self.is_unreachable = _SHORTEST_PAUSE, 0.0, False

    def run(self) -> None:
        """Return when every step has ended, and the own jobs too."""
        while self._poll():
            for _ in range(_TICKS_PER_POLL):
                self.recorder.tick()
                time.sleep(_TICK_SECONDS)

    def _poll(self) -> bool:
        """Read the queue and the journals once. Return whether anything is still to finish."""
        # Effects are read before their causes, so that an effect is never seen without its cause.
        queue = self._query_queue()
        new_records = {job: journal.read() for job, journal in reversed(self.journals.items())}
        for job, records in reversed(new_records.items()):
            for record in records:
                self._handle_record(job, record)
            if records and records[-1].kind == ENDED:
                self._close(job, "COMPLETED")
        if queue is not None:
            for job in list(self.journals):
                self._handle_status(job, queue.get(job.name))
        self._report_failures()
        return bool(self.open) or any(job in self.own for job in self.journals)

    def _query_queue(self) -> Mapping[str, Status] | None:
        if time.monotonic() < self.next_query:
            return None
        self.next_query = time.monotonic() + self.pause
        self.pause = min(1.25 * self.pause, _LONGEST_PAUSE)
        try:
            unneeded = [job for job in self.journals if job in self.own and self._is_unneeded(job)]
            if unneeded:
                cancel_jobs(self.slurm, unneeded)
            queue = self.slurm.queue(os.getuid())
        except SlurmError as error:
            if not self.is_unreachable:
                self.reporter.warn(f"{'; '.join([error.cause, *error.details])}; retrying")
            self.is_unreachable = True
            return None
        self.is_unreachable = False
        return queue

    def _is_unneeded(self, job: Job) -> bool:
        if self.fail_fast and self.not_installed:
            return True
        return job not in self.running and self.not_installed.issuperset(job.hashes)

    def _query_soon(self) -> None:
        self.pause = _SHORTEST_PAUSE
        self.next_query = min(self.next_query, time.monotonic() + self.pause)

    def _handle_record(self, job: Job, record: Record) -> None:
        if record.kind == BEGAN:
            self._note_requeue(job)
            self.running[job] = record.at
            self._report_waiting(job, f"job {job.text('id')} runs on {record.text}")
        elif record.kind in (STOPPED, ENDED):
            self._query_soon()
        elif not record.hash:
            self.reporter.warn(f"Slurm job {job.text('id')}: {record.text}")
        elif record.hash in self.open and self.job_of[record.hash] == job:
            event = record.event(self.open[record.hash].node)
            if event.kind == "failed":
                self.failures[record.hash] = event
            elif event.kind == "installed":
                self._end(event)
            elif event.kind != "skipped":  # those follow from the failures
                self.recorder.relay(event)

    def _handle_status(self, job: Job, status: Status | None) -> None:
        if state := final_state(job, status, self.store):
            self._close(job, state)
        elif status and status.state == "PENDING":
            # It may also just have begun since the queue was read.
            if job in self.running and job.journal().read()[-1].kind == STOPPED:
                self._note_requeue(job)
            if job not in self.running:
                reason = "" if status.reason in ("None", "Dependency") else f" ({status.reason})"
                self._report_waiting(job, f"queued as job {status.id}{reason}")

    def _note_requeue(self, job: Job) -> None:
        if self.running.pop(job, None) is not None:
            for node in (self.open[each].node for each in self._steps_of(job)):
                text = f"Slurm job {job.text('id')} was requeued, and will run again"
                self.recorder.relay(Event("warning", node, text))

    def _report_waiting(self, job: Job, text: str) -> None:
        for each in self._steps_of(job):
            if self.waits.get(each) != text:
                self.waits[each] = text
                self.recorder.relay(Event("waiting", self.open[each].node, text))

    def _steps_of(self, job: Job) -> list[str]:
        hashes = (each for each in job.hashes if each in self.open and each not in self.failures)
        return [each for each in hashes if self.job_of[each] == job]

    def _close(self, job: Job, state: str) -> None:
        """Stop watching an ended job, and count the steps that it did not report as failed."""
        del self.journals[job]
        began = self.running.get(job)
        seconds = max(0.0, job.last_sign_of_life() - began) if began else 0.0
        if state == "CANCELLED" and not self.not_installed and not self.failures:
            self._report_waiting(job, ending_text(job, state))
        for each in self._steps_of(job):
            node = self.open[each].node
            error = ending_error(job, state, node, self.store)
            self.failures[each] = Event("failed", node, seconds=seconds, error=error)

    def _report_failures(self) -> None:
        for key, step in list(self.open.items()):
            if key not in self.failures or key not in self.open or step.after & self.open.keys():
                continue
            if self.store.receipt(step.node):  # from another installer, or a later one
                self._end(Event("installed", step.node, str(self.store.prefix_for(step.node))))
                continue
            self._end(self.failures[key])
            for dependent in self.plan.steps if self.fail_fast else self.plan.dependents_of([key]):
                if dependent.node.hash in self.open and not self.store.receipt(dependent.node):
                    self._end(Event("skipped", dependent.node, f"{step.node.name} failed"))
            self._query_soon()

    def _end(self, event: Event) -> None:
        del self.open[event.node.hash]
        if event.kind == "installed":
            self.recorder.publish(event.node)
        else:
            self.not_installed.add(event.node.hash)
        self.recorder.relay(event)
