"""The help fits the screen, names every command, and has examples that hpcpkg accepts."""

import io
import re
import shlex
from itertools import takewhile

import pytest

from hpcpkg.cli import overview
from hpcpkg.cli.examples import FIRST_STEPS, examples_of, read_examples
from hpcpkg.cli.parser import (
    builtin_commands,
    command_names,
    command_parser,
    load_command,
    parse_command_line,
)
from hpcpkg.model.parser import parse_specs

GROUPED = " ".join(overview.JOBS.values()).split()


def words(text):
    return set(re.findall(r"[\w-]+", text))


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.slow
def test_the_overview_is_one_screen_with_every_command(hpcpkg):
    text = hpcpkg("--help").out
    assert text == hpcpkg("help").out == hpcpkg("help --help").out == hpcpkg("", 2).err
    assert words(text) >= set(command_names())
    assert len(text.splitlines()) < 24
    whole = hpcpkg("help --all").out
    assert {line.split()[0] for line in whole.splitlines() if line} >= {*command_names(), "-E,"}
    assert max(map(len, (text + whole).splitlines())) <= 80
    assert "\033" not in text + whole


def test_a_command_of_no_group_is_listed_with_its_summary(hpcpkg, monkeypatch):
    monkeypatch.delitem(overview.JOBS, "Write recipes")
    for line in ("help", "help --all"):
        assert re.search(r"\nOther:?\n  audit +Check recipes", hpcpkg(line).out)


def test_the_groups_name_only_commands_and_each_once():
    assert sorted(GROUPED) == sorted({*GROUPED} & {*builtin_commands()})


def test_colour_needs_a_terminal_that_wants_it(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = overview.overview(GROUPED, str, Terminal())
    monkeypatch.setenv("NO_COLOR", "1")
    plain = overview.overview(GROUPED, str, Terminal())
    assert coloured != plain == re.sub(r"\033\[\d+m", "", coloured)


@pytest.mark.slow
def test_each_command_ends_its_help_with_examples():
    for name in GROUPED:
        text = command_parser(name, load_command(name)).format_help()
        examples = examples_of(f"hpcpkg {name}")
        assert len(examples) >= 2, name
        assert all(each.line in text.partition("\nexamples:\n")[2] for each in examples), name
        assert max(map(len, text.splitlines())) <= 80, name


@pytest.mark.slow
def test_every_example_parses():
    own = (each for name in builtin_commands() for each in examples_of(f"hpcpkg {name}"))
    for example in (*read_examples(FIRST_STEPS), *own):
        for line in re.sub(r'^eval "\$\((.*)\)"$', r"\1", example.line).split(" && "):
            program, *given = takewhile(lambda word: word not in "|>", shlex.split(line))
            _, args = parse_command_line(given)
            assert program == "hpcpkg"
            if not getattr(args, "pip", False) and args.command_name != "diff":
                parse_specs(getattr(args, "specs", []))


def test_help_takes_a_command_and_its_action(hpcpkg):
    assert hpcpkg("help info").out == hpcpkg("info --help").out == hpcpkg("-h info").out
    text = hpcpkg("help env create").out
    assert "hpcpkg env create ml" in text and "hpcpkg env activate" not in text
    assert "did you mean install" in hpcpkg("help instal", 2).err
