"""List newer versions, moved branches and faulty versions.

In an environment it looks at all that is locked, and otherwise at what was
installed by name. Nothing is changed.
"""

from __future__ import annotations

import json
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence

from hpcpkg.base.errors import Command
from hpcpkg.base.secrets import mask
from hpcpkg.cli.terminal import say, screen_width, styled
from hpcpkg.environments.changes.outdated import Finding, outdated_in_environment, outdated_in_store
from hpcpkg.model.node import SHORT_HASH_LENGTH
from hpcpkg.workspace import Workspace

_NARROWEST_NOTE = 28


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
    for title, is_pip in (("Package", False), ("Pip package", True)):
        if part := [each for each in findings if each.pip == is_pip]:
            print(end="" if part[0] is findings[0] else "\n")
            _print_table(part, title, "Upgrade" if environment else "Default")
    sys.stdout.flush()
    movable = [each for each in findings if each.upgrade != each.version or each.new_commit]
    if movable and environment:
        say(f"to move them: {environment.command('upgrade')}")
    elif movable:
        name, version, ref = movable[0].name, movable[0].upgrade, movable[0].ref
        is_branch = movable[0].new_commit and ref != version
        first = f"{name}@git.{ref}={version}" if is_branch else f"{name}@{version}"
        say(f"to install the first: {Command('install', '--fresh', specs=[first])}")


def _print_table(findings: Sequence[Finding], first: str, third: str) -> None:
    header = (first, "Version", third, "Newest")
    rows = [(each.name, *_versions(each)) for each in findings]
    widths = [max(map(len, column)) + 2 for column in zip(header, *rows)]
    room = screen_width() - sum(widths)
    print(styled("".join(map(str.ljust, header, widths)).rstrip(), "bold", sys.stdout))
    for finding, row in zip(findings, rows):
        cells = list(map(str.ljust, row, widths))
        cells[2] = styled(cells[2], "green" if row[2] != "-" else "dim", sys.stdout)
        line, notes = "".join(cells), list(_notes(finding))
        if notes and room >= _NARROWEST_NOTE and len(notes[0][0]) <= room:
            text, style = notes.pop(0)
            line += styled(text, style, sys.stdout)
        print(line.rstrip())
        for text, style in notes:
            for part in textwrap.wrap(text, screen_width() - 4, break_on_hyphens=False):
                print("    " + styled(part, style, sys.stdout))


def _versions(finding: Finding) -> tuple[str, str, str]:
    if finding.new_commit:
        old, new = finding.commit[:SHORT_HASH_LENGTH], finding.new_commit[:SHORT_HASH_LENGTH]
        return old or "unresolved", new, new
    upgrade = finding.upgrade if finding.upgrade != finding.version else "-"
    return finding.version, upgrade, finding.newest


def _notes(finding: Finding) -> Iterator[tuple[str, str]]:
    if finding.faulty:
        yield f"faulty: {finding.faulty}", "red"
    if finding.deprecated:
        yield "deprecated", "yellow"
    if finding.new_commit:
        yield f"{finding.ref or 'its branch'} has moved", ""
    yield from ((mask(line), "dim") for line in finding.held_back.splitlines())
