"""Prints messages and questions on stderr, in colour on a terminal."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import IO, TYPE_CHECKING, TextIO

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.report import Reporter
from hpcpkg.base.secrets import mask, mask_assignments
from hpcpkg.cli.program import with_typed_name

if TYPE_CHECKING:
    from hpcpkg.base.transfers import TransferWatcher

_COLOURS = ("red", "green", "yellow", "blue", "magenta", "cyan")
_STYLES = {"bold": 1, "dim": 2, **{name: code for code, name in enumerate(_COLOURS, 31)}}


def is_live(stream: TextIO) -> bool:
    """Whether ``stream`` may be given colour and animation."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def styled(text: str, style: str, stream: TextIO) -> str:
    """``text`` in one of ``_STYLES``, if ``stream`` shows them."""
    return f"\033[{_STYLES[style]}m{text}\033[0m" if style and is_live(stream) else text


def screen_width(stream: TextIO | None = None) -> int:
    """The columns of the terminal that ``stream``, by default stdout, is on; 80 if on none."""
    try:
        return os.get_terminal_size((stream or sys.stdout).fileno()).columns or 80
    except (OSError, ValueError):
        return 80


def say(text: str) -> None:
    """Print a line on stderr, with passwords masked. A closed pipe is ignored."""
    _write(mask(with_typed_name(text)))


def _write(line: str) -> None:
    try:
        # In one write, since the threads of downloads print too.
        print(line + "\n", end="", file=sys.stderr, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def say_prose(text: str, label: str = "", style: str = "") -> None:
    """As ``say``, after a label. On a terminal, lines break between words, but not in `code`."""
    text = mask(with_typed_name(f"{label} {text}" if label else text))
    if sys.stderr.isatty():
        from hpcpkg.cli.fitting import wrapped

        text = wrapped(text, screen_width(sys.stderr))
    _write(styled(label, style, sys.stderr) + text.removeprefix(label))


def confirm_removal(args: Namespace, labels: Iterable[str]) -> None:
    """Ask whether to remove ``labels``, and raise unless the user agrees."""
    confirm(args, "This removes:", labels, "nothing was removed")


def confirm(args: Namespace, heading: str, lines: Iterable[str], refusal: str) -> None:
    """Show a plan and ask, unless there is ``-y``. Without a yes, raise ``refusal``."""
    if args.yes_to_all:
        return
    say("\n  ".join([heading, *lines]))
    if not (sys.stdin and sys.stdin.isatty()):
        raise HpcpkgError(f"{refusal}: there is no terminal to ask on", hint="pass -y")
    print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise HpcpkgError(refusal)


@contextmanager
def stdout_as_stderr() -> Iterator[None]:
    """Redirect stdout to stderr during the block, for child processes too."""
    sys.stdout.flush()
    results = os.dup(1)
    try:
        os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(results, 1)
        os.close(results)


@contextmanager
def stderr_into(file: IO[bytes]) -> Iterator[None]:
    """Redirect stderr to ``file`` during the block, for child processes too."""
    sys.stderr.flush()
    screen = os.dup(2)
    try:
        os.dup2(file.fileno(), 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(screen, 2)
        os.close(screen)


def print_error(error: HpcpkgError) -> None:
    """Print an error: its cause, its evidence and the next step."""
    # In a batch job both streams go to one file, where the results have to come first.
    with suppress(OSError):
        sys.stdout.flush()
    say_prose(mask_assignments(error.cause), "error:", "red")
    for line in error.details:
        is_quoted = line.lstrip().startswith(("|", ">", "^")) or "  " in line.strip()
        (say if is_quoted else say_prose)(f"  {line}".rstrip())
    if error.hint:
        say_prose(mask_assignments(error.hint), "hint:", "cyan")
    if error.command:
        say(f"{styled('try:', 'cyan', sys.stderr)} {mask_assignments(error.command)}")


class TerminalReporter(Reporter):
    """Prints messages, and draws progress bars on a terminal."""

    def __init__(self) -> None:
        self._warned: set[str] = set()

    def note(self, message: str) -> None:
        say_prose(message)

    def warn(self, message: str) -> None:
        # Each solve of an environment reads the same configuration.
        if message not in self._warned:
            self._warned.add(message)
            say_prose(message, "warning:", "yellow")

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        if not is_live(sys.stderr):
            say(label)
            yield lambda steps: None
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(escape(label), total=total or None)
            yield lambda steps: bar.advance(task, steps)

    @contextmanager
    def steps(self, verb: str, noun: str, total: int) -> Iterator[Callable[[str], None]]:
        from hpcpkg.cli.step_progress import step_progress

        with step_progress(verb, noun, total, say, is_live(sys.stderr)) as report:
            yield report

    @contextmanager
    def downloads(self, sizes: Sequence[int | None]) -> Iterator[TransferWatcher]:
        from hpcpkg.cli.download_progress import download_progress

        with download_progress(sizes, say, is_live(sys.stderr)) as watcher:
            yield watcher
