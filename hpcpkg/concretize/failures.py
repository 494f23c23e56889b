"""Makes one short error of the failures of many roots."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.units import abridged
from hpcpkg.concretize.git_refs import NoSuchRef
from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.solver.errors import SolveError
from hpcpkg.workspace import Workspace

# The errors that are about some roots, and so do not keep the others from being tried.
ROOT_ERRORS = (SolveError, UnknownPackage, BrokenRecipe, NoSuchRef)

_MAX_DETAILS = 9  # which with the cause, a hint and a command make a dozen lines
_MAX_NAMED = 6  # roots on one line


class Failure(NamedTuple):
    """The error of a root, or of roots that were solved together."""

    roots: str
    error: HpcpkgError

    @property
    def cause(self) -> str:
        """The error's cause, after the roots unless it names them."""
        is_named = self.error.cause.startswith(f"{self.roots} ")
        is_named = is_named or self.roots in self.error.cause.split()
        return self.error.cause if is_named else f"{self.roots}: {self.error.cause}"

    @property
    def gist(self) -> str:
        """The cause, or the end of a conflict's chain: what roots that fail alike share."""
        cause, details = self.error.cause, self.error.details
        is_chain = cause.endswith("cannot be satisfied") and details
        return " ".join(details[-1].split()) if is_chain else cause

    def lines(self, with_advice: bool = False) -> list[str]:
        """The cause and the details, and on request the hint and the command."""
        advice = {"hint": self.error.hint, "try": self.error.command} if with_advice else {}
        rest = [*self.error.details, *(f"{name}: {text}" for name, text in advice.items() if text)]
        return [self.cause, *(f"  {line}" for line in rest)]


def combined_error(workspace: Workspace, failures: Sequence[Failure]) -> HpcpkgError:
    """The first failure in full and a line for each other cause, with a file that has them all."""
    first = failures[0]
    if not failures[1:]:
        return first.error.replace(cause=first.cause)
    folder = workspace.environment.folder if workspace.environment else ""
    path = workspace.cache_dir / f"failed-roots-{zlib.crc32(ascii(folder).encode()):08x}.txt"
    texts = ["\n".join(failure.lines(with_advice=True)) for failure in failures]
    try:
        write_atomically(path, "\n\n".join(texts) + "\n", mode=0o600)
        details = [*_summary(failures), f"each of them is explained in {path}"]
    except OSError:
        details = [line for failure in failures for line in failure.lines()]
    return SolveError(
        f"{len(failures)} roots cannot be solved",
        details=details,
        hint=first.error.hint,
        command=first.error.suggestion or first.error.command,
    )


def _summary(failures: Sequence[Failure]) -> list[str]:
    by_gist: dict[str, list[str]] = {}
    for failure in failures[1:]:
        by_gist.setdefault(failure.gist, []).append(failure.roots)
    others = [f"{abridged(roots, _MAX_NAMED)}: {gist}" for gist, roots in by_gist.items()]
    room = _MAX_DETAILS - 1
    lines = failures[0].lines()[: max(room - len(others), room // 2)]
    return [*lines, *others][:room]
