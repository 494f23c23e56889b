"""The events that an install reports, and the observer that receives them."""

from __future__ import annotations

from typing import Literal, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.transfers import Transfer
from hpcpkg.model.node import Node
from hpcpkg.schedule.plan import Plan

Kind = Literal["waiting", "started", "phase", "warning", "installed", "failed", "skipped"]


class Event(NamedTuple):
    """A change in the state of one step."""

    kind: Kind
    node: Node
    text: str = ""  # what is waited for, the phase, the warning, the prefix, or why it is skipped
    seconds: float = 0.0  # since the step started
    error: HpcpkgError | None = None
    transfer: Transfer | None = None  # what the phase downloads, from a binary cache


class Observer:
    """Receives the progress of an install. This base class ignores it."""

    def planned(self, plan: Plan) -> None:
        """Called when all sources are fetched and the steps are about to run."""

    def happened(self, event: Event) -> None:
        """Called for each event of each step."""

    def tick(self) -> None:
        """Called a few times a second: builds are forked, so a display cannot use a thread."""
