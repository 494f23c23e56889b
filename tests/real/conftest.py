"""One store for all the tests that build real software, so that each package is built once."""

import json
import os

import pytest

from support import Stack, require


def shared_folder(tmp_path_factory):
    """A folder that the workers share. hpcpkg's locks keep them in order."""
    folder = tmp_path_factory.getbasetemp()
    return folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """The shared site. It is kept in HPCPKG_TEST_ROOT, if that is set."""
    return Stack(os.environ.get("HPCPKG_TEST_ROOT") or shared_folder(tmp_path_factory) / "stack")


@pytest.fixture(scope="session")
def cuda_store(tmp_path_factory):
    """A site with CUDA 12 alone, for an upstream. In ``stack`` it would sway other solves."""
    require("micromamba")
    site = Stack(shared_folder(tmp_path_factory) / "cuda")
    site.run("install", "cuda@12~math")
    return site


@pytest.fixture(scope="session")
def openmpi(stack):
    """The spec of the default Open MPI, installed in ``stack``."""
    if os.environ.get("CI") and os.environ.get("HPCPKG_TEST_ROOT"):
        # .ci/run has built it as a new user does, and that build is the one to test.
        (root,) = json.loads(stack.run("spec", "--json", "openmpi").stdout)["roots"]
        stack.run("location", "-i", f"/{root}")
    return stack.install("openmpi")
