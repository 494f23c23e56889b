"""Turns the way out of a failed solve into a change of the manifest."""

from __future__ import annotations

import shlex

from hpcpkg.config.packages import read_spec
from hpcpkg.environment_files.environment import Environment
from hpcpkg.model.spec import Spec
from hpcpkg.solver.errors import Unsatisfiable


class UnsatisfiableRoot(Unsatisfiable):
    """A root has no graph even by itself. ``failure`` is that of ``hpcpkg VERB ROOT``."""

    def __init__(
        self, environment: Environment, group: str, root: Spec, failure: Unsatisfiable, verb: str
    ) -> None:
        super().__init__(failure.cause, details=failure.details, hint=failure.hint)
        self.root = root
        # What would follow the verb in a command that solves, ready for a shell.
        self.way_out = failure.command.removeprefix(f"hpcpkg {verb} ")
        if self.way_out.startswith("--deprecated"):
            self.command = environment.command("concretize --deprecated")
        elif self.way_out and _is_listed(environment, group, root):
            where = f"-l {shlex.quote(group)} " if group else ""
            remove = environment.command(f"remove {where}{shlex.quote(str(root))}")
            self.command = f"{remove} && {environment.command(f'add {where}{self.way_out}')}"
        elif self.way_out:
            self.hint = f"{self.way_out} can be had; change what gives {root} in the manifest"


def _is_listed(environment: Environment, group: str, root: Spec) -> bool:
    """Whether ``root`` stands by itself in the manifest's own file, where `remove` finds it."""
    items = environment.manifest.layers[-1].section("specs").items()
    if group:
        groups = (item.mapping() for item in items if isinstance(item.value, dict))
        own = (keys for keys in groups if "specs" in keys and "group" in keys)
        items = [i for keys in own if keys["group"].text() == group for i in keys["specs"].items()]
    specs = (item for item in items if isinstance(item.value, str) and item.text()[:1] != "$")
    return root in map(read_spec, specs)
