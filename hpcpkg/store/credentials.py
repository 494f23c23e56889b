"""Stores the credentials that an external's modules set, in a private file beside its receipt."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from hpcpkg.base.files import write_atomically
from hpcpkg.base.modes import copy_mode
from hpcpkg.base.records import read_record, texts
from hpcpkg.model.envops import Action, EnvOp

FORMAT = 1


def write_credentials(path: Path, ops: Sequence[EnvOp], module_files: Sequence[str]) -> None:
    """Write ``ops``, readable by the owner and by those who can read them in ``module_files``."""
    contents = {file: file.read_bytes() for file in map(Path, module_files) if file.is_file()}

    def mode_for(op: EnvOp) -> int:
        sources = (file for file in contents if os.fsencode(op.value) in contents[file])
        return max((copy_mode(file, path) & 0o644 for file in sources), default=0o600)

    text = json.dumps({"format": FORMAT, "changes": ops})
    write_atomically(path, text, mode=min(map(mode_for, ops)))


def read_credentials(path: Path) -> list[EnvOp]:
    """Read the changes that ``write_credentials`` stored."""
    with read_record(path, FORMAT, hint="remove it, and install again") as data:
        ops = [EnvOp._make(texts(op)) for op in data["changes"]]
        if not {op.action for op in ops} <= set(get_args(Action)):
            raise ValueError("an action is unknown")
        return ops
