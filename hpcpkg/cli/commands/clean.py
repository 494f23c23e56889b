"""Remove build trees, and on request the caches. Installed packages stay."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from itertools import chain

from hpcpkg.cli.terminal import say
from hpcpkg.ops.cleaning import clean_caches, clean_stages
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-s", "--stage", action="store_true", help="the trees of unfinished builds (the default)")
    add("-d", "--downloads", action="store_true", help="downloads, and unused copies of commits")
    add("-m", "--misc-cache", action="store_true", help="the indexes and the other caches")
    add("-a", "--all", action="store_true", help="all of these")


def run(args: Namespace, workspace: Workspace) -> None:
    downloads, others = args.downloads or args.all, args.misc_cache or args.all
    stages = args.stage or args.all or not (downloads or others)
    removed = chain(
        clean_stages(workspace) if stages else (),
        clean_caches(workspace, downloads=downloads, others=others),
    )
    for path in removed:
        say(f"removed {path}")
