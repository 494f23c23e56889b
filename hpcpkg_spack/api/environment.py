"""``env``: the changes to environment variables that a recipe's hooks ask for."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from hpcpkg.package import EnvChanges
from hpcpkg_spack.api.errors import ProcessError

_SHELL_VARIABLES = frozenset({"SHLVL", "_", "PWD", "OLDPWD", "PS1", "PS2", "ENV"})


class _Change(NamedTuple):
    action: str  # a method of EnvChanges, or "append_flags", "remove" or "prune"
    name: str
    value: str = ""
    separator: str = ":"


class EnvironmentModifications:
    """A list of changes, to be applied in order."""

    def __init__(self, other: EnvironmentModifications | None = None) -> None:
        self.changes: list[_Change] = list(other.changes) if other else []

    def set(self, name: str, value: Any, *, force: bool = False, raw: bool = False) -> None:
        """Give ``name`` a value."""
        self.changes.append(_Change("set", name, str(value)))

    def unset(self, name: str) -> None:
        """Remove ``name``."""
        self.changes.append(_Change("unset", name))

    def set_path(self, name: str, elements: Iterable[Any], separator: str = ":") -> None:
        """Make ``name`` the list ``elements``."""
        self.set(name, separator.join(map(str, elements)))

    def prepend_path(self, name: str, path: Any, separator: str = ":") -> None:
        """Put ``path`` first in the list ``name``."""
        self.changes.append(_Change("prepend_path", name, str(path), separator))

    def append_path(self, name: str, path: Any, separator: str = ":") -> None:
        """Put ``path`` last in the list ``name``."""
        self.changes.append(_Change("append_path", name, str(path), separator))

    def append_flags(self, name: str, value: Any, sep: str = " ") -> None:
        """Add ``value`` to the end of the flags ``name``."""
        self.changes.append(_Change("append_flags", name, str(value), sep))

    def remove_path(self, name: str, path: Any, separator: str = ":") -> None:
        """Take ``path`` out of the list ``name``."""
        self.changes.append(_Change("remove", name, str(path), separator))

    def remove_flags(self, name: str, value: Any, sep: str = " ") -> None:
        """Take ``value`` out of the flags ``name``."""
        self.remove_path(name, value, sep)

    def prune_duplicate_paths(self, name: str, separator: str = ":") -> None:
        """Keep the first of equal entries in the list ``name``."""
        self.changes.append(_Change("prune", name, "", separator))

    def extend(self, other: EnvironmentModifications) -> None:
        """Add the changes of ``other``."""
        self.changes += other.changes

    def clear(self) -> None:
        """Forget all changes."""
        self.changes.clear()

    def apply_modifications(self, env: MutableMapping[str, str] | None = None) -> None:
        """Change ``env``, or the environment of this process."""
        target = os.environ if env is None else env
        for change in self.changes:
            value = _new_value(change, target.get(change.name))
            if value is None:
                target.pop(change.name, None)
            else:
                target[change.name] = value

    def as_env_changes(self) -> EnvChanges:
        """The changes that a receipt can store, which excludes removals from lists."""
        env = EnvChanges()
        for action, name, value, separator in self.changes:
            if action == "set":
                env.set(name, value)
            elif action == "unset":
                env.unset(name)
            elif action == "append_flags" and value:
                env.append_path(name, value, separator)
            elif action in ("prepend_path", "append_path"):
                entries = value.split(separator)[:: -1 if action == "prepend_path" else 1]
                for entry in filter(None, entries):
                    getattr(env, action)(name, entry, separator)
        return env

    @staticmethod
    def from_sourcing_file(filename: Any, *arguments: Any, **_: Any) -> EnvironmentModifications:
        """The changes that sourcing a bash script makes."""
        if not os.path.isfile(filename):
            raise ProcessError(f"cannot source {filename}: there is no such file")
        before = _environment_after(os.devnull)
        after = _environment_after(filename, *arguments)
        return EnvironmentModifications.from_environment_diff(before, after)

    @staticmethod
    def from_environment_diff(
        before: Mapping[str, str], after: Mapping[str, str], clean: bool = False
    ) -> EnvironmentModifications:
        """The changes that turn ``before`` into ``after``."""
        changes = EnvironmentModifications()
        for name in sorted({*before, *after} - _SHELL_VARIABLES):
            old, new = before.get(name), after.get(name)
            if new == old or not name.isidentifier():
                continue
            if new is None:
                changes.unset(name)
            elif name.endswith("PATH"):
                known = (old or "").split(":")
                changes.prepend_path(name, ":".join(e for e in new.split(":") if e not in known))
            else:
                changes.set(name, new)
        return changes


def _new_value(change: _Change, old: str | None) -> str | None:
    action, _, value, separator = change
    if action in ("set", "unset"):
        return value if action == "set" else None
    if action == "append_flags":
        return f"{old}{separator}{value}" if old else value
    entries = old.split(separator) if old else []
    others = [entry for entry in entries if entry != value]
    if action in ("remove", "prune"):
        return old and separator.join(others if action == "remove" else dict.fromkeys(entries))
    return separator.join([value, *others] if action == "prepend_path" else [*others, value])


def _environment_after(script: Any, *arguments: Any) -> dict[str, str]:
    command = ["bash", "-c", 'source "$0" "$@" >&2 && env -0', str(script), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if result.returncode:
        raise ProcessError(f"sourcing {script} failed", os.fsdecode(result.stderr))
    pairs = (entry.partition("=") for entry in os.fsdecode(result.stdout).split("\0") if entry)
    return {name: value for name, _, value in pairs}


@contextmanager
def set_env(**values: str | None) -> Iterator[None]:
    """Set variables, or remove those given as None, during a block."""

    def assign(settings: Mapping[str, str | None]) -> None:
        for name, value in settings.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    before = {name: os.environ.get(name) for name in values}
    assign(values)
    try:
        yield
    finally:
        assign(before)
