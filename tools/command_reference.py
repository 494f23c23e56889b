"""Writes the manual's command reference and the man pages, from the command-line parsers.

    python tools/command_reference.py

tests/docs/test_command_reference.py fails while they are out of date.
"""

from __future__ import annotations

import inspect
from argparse import ArgumentParser, _SubParsersAction
from collections.abc import Iterator
from pathlib import Path

from argparse_manpage.manpage import Manpage

from hpcpkg.cli.command_help import placeholder, shown_arguments, usage_line
from hpcpkg.cli.examples import FIRST_STEPS, Example, example_lines, examples_of, read_examples
from hpcpkg.cli.overview import by_job
from hpcpkg.cli.parser import builtin_commands, command_parser, global_parser, load_command

CHECKOUT = Path(__file__).parent.parent
REFERENCE = CHECKOUT / "docs/reference/commands.md"
MAN_PAGES = CHECKOUT / "share/man/man1"
ABOUT = "a from-source package manager for supercomputers"
DESCRIPTION = (
    "hpcpkg picks versions of compilers, MPI, CUDA and libraries that fit together, builds each"
    " package into a prefix of its own, and writes module files. It needs no root."
)
MAN_FOOTER = """\
.SH ENVIRONMENT
.TP
.B HPCPKG_ROOT
The folder of the store, the modules, the caches and the user's configuration; by default ~/.hpcpkg.
.TP
.B HPCPKG_ENV
The active environment.
.SH SEE ALSO
The manual, in the docs folder of hpcpkg's source.
"""
HEADING = """\
<!-- Written by tools/command_reference.py from the parsers in hpcpkg/cli. Do not edit. -->

# Commands

`hpcpkg help COMMAND`, `hpcpkg COMMAND --help` and `man hpcpkg-COMMAND` show the same text. Results
go to standard output and messages to standard error. The exit status is 0 for success, 1 for a
failure, 2 for wrong usage and 130 after Ctrl-C.
"""


def generated_files() -> dict[Path, str]:
    """The text that each generated file should have."""
    parsers = {
        name: command_parser(name, load_command(name)) for name in sorted(builtin_commands())
    }
    top = global_parser()
    jobs = by_job(parsers)
    rows = (
        f"| {job if name == names[0] else ''} | [`{name}`](#hpcpkg-{name}) |"
        f" {_summary(parsers[name])} |"
        for job, names in jobs.items()
        for name in names
    )
    lines = [HEADING, "| Job | Command | Purpose |", "|---|---|---|", *rows, ""]
    lines += ["## Global options", "", *_usage_block(top), *_table(top)]
    for parser in parsers.values():
        lines += _section(parser, "##", parser.description or "")
    files = {REFERENCE: "\n".join(lines).rstrip() + "\n"}

    listing = [".SH COMMANDS"]
    for job, names in jobs.items():
        listing.append(f".SS {job}")
        listing += (f".TP\n.BR hpcpkg-{name} (1)\n{_summary(parsers[name])}" for name in names)
    listing.append(_man_examples(read_examples(FIRST_STEPS)) + MAN_FOOTER)
    top.description = DESCRIPTION
    files[MAN_PAGES / "hpcpkg.1"] = _man_page(top, ABOUT) + "\n".join(listing)
    for name, parser in parsers.items():
        ending = _man_examples(examples_of(parser.prog)) + ".SH SEE ALSO\n.BR hpcpkg (1)\n"
        files[MAN_PAGES / f"hpcpkg-{name}.1"] = _man_page(parser, _summary(parser)) + ending
    return files


def _section(parser: ArgumentParser, level: str, description: str) -> Iterator[str]:
    yield from (f"{level} {parser.prog}", "", inspect.cleandoc(description), "")
    yield from _usage_block(parser)
    yield from _table(parser)
    if level == "##" and (examples := examples_of(parser.prog)):
        yield from ("```sh", *(line.strip() for line in example_lines(examples)), "```", "")
    for action, text, aliases in _subcommands(parser):
        also = "".join(f" Also `{alias}`." for alias in aliases)
        yield from _section(action, f"{level}#", f"{text[0].upper()}{text[1:]}.{also}")


def _subcommands(parser: ArgumentParser) -> Iterator[tuple[ArgumentParser, str, list[str]]]:
    """The parser, help and aliases of each action of a command. One without help is internal."""
    for group in (each for each in parser._actions if isinstance(each, _SubParsersAction)):
        for listed in group._choices_actions:
            action = group.choices[listed.dest]
            names = [name for name, other in group.choices.items() if other is action]
            yield action, listed.help or "", names[1:]


def _usage_block(parser: ArgumentParser) -> list[str]:
    return ["```text", usage_line(parser), "```", ""]


def _table(parser: ArgumentParser) -> Iterator[str]:
    if arguments := shown_arguments(parser):
        yield from ("| Argument | Meaning |", "|---|---|")
        for action in arguments:
            value = [] if action.nargs == 0 else [placeholder(action)]
            name = " ".join([", ".join(action.option_strings), *value]).strip()
            yield f"| `{name.replace('|', ' or ')}` | {action.help} |"
        yield ""


def _summary(parser: ArgumentParser) -> str:
    return (parser.description or "").partition("\n")[0]


def _man_page(parser: ArgumentParser, summary: str) -> str:
    for each in (parser, *(action for action, _, _ in _subcommands(parser))):
        each.usage = usage_line(each)
        each.description = parser.description if each is parser else None  # an action has its help
    data = {"project_name": "hpcpkg", "manual_title": "hpcpkg manual", "description": summary}
    page = Manpage(parser, {**data, "date": " "}, format="single-commands-section")
    page.prog = parser.prog.replace(" ", "-")
    return str(page).replace(".SH\nPOSITIONAL ARGUMENTS", ".SH ACTIONS")


def _man_examples(examples: list[Example]) -> str:
    """The section of examples, in which roff may turn no character into a typographic one."""
    literal = str.maketrans({"-": r"\-", "'": r"\(aq", "~": r"\(ti", "^": r"\(ha", "`": r"\(ga"})
    entries = (f".TP\n\\fB{line}\\fR\n{purpose}\n".translate(literal) for line, purpose in examples)
    return "".join([".SH EXAMPLES\n", *entries]) if examples else ""


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
