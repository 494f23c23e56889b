"""Prints the table of `outdated`."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterator, Sequence

from hpcpkg.base.secrets import mask
from hpcpkg.cli.terminal import screen_width, styled
from hpcpkg.environments.changes.outdated import Finding
from hpcpkg.model.node import SHORT_HASH_LENGTH

_NARROWEST_NOTE = 28


def print_findings(findings: Sequence[Finding], first: str, third: str) -> None:
    """Print a row for each finding. ``first`` and ``third`` are the titles of those columns."""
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
