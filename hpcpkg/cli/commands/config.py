"""Show or change the configuration."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial

from hpcpkg.config import Config
from hpcpkg.config.layers import MANIFEST_SETTINGS, SECTIONS
from hpcpkg.config.show import Line, lookup, value_lines, yaml_lines
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for name, summary in (
        ("get", "print the merged configuration"),
        ("blame", "print the configuration with each value's file and line"),
    ):
        action = actions.add_parser(name, help=summary, description=summary)
        action.add_argument("path", metavar="SECTION[:KEY]", nargs="?", help=", ".join(SECTIONS))
    add = actions.add_parser("add", help="set a value, or put one at the front of a list")
    add.add_argument("setting", metavar="SECTION:KEY:VALUE", help="KEY::VALUE hides other layers")
    remove = actions.add_parser("remove", aliases=["rm"], help="remove a key, or a list's value")
    remove.add_argument("setting", metavar="SECTION:KEY[:VALUE]", help="what to remove")
    summary = "open your file of a section, or the environment's manifest, and check it afterwards"
    edit = actions.add_parser("edit", help=summary, description=summary)
    names, purpose = [*SECTIONS, "include", *MANIFEST_SETTINGS], "not needed in an environment"
    edit.add_argument("section", metavar="SECTION", nargs="?", choices=names, help=purpose)
    edit.add_argument("--print-file", action="store_true", help="only print the file's path")


def run(args: Namespace, workspace: Workspace) -> None:
    if args.action in ("get", "blame"):
        _show(args, workspace)
        return
    if args.action == "edit":
        _edit(args, workspace)
        return

    from hpcpkg.config.changes import add_setting, remove_setting

    edit = add_setting if args.action == "add" else remove_setting
    edit(workspace.config, args.setting, _manifest_validator(workspace, args.setting))


def _edit(args: Namespace, workspace: Workspace) -> None:
    from hpcpkg.cli.editor import open_editor, wants_to_edit_again
    from hpcpkg.ops.config_editing import config_file, edit_config

    if args.print_file:
        print(config_file(workspace, args.section))
    else:
        editor = partial(open_editor, workspace.environ)
        edit_config(workspace, args.section, editor, wants_to_edit_again)


def _manifest_validator(workspace: Workspace, path: str) -> Callable[[Config, str], None] | None:
    """The validator of ``path``, if it begins with a key that only manifests have."""
    if not workspace.environment or path.partition(":")[0] not in MANIFEST_SETTINGS:
        return None
    from hpcpkg.ops.manifest_keys import check_setting

    return partial(check_setting, workspace.environment)


def _show(args: Namespace, workspace: Workspace) -> None:
    lines: list[Line] = []
    for path in [args.path] if args.path else SECTIONS:
        entry = lookup(workspace.config, path)
        section, _, keys = path.partition(":")
        if args.action == "get":  # `blame` is how one looks into a faulty section
            (_manifest_validator(workspace, path) or Config.check)(workspace.config, section)
        if not keys:
            lines += yaml_lines(section, entry)
        elif isinstance(entry.value, str):
            lines.append((entry.origin, entry.value))
        else:
            lines += value_lines(entry)
    places = [str(origin._replace(key="")) if origin.key else "" for origin, _ in lines]
    width = max(map(len, places), default=0)
    for place, (_, text) in zip(places, lines):
        print(f"{place:<{width}}  {text}" if args.action == "blame" else text)
