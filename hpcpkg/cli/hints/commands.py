"""Names hpcpkg's command for a command or an option of pip, conda or uv."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from hpcpkg.base.errors import Command, HpcpkgError, UsageError
from hpcpkg.cli.arguments import global_options
from hpcpkg.cli.hints.pip_list import environment_of, in_environment
from hpcpkg.cli.hints.specs import request_error
from hpcpkg.cli.hints.translation import translate
from hpcpkg.cli.parser import command_names
from hpcpkg.workspace import Workspace


class _Ours(NamedTuple):
    command: str
    does: str
    takes: str = ""  # "specs", "names" or "words": what it takes of the arguments


_FIND = _Ours("find", "lists what is installed; hpcpkg.lock pins an environment")
_UPGRADE = _Ours("upgrade", "moves an environment to newer versions", "names")
_INSTALL = _Ours("install", "installs packages, or all of an environment", "specs")
_CREATE = _Ours("env create", "makes an environment, which is a venv too", "words")
_ACTIVATE = _Ours("env activate", "uses an environment in this shell", "words")
_OURS = {
    **dict.fromkeys(["freeze", "ls", "installed", "pip list", "conda list", "env export"], _FIND),
    **dict.fromkeys(["update", "up"], _UPGRADE),
    **dict.fromkeys(["sync", "i", "build"], _INSTALL),
    **dict.fromkeys(["env update", "env sync"], _INSTALL._replace(takes="")),
    **dict.fromkeys(["init", "venv", "new", "virtualenv"], _CREATE),
    **dict.fromkeys(["activate", "shell", "workon"], _ACTIVATE),
    **dict.fromkeys(["lock", "compile"], _Ours("concretize", "writes an environment's lockfile")),
    **dict.fromkeys(["autoremove", "prune"], _Ours("gc", "removes what nothing needs")),
    "avail": _Ours("list", "names the packages that have recipes", "words"),
    "cache": _Ours("clean", "removes build trees and caches"),
    "check": _Ours("verify", "checks what is installed"),
    "deactivate": _Ours("env deactivate", "leaves the environment"),
    "download": _Ours("fetch -D", "downloads sources", "specs"),
    **dict.fromkeys(["rdepends", "whoneeds"], _Ours("dependents", "lists what needs it", "specs")),
    **dict.fromkeys(["deps", "depends"], _Ours("dependencies", "lists what it needs", "specs")),
    "patch": _Ours("stage", "unpacks the source and patches it", "specs"),
    "envs": _Ours("env list", "lists the environments"),
    "rm": _Ours("remove", "takes a package out of an environment", "specs"),
    "show": _Ours("info", "describes a package", "specs"),
    "tree": _Ours("graph", "draws the dependencies", "specs"),
    "version": _Ours("--version", "prints the version"),
    "pip install": _Ours("add --pip", "adds a package from PyPI to an environment", "words"),
    "pip uninstall": _Ours("remove --pip", "takes a package out of the pip list", "words"),
}
_NEED_ENVIRONMENT = ("upgrade", "concretize", "remove")
_TOOLS = {
    **dict.fromkeys(["pip", "pip3"], "pip"),
    **dict.fromkeys(["conda", "mamba", "micromamba", "uv", "pixi", "poetry"], "conda"),
}
# Their options of installing, and whether each takes a value.
_OPTIONS = {
    **dict.fromkeys(["-r", "--requirement", "--file", "-e", "--editable"], True),
    **dict.fromkeys(["-c", "--channel", "-n", "--name"], True),
    **dict.fromkeys(["-y", "--yes", "--user", "--upgrade", "--no-cache-dir", "-q"], False),
}
_AS_ITEM = {"--requirement": "-r", "--file": "-r", "-r": "-r", "--editable": "-e", "-e": "-e"}


def command_error(
    args: Namespace, workspace: Workspace, words: Sequence[str], error: HpcpkgError
) -> HpcpkgError | None:
    """A better ``error`` if ``words``, which follow the global options, are another tool's."""
    name, *rest = words
    ours = command_names()
    tool = "" if name in ours else _TOOLS.get(name, "")
    if tool and rest[:1] == ["pip"]:
        tool, rest = "pip", rest[1:]
    if tool and rest:
        name, *rest = rest
    action = f"{tool or name} {name if tool else ''.join(rest[:1])}"
    if action in _OURS:
        return _renamed(args, workspace, error, _OURS[action], rest if tool else rest[1:])
    if name in _OURS and name not in ours:
        return _renamed(args, workspace, error, _OURS[name], rest)
    if action == "env create" or name == "create":
        return _creating(workspace, rest[1:] if name == "env" else rest, name == "env")
    if name in ("install", "add") and (better := _installing(args, workspace, name, rest)):
        return better
    if name == "list" and "--outdated" in rest:
        does = "lists an environment's newer versions"
        return _renamed(args, workspace, error, _Ours("outdated", does), [])
    if tool and name in ours:
        takes = "specs" if name in ("install", "add", "remove", "uninstall", "info") else "words"
        return _renamed(args, workspace, error, _Ours(name, f"needs no `{words[0]}`", takes), rest)
    if tool:
        return _renamed(args, workspace, error, _OURS["pip install"], [])
    return None


def _renamed(
    args: Namespace, workspace: Workspace, error: HpcpkgError, ours: _Ours, rest: Sequence[str]
) -> HpcpkgError:
    """``error``, with our command and those of the arguments ``rest`` that it takes."""
    words, hint = ours.command.split(), f"`hpcpkg {ours.command}` {ours.does}"
    items, options = _split(rest)
    if "-n" in options and words[0] == "env":
        items = [options["-n"]]
    given = items if ours.takes else []
    if ours.takes in ("specs", "names"):
        given = [word.spec or word.typed for word in translate(workspace, items)]
    if ours.takes == "names":
        given = [re.split(r"[@+~]", each)[0] for each in given]
    has_environment = bool(environment_of(args, workspace))
    command = Command(*words, *given, global_options=global_options(args))
    if "--pip" in words and given:
        lines = [[*words, *chain.from_iterable(map(_pip_arguments, given))], ["install"]]
        command = in_environment(args, workspace, *lines)
    elif ours == _CREATE and not given:
        command = Command(*words, "-d", ".")
    elif (
        "--pip" in words
        or (words[0] in (*_NEED_ENVIRONMENT, "outdated") and not has_environment)
        or (ours.takes == "specs" and not given and (words[0] == "info" or not has_environment))
    ):
        command = Command(words[0], "--help")
    return error.replace(hint=hint, command=command)


def _pip_arguments(item: str) -> list[str]:
    return re.sub("^-e ", "--editable ", item).split(" ", 1) if item.startswith("-") else [item]


def _split(rest: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The requirements in ``rest``, with ``-r FILE`` as one, and the other options."""
    items, options, words = [], {}, iter(rest)
    for word in words:
        flag, equals, value = word.partition("=") if word.startswith("--") else (word, "", "")
        if _OPTIONS.get(flag) and not equals:
            value = next(words, "")
        if flag in _AS_ITEM and value:
            items.append(f"{_AS_ITEM[flag]} {value}")
        elif flag.startswith("-"):
            options[{"--name": "-n", "--channel": "-c"}.get(flag, flag)] = value
        else:
            items.append(word)
    return items, options


def _creating(workspace: Workspace, rest: Sequence[str], is_env: bool) -> HpcpkgError | None:
    """The error for conda's ``create -n NAME PACKAGE...``."""
    items, options = _split(rest)
    name = options.get("-n")
    # Our own `create -n NAME URL` writes a recipe.
    if not name or (not is_env and any(re.search(r"/|\.(t|zip|whl)", each) for each in items)):
        return None
    words = translate(workspace, items)
    specs = [word.spec for word in words if not word.pip]
    command = None
    for adding, given in ((["--pip"], [a for word in words for a in word.pip]), ([], specs)):
        if given:
            command = Command("add", *adding, *given, global_options=["-e", name], then=command)
    return UsageError(
        "an environment is made by `env create NAME`, and given its packages by `add`",
        command=Command("env", "create", name, then=command),
    )


def _installing(
    args: Namespace, workspace: Workspace, name: str, rest: Sequence[str]
) -> HpcpkgError | None:
    """The error for ``install`` or ``add`` with an option of pip's or conda's."""
    items, options = _split(rest)
    editable = [each[3:] for each in items if each.startswith("-e ")]
    if name == "add" and {"--pip", "-r", "--requirement", "--editable"} & {*rest}:
        if "-e" not in rest or not all(map(_is_python_project, editable)):
            return None
        error = UsageError("-e names the environment, and --editable a project of your own")
        return _renamed(args, workspace, error, _OURS["pip install"], rest)
    is_ours = ":" in options.get("-c", "") or options.keys() - _OPTIONS.keys()
    if is_ours or not all(map(_is_python_project, editable)) or not items:
        return None
    if not options and not any(each.startswith("-") for each in items):
        return None
    flag = next(word for word in rest if word.partition("=")[0] in _OPTIONS)
    cause = f"this {flag} is pip's or conda's, and not an option of `hpcpkg {name}`"
    again = Namespace(**vars(args), command_name=name, typed_options=[], add=False)
    again.env, again.dry_run, again.only_concrete = options.get("-n") or args.env, False, False
    if "--upgrade" in options:
        return _renamed(again, workspace, UsageError(cause), _UPGRADE, items)
    if again.env != args.env:
        workspace = workspace.in_environment(again.env)
    if better := request_error(again, workspace, items):
        return UsageError(cause, hint=better.hint, command=better.suggestion)
    head = [name, "--add"] if name == "install" and workspace.environment else [name]
    return UsageError(cause, command=Command(*head, *items, global_options=global_options(again)))


def _is_python_project(folder: str) -> bool:
    def has(*names: str) -> bool:
        return any(os.path.exists(os.path.join(folder, name)) for name in names)

    return has("pyproject.toml", "setup.py") and not has("hpcpkg.yaml", "spack.yaml")
