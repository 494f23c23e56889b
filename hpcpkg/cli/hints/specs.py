"""Explains a request that was written for pip or conda, on the command line or in a manifest."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.base.suggest import NEAR_MISS, nearest
from hpcpkg.cli.arguments import TAKES_INSTALLED, global_options
from hpcpkg.cli.hints.names import pypi_name
from hpcpkg.cli.hints.pip_list import elsewhere, in_environment
from hpcpkg.cli.hints.requirements import OPERATOR
from hpcpkg.cli.hints.translation import Word, translate
from hpcpkg.config.entry import Entry
from hpcpkg.environments.errors import MoreThanName
from hpcpkg.model.parser import parse_specs
from hpcpkg.model.pip import PREFIX
from hpcpkg.workspace import Workspace

NEXT_LINE = "\n      "  # of a hint, under the text of its first
_MOST_EXPLAINED = 10
_WORTH_NAMING = 0.7  # how alike a name has to be
# The commands that are given what the user wants to have, for which pip may stand in.
_WANTING = ("add", "install", "spec", "info")


def request_error(
    args: Namespace, workspace: Workspace, arguments: Sequence[str]
) -> HpcpkgError | None:
    """The error for ``arguments`` as the command's specs; None if no word of them is foreign."""
    words = translate(workspace, arguments)
    if not re.fullmatch(f"{TAKES_INSTALLED}|info|log|remove", args.command_name):
        words = _with_gpu(workspace, words)
    if args.command_name == "remove" and (listed := _in_pip_list(workspace, words)):
        command = in_environment(args, workspace, ["remove", "--pip", *listed])
        return HpcpkgError(f"{listed[0]} is in the pip list, and not in specs", command=command)
    if args.command_name not in _WANTING:
        words = [_without_pip(args, workspace, word) for word in words]
    elif args.command_name == "info":
        words = [w._replace(lacking="", pip=()) if w.lacking else w for w in words]
    foreign = [word for word in words if word.is_foreign]
    if not foreign:
        return None
    if args.command_name == "upgrade":
        from hpcpkg.environments.changes.upgrading import names_to_upgrade

        try:
            names_to_upgrade(workspace, arguments)
        except MoreThanName as error:  # which is the cause, whatever the name
            return error.replace(command=error.suggestion or _command(args, workspace, words))
        except HpcpkgError:
            pass  # a name is wrong, or nothing is locked
    suggestion = _command(args, workspace, words)
    hint = _hint(args, workspace, foreign, suggestion)
    return HpcpkgError(_cause(foreign[0]), hint=hint, command=suggestion)


def manifest_error(args: Namespace, workspace: Workspace, error: HpcpkgError) -> HpcpkgError | None:
    """The error for the manifest's foreign specs, if ``error`` is about one of them."""
    environment = workspace.require_environment()
    listed = environment.manifest.items("specs")
    found = [
        (entries, words)
        for entries in _spec_entries([*listed, *environment.manifest.items("definitions")])
        for words in [_with_gpu(workspace, translate(workspace, [*map(Entry.text, entries)]))]
        if any(word.is_foreign for word in words)
    ]
    foreign = [word for _, words in found for word in words if word.is_foreign]
    said = "\n".join([error.cause, *error.details]).lower()
    names = (re.split(r"[^\w.-]", word.typed.lstrip("^").lower())[0] for word in foreign)
    if not any(name in said for name in names):
        return None
    cause = f"{found[0][0][0].origin}: {_cause(foreign[0])}"
    command, items = None, [entry for entries, _ in found for entry in entries]
    is_plain = all(e in listed and e.origin.file == str(environment.manifest_path) for e in items)
    if (
        is_plain
        and all(w.pip or not w.lacking for w in foreign)
        and not _has_typo(workspace, foreign)
    ):
        adding = _adding([_from(environment.folder, w) for _, words in found for w in words])
        texts = [entry.text() for entry in items]
        removing = ["remove", *["--"] * any(text.startswith("-") for text in texts), *texts]
        command = in_environment(args, workspace, removing, *adding)
    return HpcpkgError(cause, hint=_hint(args, workspace, foreign, command), command=command)


def _from(folder: Path, word: Word) -> Word:
    """``word``, with its path, if it has one, taken from ``folder``."""
    if len(word.pip) < 2:
        return word
    return word._replace(pip=(word.pip[0], os.path.relpath(folder / word.pip[1])))


def _spec_entries(items: Iterable[Entry]) -> Iterator[list[Entry]]:
    """The entries of each spec. YAML makes two items of ``[numpy>=1,<2]``."""
    texts: list[list[Entry]] = []
    for item in items:
        if isinstance(item.value, dict):
            lists = (v for key, v in item.value.items() if key not in ("needs", "exclude"))
            yield from _spec_entries(each for each in lists if isinstance(each.value, list))
        elif isinstance(item.value, list):
            yield from _spec_entries(item.value)
        elif item.value and texts and re.match(OPERATOR, item.value):
            texts[-1].append(item)
        elif item.value:
            texts.append([item])
    yield from texts


def _in_pip_list(workspace: Workspace, words: Iterable[Word]) -> list[str]:
    """The names among ``words`` that the environment's pip list asks for."""
    listed = workspace.environment and workspace.environment.pip_list
    projects = {each.project for each in listed.requirements} if listed else set()
    return [name for word in words if word.name and (name := pypi_name(word.name)) in projects]


def _without_pip(args: Namespace, workspace: Workspace, word: Word) -> Word:
    """``word`` for a command that adds nothing. It may name what a pip list has brought."""
    if not word.is_foreign:
        return word
    lockfile = workspace.environment and workspace.environment.lockfile
    locked = {node.name for node in lockfile.graph.nodes.values()} if lockfile else set()
    recipe, from_pip = re.split(r"[@+~ ]", word.spec)[0], PREFIX + pypi_name(word.name)
    names = (name for name in (recipe, from_pip) if name)
    present = next((name for name in names if name in locked or workspace.store.homes(name)), "")
    if word.name and present == from_pip and word.typed == word.name:
        takes_projects = args.command_name in ("find", "upgrade")
        return Word(word.typed, word.typed if takes_projects else from_pip, name=word.name)
    if word.spec:
        return word._replace(pip=())
    # Left as it is, a pin would be a variant that every install matches.
    return word if "==" in word.typed else Word(word.typed, word.typed)


def _cause(word: Word) -> str:
    if word.name:
        return f"there is no package named {word.name}"
    return f"{word.typed} is written for pip or conda, and is not a spec"


def _hint(
    args: Namespace, workspace: Workspace, foreign: Sequence[Word], command: Command | None
) -> str:
    parts = []
    for word in foreign[:_MOST_EXPLAINED]:
        subject = "it" if len(foreign) == 1 else word.typed
        if word.spec:
            lacking = ", but no recipe has such a version" if word.lacking else ""
            parts += [f"in hpcpkg {subject} is {word.spec}{lacking}", *word.notes]
        elif word.name:
            if near := _near_names(workspace, word, _WORTH_NAMING):
                parts.append(f"did you mean {' or '.join(near)}?")
            parts += elsewhere(args, workspace, word.pip[0], command)
        else:
            parts.append(f"{subject} goes in an environment's pip list")
    return NEXT_LINE.join(dict.fromkeys(parts))


def _near_names(workspace: Workspace, word: Word, cutoff: float) -> list[str]:
    """The recipes whose names, with py- or without, are like that of a word that has none."""
    if word.spec or not word.name or pypi_name(word.name) != word.name.removeprefix("py-"):
        return []
    names = [*workspace.catalog.names(), *workspace.catalog.providers]
    known = {**{name.removeprefix("py-"): name for name in names}, **dict(zip(names, names))}
    return list(dict.fromkeys(known[each] for each in nearest(word.name, known, 3, cutoff)))


def _has_typo(workspace: Workspace, words: Sequence[Word]) -> bool:
    """Whether a name is nearly a recipe's. PyPI may well have a stranger's package of that name."""
    unknown = [word for word in words if not word.spec][:_MOST_EXPLAINED]
    return any(_near_names(workspace, word, NEAR_MISS) for word in unknown)


def _command(args: Namespace, workspace: Workspace, words: Sequence[Word]) -> Command | None:
    """The command line with ``words`` translated, or the nearest one that can succeed."""
    options = global_options(args)
    if lacking := next((word.lacking for word in words if word.lacking and not word.pip), ""):
        return Command("info", lacking, global_options=options)
    if _has_typo(workspace, words):
        return None
    if any(word.pip for word in words):
        if args.command_name not in _WANTING:
            return Command("find", global_options=options)
        installing = [["install"]] if args.command_name == "install" and not args.dry_run else []
        return in_environment(args, workspace, *_adding(words), *installing)
    text = " ".join(word.spec for word in words)
    is_absent = re.fullmatch(TAKES_INSTALLED, args.command_name) and not _is_installed(
        workspace, text
    )
    # `upgrade` takes names alone.
    if is_absent or (args.command_name == "upgrade" and re.search("[@+~]", text)):
        head = ["install", "--add"] if workspace.environment else ["install"]
        return Command(*head, specs=[text], global_options=options)
    head = [args.command_name, *args.typed_options]
    if args.command_name == "install" and workspace.environment:
        head += [] if args.add or args.dry_run or args.only_concrete else ["--add"]
    elif args.command_name == "add" and not workspace.environment:
        return in_environment(args, workspace, [*head, *(word.spec for word in words)])
    if command_line := getattr(args, "command_line", None):
        return Command(*head, text, "--", *command_line, global_options=options)
    return Command(*head, specs=[text], global_options=options)


def _is_installed(workspace: Workspace, text: str) -> bool:
    return all(map(workspace.store.matching, parse_specs(text)))


def _with_gpu(workspace: Workspace, words: Sequence[Word]) -> list[Word]:
    """``words``, with a GPU for those that came to have +cuda, if the machine has none."""
    if any("cuda_arch" in word.typed for word in words):
        return list(words)
    note = "this machine has no GPU, so cuda_arch has to name one: 80 is the A100"
    return [
        word._replace(spec=f"{word.spec} cuda_arch=80", notes=(*word.notes, note))
        if word.spec.endswith("+cuda")
        and "+cuda" not in word.typed
        and not workspace.host.cuda_arch
        else word
        for word in words
    ]


def _adding(words: Sequence[Word]) -> list[list[str]]:
    """The commands that put each of ``words`` in the list of an environment that can hold it."""
    specs = [word.spec for word in words if not word.pip]
    requirements = [argument for word in words for argument in word.pip]
    return [["add", *specs]] * bool(specs) + [["add", "--pip", *requirements]] * bool(requirements)
