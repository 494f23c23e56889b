"""List the packages that have recipes."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from fnmatch import fnmatchcase

from hpcpkg.base.errors import Command
from hpcpkg.base.suggest import did_you_mean
from hpcpkg.cli.arguments import global_options
from hpcpkg.cli.terminal import say
from hpcpkg.recipe.catalog import Catalog
from hpcpkg.recipe.formats import BrokenRecipe
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("filters", metavar="FILTER", nargs="*", help="part of a name, or a pattern such as 'py-*'")
    add("-d", "--search-description", action="store_true", help="look in descriptions too")
    add("--count", action="store_true", help="print only how many there are")


def run(args: Namespace, workspace: Workspace) -> None:
    catalog = workspace.catalog
    words = [word.lower() for word in args.filters]
    patterns = [word if set(word) & set("*?[") else f"*{word}*" for word in words] or ["*"]
    names = [
        name
        for name in catalog.names()
        for texts in [(name, _description(catalog, name) if args.search_description else name)]
        if any(fnmatchcase(text, pattern) for text in texts for pattern in patterns)
    ]
    if args.count:
        print(len(names))
    elif names:
        print("\n".join(names))
    else:
        say(f"no package matches; {did_you_mean(''.join(words), catalog.names())}".rstrip("; "))
    if not (args.filters or args.count) and workspace.environment:
        sys.stdout.flush()
        holding = Command("find", global_options=global_options(args))
        say(f"these are all the recipes; `{holding}` lists what the environment holds")


def _description(catalog: Catalog, name: str) -> str:
    with suppress(BrokenRecipe):
        return catalog.info(name).description.lower()
    return ""
