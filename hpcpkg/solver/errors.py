"""The errors of a solve."""

from __future__ import annotations

from collections.abc import Sequence

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.model.spec import Spec


class SolveError(HpcpkgError):
    """A request could not be solved."""


class InvalidRequest(SolveError):
    """A request names a package, version, variant or value that does not exist."""


class Unsatisfiable(SolveError):
    """No graph meets the request, the recipes and the site's configuration at once."""

    # Where no explanation was wanted: sets of roots, by position, that no graph has all of.
    clashes: Sequence[tuple[int, ...]] = ()


class UnreachableDependency(Unsatisfiable):
    """A request names a dependency that no version or variant of its root leads to."""

    def __init__(self, root: Spec, name: str, rest: Spec) -> None:
        super().__init__(
            f"{root} cannot be satisfied",
            details=[f"{root.name} cannot depend on {name}, whatever its version and variants"],
        )
        self.root = root
        self.rest = rest  # the root without that dependency


class SolveTimeout(SolveError):
    """A solve exceeded its time limit."""

    def __init__(self, limit: float) -> None:
        super().__init__(
            f"the solve was stopped at its time limit of {limit:g} s",
            details=[
                "narrow the request: name versions (@1.2), providers (^openmpi) and variants",
                "(~cuda), ask for fewer packages at once, or leave out what is installed (--fresh)",
            ],
            hint="config:solve_time_limit raises the limit for each root, and 0 removes it",
        )
