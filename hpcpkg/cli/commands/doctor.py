"""Check compilers, disks, locks, sources, externals and GPUs before an install."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter

from hpcpkg.base.units import counted
from hpcpkg.cli.arguments import add_specs, specs_of
from hpcpkg.cli.program import with_typed_name
from hpcpkg.cli.solving import add_solve_options, solve_options
from hpcpkg.cli.terminal import say, styled
from hpcpkg.doctor.checks import run_checks
from hpcpkg.doctor.findings import Finding
from hpcpkg.workspace import Workspace

_STYLES = {"ok": "green", "warning": "yellow", "problem": "red"}
_INDENT = " " * 20


def configure(parser: ArgumentParser) -> None:
    add_specs(parser, "check what installing these needs", required=False)
    add_solve_options(parser)


def run(args: Namespace, workspace: Workspace) -> int:
    counts: Counter[str] = Counter()
    options = solve_options(args, "install")
    for topic, finding in run_checks(workspace, specs_of(args), options):
        counts[finding.level] += 1
        _print(topic, finding)
    levels = (level for level in ("problem", "warning") if counts[level])
    summary = [counted(counts[level], level) for level in levels]
    say(" and ".join(summary) or "nothing is wrong")
    return int(counts["problem"] > 0)


def _print(topic: str, finding: Finding) -> None:
    level = styled(f"{finding.level:<8}", _STYLES[finding.level], sys.stdout)
    print(f"{level} {topic:<10} {finding.text}")
    for line in finding.details:
        print(f"{_INDENT}  {line}".rstrip())
    if finding.fix:
        print(with_typed_name(f"{_INDENT}{styled('fix:', 'cyan', sys.stdout)} {finding.fix}"))
    sys.stdout.flush()
