"""What happens while a plan runs."""

from __future__ import annotations

from typing import Literal, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.node import Node
from hpcpkg.schedule.plan import Plan

Kind = Literal["waiting", "started", "phase", "warning", "installed", "failed", "skipped"]


class Event(NamedTuple):
    """One thing that happened to one step."""

    kind: Kind
    node: Node
    text: str = ""  # what is waited for, the phase, the warning, the prefix, or why it is skipped
    seconds: float = 0.0  # since the step started
    error: HpcpkgError | None = None


class Observer:
    """Is told of an install as it goes, and does nothing. The command line has subclasses."""

    def planned(self, plan: Plan) -> None:
        """All sources are in hand, and the steps are about to run."""

    def happened(self, event: Event) -> None:
        """A step has moved on."""

    def tick(self) -> None:
        """Time has passed. Called a few times a second, since builds are forked and a display
        can have no thread of its own."""
