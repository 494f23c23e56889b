"""The constraints that an explanation can name."""

from __future__ import annotations

from typing import NamedTuple, Union

from hpcpkg.model.origin import Origin
from hpcpkg.model.policy import Requirement
from hpcpkg.model.spec import Spec
from hpcpkg.recipe.info import ConflictDecl, DependencyDecl, ProvidesDecl


class RequestPart(NamedTuple):
    """One attribute that the request asks of a root, or of one of its dependencies."""

    root: int  # the position among the request's specs
    path: tuple[int, ...]  # the positions of the edges that lead to the node
    part: Spec  # the attribute alone; empty for the existence of the edge

    @property
    def is_edge(self) -> bool:
        """Whether this asks only that the dependency exists."""
        return self.part == Spec()


class BuiltinRule(NamedTuple):
    """A constraint that no directive states, such as that a package cannot be built."""

    kind: str
    text: str  # a sentence without its subject
    origin: Origin | None = None
    about: str = ""  # the variant, if it concerns one


Constraint = Union[
    RequestPart, BuiltinRule, DependencyDecl, ConflictDecl, ProvidesDecl, Requirement
]


class Reason(NamedTuple):
    """A constraint, and the package that it applies to."""

    package: str
    constraint: Constraint

    @property
    def kind(self) -> str:
        """The kind of a built-in rule; empty for any other constraint."""
        return self.constraint.kind if isinstance(self.constraint, BuiltinRule) else ""
