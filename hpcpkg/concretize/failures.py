"""Makes one short error of the failures of many roots."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.units import counted
from hpcpkg.concretize.git_refs import NoSuchRef
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.catalog import UnknownPackage
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.solver.errors import SolveError, SolveTimeout
from hpcpkg.workspace import Workspace

_MAX_DETAILS = 9  # which with the cause, a hint and a command make a dozen lines
_MAX_NAMED = 6  # roots on one line

Failure = tuple[Spec, HpcpkgError]


# The errors that are about one root, and so do not keep the others from being tried.
ROOT_ERRORS = (SolveError, UnknownPackage, BrokenRecipe, NoSuchRef)


def combined_error(workspace: Workspace, failures: Sequence[Failure]) -> HpcpkgError:
    """The first failure in full and a line for each other cause, with a file that has them all."""
    first = failures[0][1]
    if isinstance(first, SolveTimeout) and not failures[1:]:
        return first.replace(cause=f"{failures[0][0]}: {first.cause}")
    # A fault of the settings gives each root the same error.
    is_same = all(error.cause == first.cause for _, error in failures)
    if is_same and not isinstance(first, SolveTimeout):
        return first
    by_cause: dict[str, list[Spec]] = {}
    for spec, error in failures[1:]:
        by_cause.setdefault(_gist(error), []).append(spec)
    others = [f"{_names(specs)}: {gist}" for gist, specs in by_cause.items()]
    lines = _explained(*failures[0])
    room = _MAX_DETAILS - 1
    lines = lines[: max(room - len(others), room // 2 + 1)]
    lines += others[: room - len(lines)]
    path = workspace.cache_dir / "failed-roots.txt"
    with suppress(OSError):
        texts = ("\n".join([*_explained(*each), *_advice(each[1]), ""]) for each in failures)
        write_atomically(path, "\n".join(texts), mode=0o600)
        lines.append(f"each of them is explained in {path}")
    return SolveError(
        f"{counted(len(failures), 'root')} cannot be solved",
        details=lines,
        hint=first.hint,
        command=first.suggestion or first.command,
    )


def _explained(spec: Spec, error: HpcpkgError) -> list[str]:
    cause = error.cause if error.cause.startswith(str(spec)) else f"{spec}: {error.cause}"
    return [cause, *(f"  {line}" for line in error.details)]


def _advice(error: HpcpkgError) -> list[str]:
    advice = {"hint": error.hint, "try": error.command}
    return [f"  {label}: {text}" for label, text in advice.items() if text]


def _gist(error: HpcpkgError) -> str:
    """The end of a conflict's chain, which is what roots that fail alike have in common."""
    is_chain = error.cause.endswith("cannot be satisfied") and error.details
    return " ".join(error.details[-1].split()) if is_chain else error.cause


def _names(specs: Sequence[Spec]) -> str:
    more = len(specs) - _MAX_NAMED
    return ", ".join(map(str, specs[:_MAX_NAMED])) + (f" and {more} more" if more > 0 else "")
