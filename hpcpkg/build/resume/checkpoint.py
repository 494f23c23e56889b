"""The checkpoint in a stage, from which the next attempt resumes an unfinished build."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hpcpkg.base.errors import FormatError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.records import read_record

RECORD_FORMAT = 2
CHECKPOINT = "progress.json"


@dataclass
class Checkpoint:
    """The last point at which a build can be resumed, and the state of its files then."""

    inputs: list[str]  # a build tree made from other inputs cannot be reused
    done: list[str] = field(default_factory=list)  # the phases before that point
    stage: dict[str, Any] = field(default_factory=dict)  # as `list_state` gives it
    prefix: dict[str, Any] = field(default_factory=dict)
    has_failed: bool = False  # whether a later phase failed by itself, and was not interrupted
    token: str = field(default_factory=lambda: os.urandom(8).hex())  # identifies this tree

    @classmethod
    def read(cls, stage: Path, inputs: list[str]) -> Checkpoint:
        """The checkpoint saved for ``inputs``, or else that of a build that has not started."""
        with suppress(OSError, FormatError), read_record(stage / CHECKPOINT, RECORD_FORMAT) as data:
            if data.pop("format") == RECORD_FORMAT and data["inputs"] == inputs:
                return cls(**data)
        return cls(inputs)

    def save(self, stage: Path) -> None:
        """Write the checkpoint into ``stage``."""
        write_atomically(stage / CHECKPOINT, json.dumps({"format": RECORD_FORMAT, **vars(self)}))
