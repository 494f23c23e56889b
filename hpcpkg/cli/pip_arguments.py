"""The options with which `add` and `remove` edit the pip list."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import UsageError
from hpcpkg.config.context import escape_path


def add_pip_options(parser: ArgumentParser) -> None:
    """Add ``--pip``, ``--requirement`` and ``--editable``."""
    add = parser.add_argument
    add("--pip", action="store_true", help="the arguments are pip requirements, not specs")
    purpose = "a requirements file, for the pip list"
    add("-r", "--requirement", metavar="FILE", action="append", default=[], help=purpose)
    purpose = "a Python project of your own, for the pip list as `-e DIR`"
    add("--editable", metavar="DIR", action="append", default=[], help=purpose)


def pip_items_of(args: Namespace) -> list[str]:
    """The items for the pip list; none if the arguments are specs."""
    items = [f"-r {escape_path(file)}" for file in args.requirement]
    items += [f"-e {escape_path(folder)}" for folder in args.editable]
    if not (args.specs or items):
        hint = "-e names the environment; for a project of your own, write --editable DIR"
        raise UsageError("name a package", hint=hint if args.pip else "")
    if not (args.pip or items):
        return []
    if args.list_name != "specs":
        raise UsageError("the pip list has no definitions or groups, so it takes no --list-name")
    return [*args.specs, *items]
