"""Points to an environment's pip list, for the packages that have no recipe."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence

from hpcpkg.base.errors import Command
from hpcpkg.environment_files.environment import names_in
from hpcpkg.recipe.formats import NATIVE
from hpcpkg.workspace import Workspace

_NEW_ENVIRONMENT = "myenv"


def is_for_pip(args: Namespace) -> bool:
    """Whether the command's arguments are for the pip list, and so are not specs."""
    return any(getattr(args, name, None) for name in ("pip", "requirement", "editable"))


def in_environment(args: Namespace, workspace: Workspace, *lines: Sequence[str]) -> Command:
    """The commands ``lines``, for the environment in use. If there is none, the first makes one."""
    place = environment_of(args, workspace)
    options, command = ["-e", place or _NEW_ENVIRONMENT], None
    for words in reversed(lines):
        command = Command(*words, global_options=options, then=command)
    if command and (place or _NEW_ENVIRONMENT in names_in(workspace.root)):
        return command
    return Command("env", "create", _NEW_ENVIRONMENT, then=command)


def environment_of(args: Namespace, workspace: Workspace) -> str:
    """What ``-e`` takes for the environment in use; empty if there is none."""
    return str(args.env or (workspace.environment.name if workspace.environment else ""))


def elsewhere(
    args: Namespace, workspace: Workspace, requirement: str, suggestion: Command | None = None
) -> list[str]:
    """Advice on where else to look for a package that has no recipe, beside a ``suggestion``."""
    options = ["-e", environment_of(args, workspace) or "ENV"]
    adding = Command("add", "--pip", requirement, global_options=options)
    if suggestion and "add --pip" in str(suggestion):
        advice = ["if it is on PyPI, it goes in an environment's pip list"]
    else:
        advice = [f"if it is on PyPI: `{adding}`"]
    if all(each.format.name == NATIVE for each in workspace.catalog.repositories):
        advice.append("Spack's recipes may have it: clone spack-packages, then `hpcpkg repo add`")
    return advice
