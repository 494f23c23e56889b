"""Shows the progress of steps that may take a moment or an hour, such as solving roots."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from hpcpkg.base.report import MANY_STEPS
from hpcpkg.base.units import counted

QUIET_SECONDS = 3.0  # steps that finish this soon get no line


@contextmanager
def step_progress(
    verb: str, noun: str, total: int, say: Callable[[str], None], is_live: bool
) -> Iterator[Callable[[str], None]]:
    """Yield a function to call with a line for each step: on a terminal it moves a bar."""
    label = f"{verb} {counted(total, noun)}"
    if is_live and total > 1:
        with _bar(label, total) as advance:
            yield advance
        return
    if total >= MANY_STEPS:
        say(label)
    start, numbers = time.monotonic(), count(1)

    def report(line: str) -> None:
        number = next(numbers)
        if time.monotonic() - start >= QUIET_SECONDS:
            say(f"[{number}/{total}] {line}")

    yield report


@contextmanager
def _bar(label: str, total: int) -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
    from rich.table import Column

    last = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    columns = (TextColumn(label, markup=False), BarColumn(20), MofNCompleteColumn())
    line = TextColumn("{task.description}", markup=False, table_column=last)
    console = Console(stderr=True)
    with Progress(*columns, line, console=console, transient=True, expand=True) as bar:
        task = bar.add_task("", total=total)
        yield lambda text: bar.update(task, advance=1, description=text)
