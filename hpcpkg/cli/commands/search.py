"""Find packages by words in their names and descriptions.

A package must have every word. The best matches come first, and [+] marks what is installed.
"""

from __future__ import annotations

import json
import re
import sys
from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import UsageError
from hpcpkg.base.secrets import mask
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.cli.fitting import screen_size, shortened
from hpcpkg.cli.hints.names import pypi_name, recipe_for
from hpcpkg.cli.hints.pip_list import elsewhere
from hpcpkg.cli.terminal import say, styled
from hpcpkg.ops.search import Match, search
from hpcpkg.workspace import Workspace

_WIDEST_NAME = 28  # a longer name shortens its own description, and not every one


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("words", metavar="WORD", nargs="+", help="a word, or part of a name")
    add("-a", "--all", action="store_true", help="on a terminal, do not stop after one screen")
    add("--json", action="store_true", help="print a list of the matches as JSON")


def run(args: Namespace, workspace: Workspace) -> None:
    query = " ".join(" ".join(args.words).lower().split())
    if not query:
        raise UsageError("there is no word to search for", hint="`hpcpkg list` names every package")
    known_as = recipe_for(workspace.catalog, query.replace(" ", "-"))
    matches = search(workspace, [query], [known_as.name] if known_as else [])
    if args.json:
        rows = [each._replace(description=mask(each.description))._asdict() for each in matches]
        print(json.dumps(rows, indent=2))
    elif matches:
        _print(matches, is_whole=args.all or not sys.stdout.isatty())
    if not matches:
        near = did_you_mean(query, workspace.catalog.names())
        say(f"no recipe matches {query!r}; {near}".rstrip("; "))
        name = pypi_name(query) if re.fullmatch(r"[a-z0-9][a-z0-9._-]*", query) else "NAME"
        for advice in elsewhere(args, workspace, name):
            say(f"{styled('hint:', 'cyan', sys.stderr)} {advice}")


def _print(matches: list[Match], is_whole: bool) -> None:
    columns, lines = screen_size()
    shown = matches if is_whole or len(matches) <= lines - 2 else matches[: lines - 3]
    width = min(max(len(each.name) for each in shown), _WIDEST_NAME)
    for each in shown:
        mark = styled("[+]", "green", sys.stdout) if each.installed else "   "
        name = styled(each.name, "bold", sys.stdout) + " " * (width - len(each.name))
        text = shortened(mask(each.description), columns - max(width, len(each.name)) - 6)
        print(f"{mark} {name}  {text}".rstrip())
    if left_out := len(matches) - len(shown):
        sys.stdout.flush()
        say(f"and {left_out:,} more: add a word, or pass --all")
