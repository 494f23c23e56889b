"""The input and the results of a check."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.model.node import Node
from hpcpkg.model.spec import Spec
from hpcpkg.schedule.plan import Plan
from hpcpkg.workspace import Workspace


class CheckContext(NamedTuple):
    """The input of a check: a workspace and, if specs were given, the plan that installs them."""

    workspace: Workspace
    plan: Plan | None = None
    specs: Sequence[Spec] = ()
    retriever: Retriever | None = None  # remembers which sources the solve has located

    @property
    def nodes(self) -> list[Node]:
        """The nodes of the plan; without a plan, those of the user's own store."""
        if self.plan:
            return [*self.plan.present, *(step.node for step in self.plan.steps)]
        return [receipt.node for receipt in self.workspace.store.own.all()]


class Finding(NamedTuple):
    """One result. A problem stops an install or makes its result wrong; a warning might."""

    level: Literal["ok", "warning", "problem"]
    text: str
    fix: str = ""
    details: tuple[str, ...] = ()


def ok(text: str) -> Finding:
    """A finding that a check has passed."""
    return Finding("ok", text)


def warning(text: str, fix: str, details: Iterable[str] = ()) -> Finding:
    """A finding that might affect an install."""
    return Finding("warning", text, fix, tuple(details))


def problem(text: str, fix: str, details: Iterable[str] = ()) -> Finding:
    """A finding that has to be fixed."""
    return Finding("problem", text, fix, tuple(details))


def from_error(error: HpcpkgError, fix: str = "correct the cause given above") -> Finding:
    """``error`` as a problem. ``fix`` is used if the error has no hint or command."""
    steps = [error.hint, error.command and f"run `{error.command}`"]
    return problem(error.cause, "; ".join(filter(None, steps)) or fix, error.details)
