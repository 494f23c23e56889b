"""The help of one command: its usage, its arguments and its examples."""

from __future__ import annotations

import re
import sys
from argparse import SUPPRESS, Action, ArgumentParser, HelpFormatter, _HelpAction, _SubParsersAction
from copy import copy

from hpcpkg.cli.examples import example_lines, examples_of
from hpcpkg.cli.terminal import styled


class _Formatter(HelpFormatter):
    """Names an option's value once, as in ``-j, --jobs N``."""

    def _format_action_invocation(self, action: Action) -> str:
        if not action.option_strings or action.nargs == 0:
            return super()._format_action_invocation(action)
        value = self._format_args(action, action.dest.upper())
        return f"{', '.join(action.option_strings)} {value}"


def command_help(parser: ArgumentParser) -> str:
    """The text of ``--help``, in colour if stdout shows it."""
    plain = copy(parser)
    plain.usage = usage_line(parser)
    plain.formatter_class = lambda prog: _Formatter(prog, max_help_position=26, width=80)
    vars(plain)["color"] = False  # Python 3.14 has colours of its own, and other rules for them
    lines = ArgumentParser.format_help(plain).splitlines()
    if examples := examples_of(parser.prog):
        lines += ["", "examples:", *example_lines(examples, sys.stdout)]
    text = "".join(f"{line}\n" for line in lines)
    return re.sub(r"(?m)^(?:usage:|[a-z ]+:$)", lambda m: styled(m[0], "bold", sys.stdout), text)


def usage_line(parser: ArgumentParser) -> str:
    """One line that is the same under every Python, which argparse's own is not."""
    if parser.usage:
        return parser.usage
    words = ["[options]"] if any(each.option_strings for each in shown_arguments(parser)) else []
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            words.append("ACTION ...")
        elif not action.option_strings:
            forms = {"?": "[{}]", "*": "[{} ...]", "+": "{} ..."}
            words.append(forms.get(str(action.nargs), "{}").format(placeholder(action)))
        elif action.required:
            words.append(f"{action.option_strings[0]} {placeholder(action)}")
    return " ".join([parser.prog, *words])


def shown_arguments(parser: ArgumentParser) -> list[Action]:
    """The options and positional arguments, without --help and the hidden ones."""
    shown = (each for each in parser._actions if each.help != SUPPRESS)
    return [each for each in shown if not isinstance(each, (_HelpAction, _SubParsersAction))]


def placeholder(action: Action) -> str:
    """What stands for an argument's value."""
    if action.metavar or not action.choices:
        return str(action.metavar or action.dest.upper())
    return "{" + ",".join(map(str, action.choices)) + "}"
