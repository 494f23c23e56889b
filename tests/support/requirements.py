"""Skipping a test for something that this machine lacks and CI has."""

import os
import shutil
import subprocess

import pytest


def require(program):
    """The path of a program that CI installs. Elsewhere, the test is skipped without it."""
    path = shutil.which(program)
    if path is None:
        skip_outside_ci(f"{program} is not installed")
    return path


def require_user_namespaces():
    """The path of `unshare`, where an ordinary user may mount with it."""
    if subprocess.run([require("unshare"), "-rm", "true"], capture_output=True).returncode:
        skip_outside_ci("user namespaces are not allowed")
    return require("unshare")


def skip_outside_ci(reason):
    """Skip the test for something that this machine lacks. In CI, fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
