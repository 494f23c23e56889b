"""Writes a build's log, and hides the credentials in it from other users."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from hpcpkg.base.secrets import credentials_in, mask
from hpcpkg.build.job import BuildJob
from hpcpkg.config.site_environment import build_credentials
from hpcpkg.store.home import LOG


class BuildLog:
    """The log of one job. Only its owner can read it if the build has ``credentials``."""

    def __init__(self, job: BuildJob) -> None:
        self._job = job
        from_modules = ({op.name: op.value} for op in job.module_ops or ())
        given = [*from_modules, *job.private_attributes.values()]
        self.credentials = build_credentials(job.settings, job.user_environ) | credentials_in(given)

    def capture_output(self) -> None:
        """Redirect the output of this process and its children to the log."""
        log = os.open(self._job.prefix / LOG, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        if self.credentials:
            os.fchmod(log, 0o600)
        for stream in (1, 2):
            os.dup2(log, stream)
        sys.stdout = sys.stderr = os.fdopen(log, "w", 1, "utf-8", "backslashreplace")
        print(f"==> building {self._job.node} /{self._job.node.hash}")

    def mask_credentials(self) -> None:
        """Mask the credentials in the file itself, since a later command may not know them."""
        if self.credentials:
            with suppress(OSError), open(self._job.prefix / LOG, "r+b") as log:
                text = mask(os.fsdecode(log.read()), self.credentials)
                log.seek(0)
                log.write(os.fsencode(text))
                log.truncate()
