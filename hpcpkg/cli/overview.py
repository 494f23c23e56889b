"""The help of hpcpkg as a whole: its commands, grouped by job."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Collection
from typing import TextIO

from hpcpkg.cli.examples import FIRST_STEPS, example_lines, read_examples
from hpcpkg.cli.terminal import styled

WIDTH = 80
OTHER = "Other"
JOBS = {
    "Look": "search list info providers spec why graph diff dependents dependencies versions",
    "Change the store": "install uninstall mark gc clean fetch",
    "Use": "find location load unload run module",
    "Environments": "env add remove concretize develop undevelop",
    "Keep up to date": "outdated upgrade rollback replace",
    "Diagnose": "log build-env verify test doctor",
    "Share": "mirror buildcache key containerize sbom import export",
    "Site": "config arch compiler external machine repo slurm",
    "Write recipes": "create edit stage checksum audit",
    "Set up a shell": "shell-init completion",
}
_USAGE = "hpcpkg [-e ENV] [-c SECTION:KEY:VALUE] [--machine NAME] COMMAND ..."


def by_job(names: Collection[str]) -> dict[str, list[str]]:
    """``names`` in groups. Those that ``JOBS`` does not list come last."""
    groups = {job: [n for n in listed.split() if n in names] for job, listed in JOBS.items()}
    groups[OTHER] = sorted(set(names).difference(*groups.values()))
    return {job: members for job, members in groups.items() if members}


def overview(names: Collection[str], summary_of: Callable[[str], str], stream: TextIO) -> str:
    """One screen: the commands' names and a few examples. Those of no group have a summary."""
    lines = [f"{styled('usage:', 'bold', stream)} {_USAGE}", ""]
    groups, indent = by_job(names), max(map(len, JOBS)) + 2
    others = groups.pop(OTHER, [])
    for job, members in groups.items():
        first, *rest = textwrap.wrap(", ".join(members), WIDTH - indent, break_on_hyphens=False)
        lines.append(styled(job, "bold", stream) + " " * (indent - len(job)) + first)
        lines += (" " * indent + line for line in rest)
    if others:
        lines += [styled(OTHER, "bold", stream), *_summaries(others, summary_of, indent, stream)]
    lines += ["", *example_lines(read_examples(FIRST_STEPS), stream), ""]
    lines.append("`hpcpkg help COMMAND` explains one command, and `hpcpkg help --all` sums up all.")
    return "\n".join(lines)


def summaries(names: Collection[str], summary_of: Callable[[str], str], stream: TextIO) -> str:
    """Every command with its summary, under the heading of its job."""
    lines = []
    for job, members in by_job(names).items():
        lines += ["", styled(f"{job}:", "bold", stream)]
        lines += _summaries(members, summary_of, 16, stream)
    return "\n".join(lines)


def _summaries(
    names: list[str], summary_of: Callable[[str], str], indent: int, stream: TextIO
) -> list[str]:
    lines = []
    for name in names:
        head = f"  {name}  ".ljust(indent)
        text = textwrap.fill(
            summary_of(name), WIDTH, initial_indent=head, subsequent_indent=" " * indent
        )
        lines.append((text or head.rstrip()).replace(name, styled(name, "cyan", stream), 1))
    return lines
