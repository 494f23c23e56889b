import json
import os
import signal
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings

from support import Site, skip_outside_ci
from support.servers import serving

settings.register_profile("repeatable", deadline=None, derandomize=True, database=None)
settings.load_profile("repeatable")

# With no configuration, Slurm's commands look for a controller on the network.
os.environ["SLURM_CONF"] = os.devnull

# Started in the background, pytest ignores these, and so would every process that a test signals.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="session", autouse=True)
def own_temporary_folder():
    """Keeps the stages of failed builds from piling up, and from being resumed by the next run."""
    with pytest.MonkeyPatch.context() as patch, TemporaryDirectory(prefix="hpcpkg-") as folder:
        os.chmod(folder, 0o1777)
        patch.setenv("TMPDIR", folder)
        yield


@pytest.fixture(scope="session")
def used_root(tmp_path_factory):
    """A root in which the shipped recipes have been read and the host's tools found."""
    first = Site(tmp_path_factory.mktemp("used"))
    first.run("spec", "zlib")
    # Whatever MPI and CUDA this machine has, tests start from a site that has none.
    (stack,) = first.root.glob("host-tools/*-stack.json")
    record = json.loads(stack.read_text())
    stack.write_text(json.dumps({**record, "packages": {name: [] for name in record["packages"]}}))
    return first.root


@pytest.fixture
def fresh_site(tmp_path):
    """A site on which hpcpkg has never run."""
    return Site(tmp_path)


@pytest.fixture
def site(fresh_site, used_root, request):
    """An empty site. It has the caches of a first run, unless the test is marked ``first_run``."""
    if request.node.get_closest_marker("first_run"):
        return fresh_site
    return fresh_site.copy_caches(used_root)


@pytest.fixture
def server():
    """An HTTP server on loopback."""
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def python_with_headers(tmp_path_factory):
    """Skips a test that would otherwise compile a Python."""
    printed = Site(tmp_path_factory.mktemp("python")).run("spec", "--json", "python").stdout
    if not json.loads(printed)["nodes"][0]["external"]:
        skip_outside_ci("no Python with headers is installed")


def pytest_runtest_setup(item):
    if item.get_closest_marker("as_root") and os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.fixture
def solves(monkeypatch):
    """The request of each problem that this process solves, as it is not one with a kept answer."""
    from hpcpkg.concretize import answers

    def solve(problem):
        requests.append(" ".join(map(str, problem.specs)))
        return real(problem)

    requests, real = [], answers._solve
    monkeypatch.setattr(answers, "_solve", solve)
    return requests
