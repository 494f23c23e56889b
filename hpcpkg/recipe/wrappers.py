"""Describes the compiler wrappers of a build to a recipe format that has to adapt them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class WrappedCompiler(NamedTuple):
    """The compiler of one language, and the script that is called in its place."""

    wrapper: Path
    command: str
    target_flags: Sequence[str]
    # If this file exists, the wrapper sources it first. It may change the arguments, set
    # `compiler`, and empty `with_includes` to leave the folders of headers out.
    hook: Path


@dataclass
class Wrappers:
    """``ctx.wrappers``. The lists of folders leave the system's out."""

    folder: Path = Path()  # on PATH, if there are compilers
    compilers: Mapping[str, WrappedCompiler] = field(default_factory=dict)  # by declared language
    include_dirs: Sequence[str] = ()
    library_dirs: Sequence[str] = ()
    run_path: Sequence[str] = ()
    runtime_dirs: Sequence[str] = ()  # of the compilers' own libraries
    # For each script in the folder, the command that replaces it in installed text files.
    unwrapped: dict[str, str] = field(default_factory=dict)
