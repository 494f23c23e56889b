"""Reads the command line, importing no command but the one that it names."""

from __future__ import annotations

import argparse
import os
import re
import sys
from argparse import REMAINDER, Action, ArgumentParser, HelpFormatter, Namespace, _SubParsersAction
from collections.abc import Iterator, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn, TextIO

from hpcpkg import __version__
from hpcpkg.base.errors import Command, HpcpkgError, UsageError
from hpcpkg.base.suggest import did_you_mean, nearest
from hpcpkg.cli import commands

_PLUGIN_GROUP = "hpcpkg.commands"
# Global options that may follow the command too, with the number of values that each takes.
_ANYWHERE = {"-e": 1, "--env": 1, "-E": 0, "--no-env": 0, "-c": 1, "--config": 1, "--debug": 0}

# hpcpkg speaks only English, and argparse's search for translations would slow every command.
vars(argparse)["_"] = lambda message: message


class Parser(ArgumentParser):
    """An argument parser that raises ``UsageError``, and reads ``-cuda`` as part of a spec."""

    def __init__(self, **options: Any) -> None:
        # Asking the terminal for its width would import shutil on every run.
        options.setdefault("formatter_class", lambda prog: HelpFormatter(prog, width=80))
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str, hint: str = "") -> NoReturn:
        raise UsageError(message, hint=hint, command=Command(*self.prog.split()[1:], "--help"))

    def format_help(self, formatter: HelpFormatter | None = None) -> str:
        from hpcpkg.cli.command_help import command_help

        return command_help(self)

    def parsers_for(self, words: Sequence[str]) -> Iterator[Parser]:
        """This parser, and then that of the action that ``words`` name."""
        yield self
        for actions in (each for each in self._actions if isinstance(each, _SubParsersAction)):
            if name := next((word for word in words if word in actions.choices), None):
                yield from actions.choices[name].parsers_for(words[words.index(name) + 1 :])

    def reject_unknown(self, unread: Sequence[str]) -> NoReturn:
        """Raise a usage error for arguments that no parser accepted."""
        flag = next((word for word in unread if word.startswith("--")), "").partition("=")[0]
        own = (each[2:] for each in self._option_string_actions if each.startswith("--"))
        meant = nearest(flag[2:], own, limit=1)
        hint = f"did you mean --{meant[0]}?" if meant else ""
        if not hint and self.get_default("command_line") is not None:
            hint = "the command to run goes after --"
        self.error(f"unrecognized arguments: {' '.join(unread)}", hint)

    def split_global_options(self, words: Sequence[str]) -> tuple[list[str], list[str]]:
        """``words`` in two parts: the command's own, and the global options among them."""
        parsers = list(self.parsers_for(words))
        if any(action.nargs == REMAINDER for each in parsers for action in each._actions):
            return list(words), []
        taken = {flag for each in parsers for flag in each._option_string_actions}
        if self.get_default("command_line") is not None:
            taken.add("-c")  # in `run python python -c CODE`, it is the -- that is missing
        own, others, wanted = [], [], 0
        for word in words:
            flag = word.partition("=")[0] if word.startswith("--") else word
            if wanted or (flag in _ANYWHERE and flag not in taken):
                wanted = 0 if wanted else _ANYWHERE.get(word, 0)
                others.append(word)
            else:
                own.append(word)
        return own, others

    def takes_spec(self) -> bool:
        """Whether specs are among the arguments."""
        return any(action.dest == "specs" for action in self._actions)

    def typed_options(self, words: Sequence[str], specs: Sequence[str]) -> list[str]:
        """The command's own options among ``words``, as they were typed."""

        def is_own(before: str, word: str) -> bool:
            if "--machine" in (before, word.partition("=")[0]):
                return False
            option = self._option_string_actions.get(before)
            return word not in specs or (option is not None and option.nargs != 0)

        return [word for before, word in zip(["", *words], words) if is_own(before, word)]

    def _check_value(self, action: Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            choices = [str(each) for each in action.choices]
            what = f"a value of {action.option_strings[-1]}" if action.option_strings else ""
            hint = did_you_mean(str(value), choices) or f"choose from {', '.join(choices)}"
            self.error(
                f"{value!r} is not {what or f'an argument that `{self.prog}` takes here'}", hint
            )

    def _parse_optional(self, arg_string: str) -> Any:
        if self.takes_spec() and re.match(r"-[A-Za-z_][A-Za-z_-]", arg_string):
            is_cluster = all(f"-{c}" in self._option_string_actions for c in arg_string[1:])
            if not is_cluster:
                return None
        return super()._parse_optional(arg_string)


def command_names() -> list[str]:
    """The name of every command, the plugins' too, sorted."""
    from hpcpkg.base.plugins import plugin_names

    return sorted({*builtin_commands(), *plugin_names(_PLUGIN_GROUP)})


def builtin_commands() -> list[str]:
    """The names of hpcpkg's own commands, which are the modules of ``cli/commands``."""
    files = (name for name in os.listdir(commands.__path__[0]) if not name.startswith("_"))
    return [name[:-3].replace("_", "-") for name in files if name.endswith(".py")]


def load_command(name: str) -> ModuleType:
    """The module of the command ``name``. Plugins are looked for only if it is not built in."""
    if name in builtin_commands():
        return import_module(f"{commands.__name__}.{name.replace('-', '_')}")
    from hpcpkg.base.plugins import load_plugin

    command: ModuleType | None = load_plugin(_PLUGIN_GROUP, name)
    if command is None:
        hint = did_you_mean(name, command_names())
        raise UsageError(f"there is no command {name!r}", hint=hint, command=Command("--help"))
    return command


def global_parser() -> Parser:
    """The parser of the options that go before a command."""
    parser = Parser(prog="hpcpkg", usage="hpcpkg [options] COMMAND ...", add_help=False)
    parser.add_argument("-h", "--help", action="store_true", help="show this help")
    parser.add_argument("-V", "--version", action="version", version=f"hpcpkg {__version__}")
    parser.add_argument("-d", "--debug", action="store_true", help="show tracebacks")
    parser.add_argument(
        "-c",
        "--config",
        dest="overrides",
        metavar="SECTION:KEY:VALUE",
        action="append",
        default=[],
        help="set one value of the configuration for this run",
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("-e", "--env", metavar="NAME|DIR", help="work in this environment")
    add("-E", "--no-env", action="store_true", help="leave the active environment out")
    add_machine(parser)
    return parser


def add_machine(parser: ArgumentParser) -> None:
    """Add ``--machine NAME``, which is stored as the override ``config:machine:NAME``."""
    parser.add_argument(
        "--machine",
        dest="overrides",
        metavar="NAME",
        action="append",
        type="config:machine:{}".format,
        help="work for the compute nodes of this profile in machines.yaml",
    )


def command_parser(name: str, command: ModuleType) -> Parser:
    """The parser of the arguments that follow the command ``name``."""
    parser = Parser(prog=f"hpcpkg {name}", description=command.__doc__)
    command.configure(parser)
    if parser.takes_spec():
        add_machine(parser)
    return parser


def split_at_command(words: Sequence[str]) -> Namespace:
    """The global options before the command. The rest, up to any ``--``, is in ``words``."""
    top = global_parser()
    top.add_argument("words", nargs=REMAINDER)
    return top.parse_args(words[: words.index("--")] if "--" in words else words)


def parse_command_line(argv: Sequence[str]) -> tuple[ModuleType, Namespace]:
    """The command that ``argv`` names, and its arguments.

    What follows ``--`` is in ``args.command_line``, for a command whose parser has that default.
    """
    words = list(argv)
    split = words.index("--") if "--" in words else len(words)
    args = split_at_command(words)
    if args.words[:1] == ["help"]:
        topic = [word for word in args.words[1:] if word != "help" and not word.startswith("-")]
        if not topic:
            _print_help(sys.stdout, is_long=bool({"-a", "--all"} & {*args.words}))
            sys.exit()
        args.words = [*topic, "--help"]
    elif not args.words:
        _print_help(sys.stdout if args.help else sys.stderr)
        sys.exit(0 if args.help else 2)
    elif args.help:
        args.words.insert(1, "--help")

    name, *rest = vars(args).pop("words")
    command = load_command(name)
    parser = command_parser(name, command)
    before = words[: split - len(rest) - 1]
    rest, late = parser.split_global_options(rest)
    if late:
        args = global_parser().parse_args([*before, *late])
    takes_command_line = parser.get_default("command_line") is not None
    args, unread = parser.parse_known_args(
        rest + ([] if takes_command_line else words[split:]), args
    )
    if takes_command_line:
        args.command_line = words[split + 1 :]
    # argparse stops collecting a list at the first option, and a spec may go on after one.
    if unread and "specs" in args and not any(re.match(r"--|-\w$", word) for word in unread):
        args.specs = [*args.specs, *unread]
    elif unread:
        *_, innermost = parser.parsers_for(rest)
        innermost.reject_unknown(unread)
    args.command_name = name
    args.typed_options = parser.typed_options(rest, getattr(args, "specs", None) or ())
    return command, args


def _print_help(stream: TextIO, is_long: bool = False) -> None:
    from hpcpkg.cli.overview import overview, summaries

    def summary_of(name: str) -> str:
        try:
            return (load_command(name).__doc__ or "").partition("\n")[0]
        except HpcpkgError as error:
            return error.cause

    if is_long:
        print(global_parser().format_help(), end="", file=stream)
    describe = summaries if is_long else overview
    print(describe(command_names(), summary_of, stream), file=stream, flush=True)
