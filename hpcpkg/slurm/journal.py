"""A job's journal: a file with a line of JSON for each event.

Only the job appends to it, and opens it anew each time, since NFS promises a reader on another
node only what was written before a close.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.node import Node
from hpcpkg.schedule.events import Event

# Beside the kinds of an event: an attempt has begun, has been told to stop, or has ended.
BEGAN, STOPPED, ENDED = "began", "stopped", "ended"


class Record(NamedTuple):
    """One line of a journal."""

    kind: Any
    at: float
    hash: str = ""
    text: str = ""  # for BEGAN, Slurm's name of the node; for ENDED, empty if all went well
    seconds: float = 0.0
    error: Mapping[str, Any] | None = None
    host: str = ""
    pid: int = 0

    def event(self, node: Node) -> Event:
        """The event that this line records."""
        is_running = self.kind in ("started", "phase")
        seconds = self.seconds + (max(0.0, time.time() - self.at) if is_running else 0.0)
        error = HpcpkgError(**self.error) if self.error else None
        return Event(self.kind, node, self.text, seconds, error)


class Journal:
    """The file at ``path``. Each object remembers how far it has read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0

    def mark(self, kind: str, text: str = "") -> None:
        """Write BEGAN, STOPPED, ENDED, or a "warning" that belongs to no step."""
        self._append(Record(kind, time.time(), text=text, host=os.uname()[1], pid=os.getpid()))

    def write(self, event: Event) -> None:
        """Write an event."""
        kind, node, text, seconds, error = event[:5]
        fields = ("cause", "details", "hint", "command")
        plain = {name: getattr(error, name) for name in fields} if error else None
        self._append(Record(kind, time.time(), node.hash, text, seconds, plain))

    def read(self) -> list[Record]:
        """The whole lines that have been added since the last call."""
        try:
            with open(self.path, "rb") as file:
                file.seek(self._offset)
                # NFS shows zeros for what it knows the length of and has yet to receive.
                text = file.read().partition(b"\0\0")[0]
        except FileNotFoundError:
            return []
        whole, end, _ = text.rpartition(b"\n")
        self._offset += len(whole) + len(end)
        records = []
        for line in whole.split(b"\n"):
            with suppress(ValueError, TypeError):  # a line that a kill cut off
                records.append(Record(**json.loads(line)))
        return records

    def _append(self, record: Record) -> None:
        fields = {name: value for name, value in record._asdict().items() if value}
        with open(self.path, "a", encoding="ascii") as file:
            start = "\n" if record.kind == BEGAN else ""  # ends a line that a kill cut off
            file.write(f"{start}{json.dumps(fields)}\n")
