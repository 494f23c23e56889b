"""Remembers in the stage how far a build came, so that the next attempt goes on from there."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hpcpkg.base import ownership
from hpcpkg.base.files import write_atomically

PROGRESS_FORMAT = 2
PROGRESS = "progress.json"


@dataclass
class Progress:
    """The last point from which a build can go on, and the files as they were then."""

    inputs: list[str]  # a tree made from other inputs is of no use
    done: list[str] = field(default_factory=list)  # the phases before that point
    stage: dict[str, Any] = field(default_factory=dict)  # as `list_state` gives it
    prefix: dict[str, Any] = field(default_factory=dict)
    has_failed: bool = False  # whether a later phase ended by a fault, and not from outside
    token: str = field(default_factory=lambda: os.urandom(8).hex())  # tells trees apart

    @classmethod
    def read(cls, stage: Path, inputs: list[str]) -> Progress:
        """What was saved for ``inputs``; otherwise, a build that has not begun."""
        try:
            saved = json.loads((stage / PROGRESS).read_bytes())
            if saved.pop("format") == PROGRESS_FORMAT and saved["inputs"] == inputs:
                return cls(**saved)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            pass
        return cls(inputs)

    def save(self, stage: Path) -> None:
        """Write this down."""
        write_atomically(stage / PROGRESS, json.dumps({"format": PROGRESS_FORMAT, **vars(self)}))


def empty_stage(stage: Path) -> None:
    """Remove what is in a stage, its progress first, so that half of one is never gone on with."""
    if ownership.is_claimed(stage):
        ownership.remove_within(stage, stage / PROGRESS)
        ownership.empty_claimed(stage)


def remove_stage(stage: Path) -> None:
    """Remove a stage and all that is in it."""
    empty_stage(stage)
    ownership.remove_claimed(stage)
