"""The checkpoint from which a build resumes, and the in-memory state that it would lose."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from hpcpkg.base.errors import FormatError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.records import read_record
from hpcpkg.recipe.context import Context
from hpcpkg.recipe.package import Package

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


def state_of(package: Package, ctx: Context) -> object:
    """A value that changes if the recipe's objects or modules or the process's settings do."""
    roots = {cls.__module__ for cls in type(package).__mro__[:-1]}
    roots = {name for name in roots if name.partition(".")[0] not in ("hpcpkg", "hpcpkg_spack")}
    own = {name for name in list(sys.modules) if name in roots or name.partition(".")[0] in roots}
    seen: dict[int, object] = {}  # keeps the values alive, so that no id is reused

    def as_data(value: object) -> object:
        """``value`` as plain data. Only the recipe's own classes and functions are inspected."""
        if isinstance(value, (list, tuple, dict)) or hasattr(value, "__dict__"):
            is_foreign = isinstance(value, (type, FunctionType)) and value.__module__ not in own
            if id(value) in seen or is_foreign or isinstance(value, ModuleType):
                return None
            seen[id(value)] = value
        if isinstance(value, dict):
            return {key: as_data(item) for key, item in value.items() if str(key)[:2] != "__"}
        if isinstance(value, (list, tuple)):
            return list(map(as_data, value))
        if isinstance(value, FunctionType):
            return as_data([value.__defaults__, vars(value)])
        return as_data(dict(vars(value))) if hasattr(value, "__dict__") else repr(value)

    modules = [as_data(vars(sys.modules[name])) for name in sorted(own)]
    process = (dict(os.environ), os.getcwd(), list(sys.path))
    return repr(vars(package)), modules, process, dict(ctx.env), ctx.source, ctx.jobs
