"""List newer versions, moved branches and faulty versions.

In an environment it looks at all that is locked, and otherwise at what was
installed by name. Nothing is changed.
"""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace

from hpcpkg.base.errors import Command
from hpcpkg.cli.screens.outdated import print_findings
from hpcpkg.cli.terminal import say
from hpcpkg.environments.changes.outdated import outdated_in_environment, outdated_in_store
from hpcpkg.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-a", "--all", action="store_true", help="also the site's own software, which stays")
    add("--json", action="store_true", help="print the list as JSON")


def run(args: Namespace, workspace: Workspace) -> None:
    environment = workspace.environment
    find = outdated_in_environment if environment else outdated_in_store
    findings = find(workspace, externals=args.all)
    if args.json:
        print(json.dumps([each._asdict() for each in findings], indent=2))
        return
    if not findings:
        say("nothing is known to be out of date")
        return
    titles = {"Package": (False, False), "Pip package": (True, False)}
    for title, kind in {**titles, "Repository or include": (False, True)}.items():
        if part := [each for each in findings if (each.pip, each.remote) == kind]:
            print(end="" if part[0] is findings[0] else "\n")
            print_findings(part, title, "Upgrade" if environment else "Default")
    sys.stdout.flush()
    movable = [each for each in findings if each.upgrade != each.version or each.new_commit]
    if movable and environment:
        say(f"to move them: {environment.command('upgrade')}")
    elif movable:
        name, version, ref = movable[0].name, movable[0].upgrade, movable[0].ref
        is_branch = movable[0].new_commit and ref != version
        first = f"{name}@git.{ref}={version}" if is_branch else f"{name}@{version}"
        say(f"to install the first: {Command('install', '--fresh', specs=[first])}")
