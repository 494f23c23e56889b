"""What `install` and `test` share: the options of a report, and running smoke tests."""

from __future__ import annotations

import shutil
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.base.units import abridged
from hpcpkg.cli.terminal import print_error, say, stderr_into, stdout_as_stderr
from hpcpkg.model.host import target_lineage
from hpcpkg.model.node import Node
from hpcpkg.ops.reports.junit import Status
from hpcpkg.ops.reports.report import Report, tail_of
from hpcpkg.workspace import Workspace

_SUITE, _NO_TEST = "test", "has no test"
_MOST_NAMED = 10


def add_report_options(parser: ArgumentParser) -> None:
    """Add ``--log-format`` and ``--log-file``."""
    parser.add_argument("--log-format", choices=["junit"], help="write a report for CI")
    purpose = "where the report goes (default: junit-COMMAND.xml)"
    parser.add_argument("--log-file", type=Path, metavar="FILE", help=purpose)


def report_of(args: Namespace, workspace: Workspace) -> Report:
    """The report that the options ask for; it has no file if they ask for none."""
    default = Path(f"junit-{args.command_name}.xml") if args.log_format else None
    path = args.log_file or default
    return Report(workspace, args.command_name, path and path.expanduser().absolute())


def run_smoke_tests(nodes: Sequence[Node], report: Report) -> Iterator[tuple[Node, str]]:
    """Test each node, and yield it with "passed", "failed" or "has no test"."""
    for node in nodes:
        report.record(_SUITE, node, "skipped", "the tests ended before its turn")
    for node in nodes:
        yield node, _test(node, report)


def check_what_was_not_built(nodes: Sequence[Node], report: Report) -> bool:
    """Run the smoke tests that an install could not run in a build. Returns whether all passed."""
    if not nodes:
        return True
    lineage = target_lineage(report.workspace.local_host.platform.target)
    for node in (each for each in nodes if each.platform.target not in lineage):
        reason = f"this node cannot run code for {node.platform.target}"
        report.workspace.reporter.warn(f"{node.label} is not tested: {reason}")
        report.record(_SUITE, node, "skipped", reason)
    outcomes = list(run_smoke_tests([n for n in nodes if n.platform.target in lineage], report))
    for node, outcome in (each for each in outcomes if each[1] != _NO_TEST):
        stays = ", and stays installed" if outcome == "failed" else ""
        say(f"{node.label} {outcome} its smoke test{stays}; the tests of its build were not run")
    if names := [node.name for node, outcome in outcomes if outcome == _NO_TEST]:
        say(f"not tested, with no build and no smoke test: {abridged(names, _MOST_NAMED)}")
    return all(outcome != "failed" for _, outcome in outcomes)


def _test(node: Node, report: Report) -> str:
    from hpcpkg.ops.smoke_tests import has_smoke_test, smoke_test

    workspace, started, output = report.workspace, time.monotonic(), list[str]()
    stopped = f"the test of {node.label} was stopped"

    def record(status: Status, reason: str | HpcpkgError = "") -> None:
        seconds, text = time.monotonic() - started, "".join(output) if reason else ""
        report.record(_SUITE, node, status, reason, seconds=seconds, output=text)

    try:
        if not (receipt := workspace.store.receipt(node)):
            command = workspace.environment.command("install") if workspace.environment else None
            raise HpcpkgError(f"{node.label} is locked, but not installed", command=command)
        if not has_smoke_test(workspace, node):
            record("skipped", "its recipe has no test")
            return _NO_TEST
        report.note_secrets_of(receipt.graph)
        record("error", stopped)
        report.save()
        with _captured(output) if report.path else stdout_as_stderr():
            smoke_test(workspace, receipt)
    except HpcpkgError as error:
        print_error(error)
        record("failure", error)
        return "failed"
    except KeyboardInterrupt:
        record("error", stopped)
        raise
    record("passed")
    return "passed"


@contextmanager
def _captured(output: list[str]) -> Iterator[None]:
    """Hold back what the block prints, and then put it on stderr and its end in ``output``."""
    with TemporaryFile("ab+") as file:
        try:
            with stderr_into(file), stdout_as_stderr():
                yield
        finally:
            output.append(tail_of(file))
            file.seek(0)
            with suppress(BrokenPipeError), open(2, "wb", closefd=False) as screen:
                shutil.copyfileobj(file, screen)
