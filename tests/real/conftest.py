"""One store for all the tests that build real software, so that each package is built once."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from hpcpkg.package import ON_THIS_HOST
from support import HPCPKG, Site


class Stack(Site):
    """A site with the shipped recipes and configuration alone. Tests only add to its store."""

    def __init__(self, root):
        self.folder = self.root = Path(root).absolute()
        foreign = ("HPCPKG", "LD_LIBRARY_PATH")
        self.environ = {
            **{name: value for name, value in os.environ.items() if not name.startswith(foreign)},
            "HPCPKG_ROOT": str(self.root),
            "HPCPKG_SOURCES": "cache,mirror,index",
        }

    def shell(self, spec, script, cwd):
        """What ``script`` prints in a shell that has loaded ``spec``."""
        load = 'set -e; code=$("$@"); eval "$code"'
        result = subprocess.run(
            ["sh", "-c", f"{load}\n{script}", "sh", *HPCPKG, "load", "--sh", spec],
            env={**self.environ, **ON_THIS_HOST},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def install(self, spec):
        """Install ``spec``, and return the one name, ``/HASH``, that stays unique in this store."""
        self.run("install", spec)
        printed = self.run("spec", "--json", spec).stdout
        return "/" + json.loads(printed)["roots"][0]


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """The shared site. It is kept in HPCPKG_TEST_ROOT, if that is set."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent  # the workers share it, and hpcpkg's locks keep them in order
    return Stack(os.environ.get("HPCPKG_TEST_ROOT") or folder / "stack")


@pytest.fixture(scope="session")
def openmpi(stack):
    """The spec of the default Open MPI, installed in ``stack``."""
    return stack.install("openmpi")
