"""Follows an install: records each package's result, and which ones have been tested."""

from __future__ import annotations

import os
from contextlib import suppress

from hpcpkg.build.job import SMOKE_TEST
from hpcpkg.model.node import Node
from hpcpkg.ops.reports.junit import Status
from hpcpkg.ops.reports.report import Report, tail_of
from hpcpkg.schedule.events import Event, Observer
from hpcpkg.schedule.plan import Plan
from hpcpkg.store.home import LOG

_SUITE = "install"
_BUILD_BEGINS = "==> building "


class InstallWatcher(Observer):
    """Puts the events of a command's installs in ``report``, and passes them to ``display``."""

    def __init__(self, report: Report) -> None:
        self.report, self.display = report, Observer()
        self._to_test: dict[str, Node] = {}
        self._tested: set[str] = set()
        self._seen: set[str] = set()
        self._running: dict[str, Event] = {}
        self._plan: Plan | None = None

    @property
    def untested(self) -> list[Node]:
        """The nodes to test that this command has not built with their tests."""
        return [node for key, node in self._to_test.items() if key not in self._tested]

    def planned(self, plan: Plan) -> None:
        self._plan = plan
        self._to_test.update((node.hash, node) for node in plan.tested)
        for node in plan.present:
            if not node.external and node.hash not in self._seen:
                self.report.record(_SUITE, node, "skipped", "it was already installed")
        for step in (step for step in plan.steps if not step.node.external):
            self._seen.add(step.node.hash)
            self.report.record(_SUITE, step.node, "skipped", "the install ended before its turn")
        self.display.planned(plan)

    def happened(self, event: Event) -> None:
        node = event.node
        if event.kind in ("started", "phase") and not node.external:
            self._running[node.hash] = event
            self._record(event, "error", _unfinished(event))
            if event.text == SMOKE_TEST:
                self._tested.add(node.hash)
        elif event.kind in ("installed", "failed", "skipped"):
            was_running = self._running.pop(node.hash, None)
            if event.error:
                output = self._log_of(node, is_over=True) if was_running else ""
                self.report.record(
                    _SUITE, node, "failure", event.error, seconds=event.seconds, output=output
                )
            elif not node.external:
                self._record(
                    event, "passed" if event.kind == "installed" else "skipped", event.text
                )
        self.display.happened(event)

    def tick(self) -> None:
        self.report.save_if_due()
        self.display.tick()

    def stopped(self) -> None:
        """Add the end of its log to each build that the install has left unfinished."""
        while self._running:
            _, event = self._running.popitem()
            self._record(
                event, "error", _unfinished(event), self._log_of(event.node, is_over=False)
            )

    def _record(self, event: Event, status: Status, reason: str, output: str = "") -> None:
        self.report.record(_SUITE, event.node, status, reason, seconds=event.seconds, output=output)

    def _log_of(self, node: Node, is_over: bool) -> str:
        if not (self.report.path and self._plan):
            return ""
        self.report.note_secrets_of(self._plan.graph)
        with suppress(OSError), open(self.report.workspace.store.home(node) / LOG, "rb") as log:
            # A private log has credentials, and not all are known here until its build masks them.
            if is_over or os.fstat(log.fileno()).st_mode & 0o077:
                _, begins, last = tail_of(log).rpartition(_BUILD_BEGINS)
                return begins + last
        return ""


def _unfinished(event: Event) -> str:
    phase = f", in the {event.text} phase" if event.text else ""
    return f"{event.node.label} was stopped{phase}"
