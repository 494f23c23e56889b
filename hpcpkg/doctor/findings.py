"""What a check is given, and what it says."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.fetch.retrieval import Retriever
from hpcpkg.model.spec import Spec
from hpcpkg.schedule.plan import Plan
from hpcpkg.workspace import Workspace


class Case(NamedTuple):
    """What is examined: a workspace and, if specs were given, the plan that installs them."""

    workspace: Workspace
    plan: Plan | None = None
    specs: Sequence[Spec] = ()
    retriever: Retriever | None = None  # with what the solve has learnt of sources


class Finding(NamedTuple):
    """One result. A problem stops an install or spoils its result; a warning only may."""

    level: Literal["ok", "warning", "problem"]
    text: str
    fix: str = ""
    details: tuple[str, ...] = ()


def ok(text: str) -> Finding:
    """Something that is as it should be."""
    return Finding("ok", text)


def warning(text: str, fix: str, details: Iterable[str] = ()) -> Finding:
    """Something that may get in the way."""
    return Finding("warning", text, fix, tuple(details))


def problem(text: str, fix: str, details: Iterable[str] = ()) -> Finding:
    """Something that is wrong."""
    return Finding("problem", text, fix, tuple(details))


def of_error(error: HpcpkgError, fix: str = "mend what is named above") -> Finding:
    """The problem that an install would meet as ``error``."""
    steps = [error.hint, error.command and f"run `{error.command}`"]
    return problem(error.cause, "; ".join(filter(None, steps)) or fix, error.details)
