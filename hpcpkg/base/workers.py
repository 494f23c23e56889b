"""Runs independent tasks in forked processes, which start with all that this one has read."""

from __future__ import annotations

import gc
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NoReturn, TypeVar, cast

Result = TypeVar("Result")


@contextmanager
def forked_workers(
    work: Callable[[int], Result], tasks: int, workers: int
) -> Iterator[Iterator[tuple[int, Result]]]:
    """Yield each task's number and ``work(number)`` as it finishes. The workers end with this.

    A task that raises, or whose process is killed, is left out, and its worker takes no more.
    """
    lifeline, held = os.pipe()
    processes: dict[Connection, int] = {}
    try:
        for _ in range(workers):
            ours, theirs = Pipe()
            try:
                pid = os.fork()
            except OSError:  # at the user's limit of processes
                break
            if not pid:
                os.close(held)
                _serve(work, theirs, lifeline)
            processes[ours] = pid
            theirs.close()
        yield _results(list(processes), tasks)
    finally:
        for connection, pid in processes.items():
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            connection.close()
        os.close(lifeline)
        os.close(held)


def _results(idle: list[Connection], tasks: int) -> Iterator[tuple[int, Any]]:
    waiting = list(reversed(range(tasks)))
    busy: dict[Connection, int] = {}
    while busy or (idle and waiting):
        while idle and waiting:
            connection = idle.pop()
            busy[connection] = waiting.pop()
            with suppress(OSError):
                connection.send(busy[connection])
        connection = cast(Connection, wait(list(busy))[0])
        task = busy.pop(connection)
        try:
            result = connection.recv()
        except (EOFError, OSError):
            continue
        idle.append(connection)
        yield task, result


def _serve(work: Callable[[int], object], connection: Connection, lifeline: int) -> NoReturn:
    def end_with_parent() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent takes Ctrl-C, and ends us
        threading.Thread(target=end_with_parent, daemon=True).start()
        gc.freeze()  # or a collection would copy every page that is shared with the parent
        while True:
            connection.send(work(connection.recv()))
    finally:
        os._exit(1)
