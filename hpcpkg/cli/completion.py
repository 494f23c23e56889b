"""Tab completion: finds the words that may come next on a command line, for every shell."""

from __future__ import annotations

import re
import shlex
from argparse import SUPPRESS, Action, ArgumentParser, _SubParsersAction
from collections.abc import Iterable
from contextlib import suppress

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.cli.arguments import TAKES_INSTALLED
from hpcpkg.cli.parser import Parser, command_names, global_parser, load_command
from hpcpkg.cli.spec_completion import SpecCompleter
from hpcpkg.workspace import Workspace


def completions(workspace: Workspace, line: str, replaced: str | None = None) -> list[str]:
    """The words that could end ``line``, which runs up to the cursor.

    bash replaces only ``replaced``, what follows the last ``=``, ``:`` or ``@`` of the word.
    """
    *before, word = _split(line)
    # An error in the middle of someone's typing would help nobody.
    with suppress(HpcpkgError, OSError):
        found = {each for each in _candidates(workspace, before[1:], word) if each.startswith(word)}
        kept = len(word) - len(replaced) if replaced is not None and word.endswith(replaced) else 0
        return sorted(each[kept:] for each in found)
    return []


def _split(line: str) -> list[str]:
    """The words of ``line``, of which the last may be empty or have its quote open."""
    for closing in ("", "'", '"'):
        with suppress(ValueError):
            *before, word = shlex.split(f"{line}\0{closing}")
            return [*before, word[:-1]]
    return [""]


class _Position:
    """Follows the words so far through the parsers of the command and of its action."""

    def __init__(self, words: list[str]) -> None:
        self.command = ""
        self.option: Action | None = None  # the one that waits for its value
        self.values: list[str] = []  # of the last positional argument
        self._enter(global_parser())
        for word in words:
            self._advance(word)

    def _enter(self, parser: ArgumentParser) -> None:
        shown = [action for action in parser._actions if action.help != SUPPRESS]
        self.options = {flag: action for action in shown for flag in action.option_strings}
        self.positionals = [action for action in shown if not action.option_strings]

    def _advance(self, word: str) -> None:
        if self.option:
            self.option = None
        elif word.startswith("-"):
            action = self.options.get(word)
            self.option = action if action and action.nargs != 0 else None
        elif not self.command and word != "help":
            self.command, parser = word, Parser(prog=f"hpcpkg {word}")
            load_command(word).configure(parser)
            self._enter(parser)
        elif self.positionals and isinstance(self.positionals[0], _SubParsersAction):
            self._enter(self.positionals[0].choices.get(word) or Parser())
        elif self.positionals and self.positionals[0].nargs in ("*", "+"):
            self.values.append(word)
        else:
            del self.positionals[:1]


def _candidates(workspace: Workspace, before: list[str], word: str) -> Iterable[str]:
    if "--" in before:
        return ()
    at = _Position(before)
    if at.option:
        return _values(workspace, at.option, at, word)
    if given := re.match(r"(--[\w-]+)=(.*)", word):
        option = at.options.get(given[1])
        values = _values(workspace, option, at, given[2]) if option else ()
        return (f"{given[1]}={value}" for value in values)
    if word.startswith("-"):
        return at.options
    if not at.command:
        return command_names()
    return _values(workspace, at.positionals[0], at, word) if at.positionals else ()


def _values(workspace: Workspace, action: Action, at: _Position, word: str) -> Iterable[str]:
    if action.choices:
        return map(str, action.choices)
    if action.dest == "specs":
        is_installed = bool(re.fullmatch(TAKES_INSTALLED, at.command))
        return SpecCompleter(workspace, is_installed).complete(" ".join(at.values), word)
    if action.dest in ("package", "packages"):
        return workspace.catalog.names()
    if "--machine" in action.option_strings:
        return workspace.config.machines
    return ()
