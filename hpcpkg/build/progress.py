"""Remembers in the stage how far a build came, so that the next attempt goes on from there."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from hpcpkg.base import ownership
from hpcpkg.base.files import write_atomically

PROGRESS_FORMAT = 1


@dataclass
class Progress:
    """The phases that have finished, and what is known of the one that has not."""

    inputs: list[str]  # a tree made from other inputs is of no use
    done: list[str] = field(default_factory=list)
    began_ns: int = 0  # by the stage's clock, when the unfinished phase was first started
    in_flight: bool = False  # still set afterwards only if the build was killed
    prefix_used: bool = False  # whether a finished phase wrote into the prefix
    token: str = field(default_factory=lambda: os.urandom(8).hex())  # tells trees apart

    @classmethod
    def read(cls, stage: Path, inputs: list[str]) -> Progress:
        """What was saved for ``inputs``; otherwise, a build that has not begun."""
        try:
            saved = json.loads(_path(stage).read_bytes())
            if saved.pop("format") == PROGRESS_FORMAT and saved["inputs"] == inputs:
                return cls(**saved)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            pass
        return cls(inputs)

    def save(self, stage: Path) -> int:
        """Write this down, and return the time as the stage's file system tells it."""
        write_atomically(_path(stage), json.dumps({"format": PROGRESS_FORMAT, **asdict(self)}))
        return _path(stage).stat().st_mtime_ns


def remove_stage(stage: Path) -> None:
    """Remove a stage, its progress first, so that half of one is never gone on with."""
    ownership.remove_if(_path(stage), lambda path: ownership.is_claimed(stage))
    ownership.remove_claimed(stage)


def _path(stage: Path) -> Path:
    return stage / "progress.json"
