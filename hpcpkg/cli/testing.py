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
from hpcpkg.cli.terminal import print_error, say, stderr_into, stdout_as_stderr
from hpcpkg.model.host import target_lineage
from hpcpkg.model.node import Node
from hpcpkg.ops.reports.report import Report, tail_of
from hpcpkg.workspace import Workspace

_SUITE = "test"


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
        report.record(_SUITE, node, "error", f"the test of {node.label} was stopped")
        report.save_if_due()
        started, failure, output = time.monotonic(), None, list[str]()
        try:
            with _captured(output) if report.path else stdout_as_stderr():
                has_test = _test(report, node)
        except HpcpkgError as error:
            print_error(failure := error)
        seconds = time.monotonic() - started
        if failure:
            report.record(_SUITE, node, "failure", failure, seconds=seconds, output="".join(output))
        elif has_test:
            report.record(_SUITE, node, "passed", seconds=seconds)
        else:
            report.record(_SUITE, node, "skipped", "its recipe has no test")
        yield node, "failed" if failure else "passed" if has_test else "has no test"


def check_what_was_not_built(nodes: Sequence[Node], report: Report) -> bool:
    """Run the smoke tests that an install could not run in a build. Returns whether all passed."""
    if not nodes:
        return True
    lineage = target_lineage(report.workspace.local_host.platform.target)
    for node in (each for each in nodes if each.platform.target not in lineage):
        reason = f"this node cannot run code for {node.platform.target}"
        report.workspace.reporter.warn(f"{node.label} is not tested: {reason}")
        report.record(_SUITE, node, "skipped", reason)
    failed = False
    for node, outcome in run_smoke_tests(
        [n for n in nodes if n.platform.target in lineage], report
    ):
        said = "has no smoke test" if outcome == "has no test" else f"{outcome} its smoke test"
        stays = ", and stays installed" if outcome == "failed" else ""
        say(f"{node.label} {said}{stays}; the tests of its build were not run")
        failed |= outcome == "failed"
    return not failed


def _test(report: Report, node: Node) -> bool:
    from hpcpkg.ops.smoke_tests import smoke_test

    workspace = report.workspace
    receipt = workspace.store.receipt(node)
    if receipt is None:
        command = workspace.require_environment().command("install")
        raise HpcpkgError(f"{node.label} is locked, but not installed", command=command)
    report.note_secrets_of(receipt.graph)
    return smoke_test(workspace, receipt)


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
