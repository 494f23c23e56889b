"""The errors of locking an environment, each with the command that gets past it."""

from __future__ import annotations

from collections.abc import Iterable

from hpcpkg.base.errors import HpcpkgError, UsageError, quote_spec
from hpcpkg.config.packages import read_spec
from hpcpkg.environment_files.environment import Environment
from hpcpkg.model.graph import Graph
from hpcpkg.model.spec import Spec
from hpcpkg.solver.errors import Unsatisfiable


class NotLocked(HpcpkgError):
    """A command names a package that the lockfile does not have."""


class MoreThanName(UsageError):
    """A command that takes names was given a version or a variant."""


class SpecsNeeded(HpcpkgError):
    """A project's build backend failed, perhaps for want of ``graph``, which is not installed."""

    def __init__(self, environment: Environment, graph: Graph, details: Iterable[str]) -> None:
        cause = "a project in the pip list cannot tell its requirements before `specs` is installed"
        super().__init__(cause, details=details, command=environment.command("install"))
        self.graph = graph


class UnsatisfiableRoot(Unsatisfiable):
    """A root of an environment has no solution even by itself."""

    def __init__(
        self, environment: Environment, group: str, root: Spec, failure: Unsatisfiable
    ) -> None:
        # The request that the solver found to work in place of the root.
        self.root, self.alternative = root, failure.suggestion
        hint, command = failure.hint, None
        if self.needs_deprecated:
            command = environment.command("concretize", "--deprecated")
        elif self.alternative and _is_listed(environment, group, root):
            where = ["-l", group] if group else []
            add = environment.command("add", *where, specs=self.alternative.specs)
            command = environment.command("remove", *where, str(root), then=add)
        elif self.alternative:
            specs = " ".join(map(quote_spec, self.alternative.specs))
            hint = f"{specs} would solve; change what gives {root} in the manifest"
        super().__init__(failure.cause, details=failure.details, hint=hint, command=command)

    @property
    def needs_deprecated(self) -> bool:
        """Whether the alternative allows deprecated versions."""
        return self.alternative is not None and "--deprecated" in self.alternative.words


def _is_listed(environment: Environment, group: str, root: Spec) -> bool:
    """Whether ``root`` is a plain item of the manifest's own file, where `remove` finds it."""
    items = environment.manifest.layers[-1].section("specs").items()
    if group:
        groups = (item.mapping() for item in items if isinstance(item.value, dict))
        own = (keys for keys in groups if "specs" in keys and "group" in keys)
        items = [i for keys in own if keys["group"].text() == group for i in keys["specs"].items()]
    specs = (item for item in items if isinstance(item.value, str) and item.text()[:1] != "$")
    return root in map(read_spec, specs)
