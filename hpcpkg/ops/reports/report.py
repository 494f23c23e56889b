"""Gathers the results of one command, and keeps its report on disk up to date."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from hpcpkg.base.errors import HpcpkgError, UsageError
from hpcpkg.base.files import write_atomically
from hpcpkg.base.oserrors import explain_os_error
from hpcpkg.base.secrets import credentials_in, mask, mask_assignments
from hpcpkg.config.site_environment import build_credentials
from hpcpkg.install.installer import InstallFailed
from hpcpkg.model.graph import Graph
from hpcpkg.model.node import Node
from hpcpkg.ops.reports.junit import Case, Status, junit_xml
from hpcpkg.workspace import Workspace

TAIL_LINES, TAIL_CHARACTERS = 100, 16_000  # GitLab refuses a report of over 30 MB
_READ_BYTES = 256 * 1024
_WRITE_SECONDS = 1.0
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_COMMAND = "hpcpkg"  # the "package" of a case that is about the command as a whole


class Report:
    """The results of the command ``suite``. Without a ``path``, nothing is written.

    Until the command ends, the file has an error that says so. A kill then leaves a true report.
    """

    def __init__(self, workspace: Workspace, suite: str, path: Path | None) -> None:
        self.workspace, self.suite, self.path = workspace, suite, path
        self._cases: dict[tuple[str, str], Case] = {}
        self._secrets: set[str] = set()
        self._started, self._written, self._is_stale = time.time(), 0.0, False

    def note_secrets_of(self, graph: Graph) -> None:
        """Mask from now on the credentials that the externals of ``graph`` give to builds."""
        for node in (each for each in graph.nodes.values() if self.path and each.external):
            self._secrets.update(op.value for op, _ in self.workspace.store.credentials_of(node))

    def record(
        self,
        suite: str,
        node: Node,
        status: Status,
        reason: str | HpcpkgError = "",
        *,
        seconds: float = 0.0,
        output: str = "",
    ) -> None:
        """Set the result of ``node``, in place of an earlier one. ``output`` is its log's end."""
        if self.path:
            self._put(Case(suite, node.name, node.label, status, seconds=seconds), reason, output)

    def save_if_due(self) -> None:
        """Write the file if it is out of date, but at most once a second."""
        if self._is_stale and time.monotonic() - self._written > _WRITE_SECONDS:
            self.save()

    @contextmanager
    def writing(self) -> Iterator[Report]:
        """Write the report at once, and again when the block ends, however that is."""
        whole = Case(self.suite, _COMMAND, f"{_COMMAND} {self.suite}", "error")
        if not self.path:
            yield self
            return
        if os.path.lexists(self.path) and not self.path.is_file():
            raise UsageError(f"{self.path} is not a regular file, so no report can go there")
        self._cases[whole.suite, whole.name] = whole._replace(message="hpcpkg did not finish")
        self._write()
        try:
            yield self
            del self._cases[whole.suite, whole.name]
        except KeyboardInterrupt:
            self._put(whole, "hpcpkg was interrupted")
            raise
        except HpcpkgError as error:
            self._put(whole, error)
            if isinstance(error, InstallFailed) and error.is_of_builds_alone:  # each has its case
                del self._cases[whole.suite, whole.name]
            raise
        except Exception as error:
            self._put(whole, f"{type(error).__name__}: {error}")
            raise
        finally:
            self._write()

    def _put(self, case: Case, reason: str | HpcpkgError, output: str = "") -> None:
        error = HpcpkgError(reason) if isinstance(reason, str) else reason
        lines = [*error.details, *([f"hint: {error.hint}"] if error.hint else [])]
        details = self._masked("\n".join(lines))[:TAIL_CHARACTERS]
        if tail := "\n".join(self._masked(output).splitlines()[-TAIL_LINES:]):
            details += f"\n\nthe end of the output:\n{tail[-TAIL_CHARACTERS:]}"
        message = self._masked(error.cause)
        self._cases[case.suite, case.name] = case._replace(message=message, details=details)
        self._is_stale = True

    def _masked(self, text: str) -> str:
        plain = _ESCAPE.sub("", text)
        return plain and mask_assignments(mask(plain, self._secrets | self._own_secrets))

    @cached_property
    def _own_secrets(self) -> set[str]:
        """The credentials in the user's variables, and in those that the site gives to builds."""
        environ = self.workspace.environ
        found = credentials_in(dict(environ))
        try:
            return found | build_credentials(self.workspace.config.settings.build, environ)
        except HpcpkgError:  # which is what the report is about to say
            return found

    def save(self) -> None:
        """Write the file, if there is one. A failure is only a warning."""
        try:
            if self.path:
                self._write()
        except HpcpkgError as error:  # no reason to stop the builds
            self.workspace.reporter.warn(error.cause)

    def _write(self) -> None:
        self._written, self._is_stale = time.monotonic(), False
        content = junit_xml([self.suite], self._cases.values(), self._started)
        try:
            write_atomically(Path(os.path.realpath(self.path or "")), content)
        except OSError as error:
            explained = explain_os_error(error)
            raise explained.replace(cause=f"cannot write the report: {explained.cause}") from None


def tail_of(file: BinaryIO) -> str:
    """The last lines of a log, whatever its size and its bytes."""
    start = file.seek(max(0, file.seek(0, os.SEEK_END) - _READ_BYTES))
    data = file.read(_READ_BYTES)
    # A line that is cut may begin in the middle of a credential, which could then not be masked.
    return (data.partition(b"\n")[2] if start else data).decode(errors="replace")
