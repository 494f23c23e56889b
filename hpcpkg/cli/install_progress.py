"""Shows an install as it goes: plain lines, and on a terminal a live table of running builds."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from hpcpkg.base.transfers import Transfer
from hpcpkg.base.units import counted, format_duration
from hpcpkg.cli.download_progress import SignsOfLife, figures, outcome, state_of
from hpcpkg.cli.pip_lists import pip_lines
from hpcpkg.cli.terminal import is_live, say, styled
from hpcpkg.model.node import Node
from hpcpkg.model.pip import is_pip, is_pip_wheel
from hpcpkg.schedule.events import Event, Observer
from hpcpkg.schedule.plan import Plan

_ENDS = ("installed", "failed", "skipped")
# A pip list brings wheels by the hundred. One gets a live row only after this long.
_QUICK_SECONDS = 3.0
_MOST_NAMED = 20  # in the summary; `find` lists them all
_FRAME_SECONDS = 0.1


@contextmanager
def install_progress() -> Iterator[Observer]:
    """An observer that shows progress: live on a terminal, and otherwise as plain lines."""
    progress = LiveProgress() if is_live(sys.stderr) else PlainProgress()
    try:
        yield progress
    finally:
        progress.finish()


class _Running(NamedTuple):
    node: Node
    state: str
    since: float
    transfer: Transfer | None
    signs: SignsOfLife


class PlainProgress(Observer):
    """Prints a line for each event, but only a summary for the wheels from pip."""

    def __init__(self) -> None:
        self.total: Counter[bool] = Counter()  # by whether the steps are from pip
        self.ended: Counter[bool] = Counter()
        self.installed: list[Node] = []
        self.skipped_from_pip = 0
        self.running: dict[str, _Running] = {}
        self.caches: dict[str, str] = {}  # by hash, where each pull is from
        self.roots: tuple[str, ...] = ()
        self.started, self.signs = 0.0, SignsOfLife()

    def planned(self, plan: Plan) -> None:
        self.started, self.roots = self.started or time.monotonic(), plan.graph.roots
        self.ended = Counter()
        self.total = Counter(is_pip(s.node) for s in plan.steps if not s.node.external)
        self.caches = {
            step.node.hash: step.binary.mirror.name for step in plan.steps if step.binary
        }
        for node in plan.present:
            if node.hash in self.roots and not is_pip(node):
                self.print(f"{node.label} is already installed")
        if count := sum(map(is_pip, plan.present)):
            verb = "is" if count == 1 else "are"
            self.print(f"{counted(count, 'package')} from pip {verb} already installed")

    def happened(self, event: Event) -> None:
        node = event.node
        if node.external:
            if event.kind == "installed":
                self.print(f"using {node.label} from {event.text}")
        elif event.kind == "warning":
            self.print(f"{styled('warning:', 'yellow', sys.stderr)} {node.label}: {event.text}")
        elif event.kind in _ENDS:
            self.running.pop(node.hash, None)
            self._show_end(event)
        else:
            before = self.running.get(node.hash)
            since, signs = time.monotonic() - event.seconds, SignsOfLife()
            self.running[node.hash] = _Running(node, event.text, since, event.transfer, signs)
            self.show_state(event, before.transfer if before else None)

    def tick(self) -> None:
        for node, state, _, transfer, signs in self.running.values():
            if transfer:
                transfer.measure()
                if signs.is_due(transfer.seconds):
                    self.print(f"{node.label}: {state}: {state_of(transfer)}")
        is_busy_with_pip = any(is_pip(each.node) for each in self.running.values())
        if is_busy_with_pip and self.signs.is_due(time.monotonic() - self.started):
            self.print(f"so far {self.ended[True]} of {self.total[True]} from pip")

    def show_state(self, event: Event, finished: Transfer | None) -> None:
        """Show that a step waits, starts, or begins a phase, after the download ``finished``."""
        if is_pip_wheel(event.node) and event.kind != "waiting":
            return
        if finished and finished.size:
            self.print(f"{event.node.label}: fetched {outcome(finished.size, finished.seconds)}")
        if event.text:
            self.print(f"{event.node.label}: {event.text}")

    def shows_prefix(self, node: Node) -> bool:
        """Whether to say where ``node`` was installed."""
        return not is_pip(node)

    def print(self, line: str) -> None:
        """Print a permanent line, outside the live table."""
        say(line)

    def finish(self) -> None:
        """Print a summary, if the lines so far do not already make one."""
        if self.skipped_from_pip:
            say(f"skipped {counted(self.skipped_from_pip, 'package')} from pip")
        from_pip = list(filter(is_pip, self.installed))
        if from_pip or len(self.installed) > 1:
            took = format_duration(time.monotonic() - self.started)
            summary = f"installed {counted(len(self.installed), 'package')} in {took}"
            if from_pip:
                share = "" if from_pip == self.installed else f"{len(from_pip)} of them "
                summary += f", {share}from pip"
            named = from_pip if len(from_pip) <= _MOST_NAMED else []
            say(styled(summary + (":" if named else ""), "bold", sys.stderr))
            for line in pip_lines(named, "  ", sys.stderr):
                say(line)

    def _show_end(self, event: Event) -> None:
        node, from_pip = event.node, is_pip(event.node)
        self.ended[from_pip] += 1
        if is_installed := event.kind == "installed":
            self.installed.append(node)
        if from_pip and event.kind == "skipped":
            self.skipped_from_pip += 1
            return
        if is_installed and is_pip_wheel(node):
            return
        word = styled(event.kind, "green" if is_installed else "red", sys.stderr)
        took = "" if event.kind == "skipped" else f" in {format_duration(event.seconds)}"
        if is_installed and node.hash in self.caches:
            took = f" from the cache {self.caches[node.hash]}{took}"
        why = (
            f": {event.text}"
            if event.text and (not is_installed or self.shows_prefix(node))
            else ""
        )
        count = f"{'pip ' if from_pip else ''}{self.ended[from_pip]}/{self.total[from_pip]}"
        self.print(f"[{count}] {word} {node.label}{took}{why}")


class LiveProgress(PlainProgress):
    """Keeps a row for each running build at the bottom of the terminal."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner

        super().__init__()
        self.live = Live(console=Console(stderr=True), auto_refresh=False, transient=True)
        self.spinner = Spinner("line", style="cyan")
        self.drawn = 0.0

    def planned(self, plan: Plan) -> None:
        super().planned(plan)
        self.live.start()

    def show_state(self, event: Event, finished: Transfer | None) -> None:
        """Its row changes at the next tick."""

    def shows_prefix(self, node: Node) -> bool:
        # A prefix takes a second line of the screen.
        return node.hash in self.roots and super().shows_prefix(node)

    def print(self, line: str) -> None:
        from rich.text import Text

        self.live.console.print(Text.from_ansi(line), soft_wrap=True)

    def finish(self) -> None:
        self.live.stop()
        super().finish()

    def tick(self) -> None:
        from rich.console import Group
        from rich.table import Table
        from rich.text import Text

        now = time.monotonic()
        if now - self.drawn < _FRAME_SECONDS:
            return
        self.drawn = now
        table = Table.grid(padding=(0, 2))
        for node, state, since, transfer, _ in self.running.values():
            last = format_duration(now - since)
            if transfer:
                transfer.measure()
                amount, rate, last = figures(transfer.received, transfer.size, transfer.rate)
                state = f"{amount}  {rate}"
            if not is_pip_wheel(node) or now - since > _QUICK_SECONDS:
                table.add_row(
                    self.spinner, Text(node.label, "bold"), Text(state), Text(last, "dim")
                )
        counts = (
            f"{self.ended[from_pip]} of {self.total[from_pip]} {word}"
            for from_pip, word in ((False, "done"), (True, "from pip"))
            if self.total[from_pip]
        )
        self.live.update(Group(table, Text("   " + ", ".join(counts), "dim")), refresh=True)
