"""Shows an install as it goes: plain lines, and on a terminal a live table of running builds."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hpcpkg.cli.terminal import is_live, say, styled
from hpcpkg.schedule.events import Event, Observer
from hpcpkg.schedule.plan import Plan


@contextmanager
def install_progress() -> Iterator[Observer]:
    """An observer that shows progress: live on a terminal, and otherwise as plain lines."""
    if not is_live(sys.stderr):
        yield PlainProgress()
        return
    progress = LiveProgress()
    try:
        yield progress
    finally:
        progress.live.stop()


def duration(seconds: float) -> str:
    """``7s``, ``3m07s`` or ``1h03m``."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


class PlainProgress(Observer):
    """Prints a line for each event."""

    def __init__(self) -> None:
        self.total = self.ended = 0
        self.caches: dict[str, str] = {}  # by hash, where each pull is from

    def planned(self, plan: Plan) -> None:
        self.ended = 0
        self.total = sum(not step.node.external for step in plan.steps)
        self.caches = {
            step.node.hash: step.binary.mirror.name for step in plan.steps if step.binary
        }
        for node in plan.present:
            if node.hash in plan.graph.roots:
                self.print(f"{node.label} is already installed")

    def happened(self, event: Event) -> None:
        label = event.node.label
        if event.node.external:
            if event.kind == "installed":
                self.print(f"using {label} from {event.text}")
        elif event.kind == "warning":
            self.print(f"{styled('warning:', 'yellow', sys.stderr)} {label}: {event.text}")
        elif event.kind in ("installed", "failed", "skipped"):
            self.ended += 1
            word = styled(event.kind, "green" if event.kind == "installed" else "red", sys.stderr)
            took = "" if event.kind == "skipped" else f" in {duration(event.seconds)}"
            if event.kind == "installed" and event.node.hash in self.caches:
                took = f" from the cache {self.caches[event.node.hash]}{took}"
            why = f": {event.text}" if event.text else ""
            self.print(f"[{self.ended}/{self.total}] {word} {label}{took}{why}")
        else:
            self.show_state(event)

    def show_state(self, event: Event) -> None:
        """Show that a step is waiting, has started, or has begun a phase."""
        if event.text:
            self.print(f"{event.node.label}: {event.text}")

    def print(self, line: str) -> None:
        """Print a permanent line, outside the live table."""
        say(line)


class LiveProgress(PlainProgress):
    """Keeps a row for each running build at the bottom of the terminal."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner

        super().__init__()
        self.live = Live(console=Console(stderr=True), auto_refresh=False, transient=True)
        self.spinner = Spinner("line", style="cyan")
        self.rows: dict[str, tuple[str, float]] = {}

    def planned(self, plan: Plan) -> None:
        super().planned(plan)
        self.live.start()

    def happened(self, event: Event) -> None:
        if event.kind in ("installed", "failed", "skipped"):
            self.rows.pop(event.node.label, None)
        super().happened(event)

    def show_state(self, event: Event) -> None:
        self.rows[event.node.label] = (event.text, time.monotonic() - event.seconds)

    def print(self, line: str) -> None:
        from rich.text import Text

        self.live.console.print(Text.from_ansi(line), soft_wrap=True)

    def tick(self) -> None:
        from rich.table import Table
        from rich.text import Text

        table, now = Table.grid(padding=(0, 2)), time.monotonic()
        for label, (state, since) in self.rows.items():
            cells = (Text(label, "bold"), Text(state), Text(duration(now - since), "dim"))
            table.add_row(self.spinner, *cells)
        table.add_row("", Text(f"{self.ended} of {self.total} done", "dim"))
        self.live.update(table, refresh=True)
