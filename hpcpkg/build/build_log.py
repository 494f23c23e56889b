"""Writes a build's log, and keeps the credentials that the build prints from other readers."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from hpcpkg.base.secrets import credentials_in, mask
from hpcpkg.build.job import BuildJob, log_path
from hpcpkg.config.site_environment import build_credentials
from hpcpkg.host.site_modules import module_environment


class BuildLog:
    """The log of one job. It is its owner's alone if the build is given ``credentials``."""

    def __init__(self, job: BuildJob) -> None:
        self._job = job
        loaded = module_environment(job.settings.modules, job.user_environ)
        given = [*({op.name: op.value} for op in loaded), *job.private_attributes.values()]
        self.credentials = build_credentials(job.settings, job.user_environ) | credentials_in(given)

    def capture_output(self) -> None:
        """Send all that this process and its children print to the log."""
        log = os.open(log_path(self._job.prefix), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        if self.credentials:
            os.fchmod(log, 0o600)
        for stream in (1, 2):
            os.dup2(log, stream)
        sys.stdout = sys.stderr = os.fdopen(log, "w", 1, "utf-8", "backslashreplace")
        print(f"==> building {self._job.node} /{self._job.node.hash}")

    def mask_credentials(self) -> None:
        """Put stars in the file, since a later command may not know what to mask."""
        if self.credentials:
            with suppress(OSError), open(log_path(self._job.prefix), "r+b") as log:
                text = mask(os.fsdecode(log.read()), self.credentials)
                log.seek(0)
                log.write(os.fsencode(text))
                log.truncate()
