"""The command that an error suggests survives a build and the pipe from its child."""

import pytest

from hpcpkg.base.errors import Command, HpcpkgError
from hpcpkg.schedule.child import Child


def test_a_suggested_command_crosses_the_pipe_as_a_value(tmp_path):
    def work(send, marker_env):
        raise HpcpkgError("it failed", command=Command("compiler", "list"))

    with open(tmp_path / "lock", "w") as lock:
        child = Child(work, lock.fileno())
        kind, error = child.receive()
        child.reap()
    assert (kind, error.suggestion.words) == ("done", ("compiler", "list"))


@pytest.mark.slow
def test_a_failed_build_shows_the_command_that_fixes_it(site, tmp_path):
    site.recipe("thing")
    site.configure("config", "config: {ccache: true}")
    result = site.run("install", "thing", env={"PATH": str(tmp_path / "empty")}, status=1)
    assert "there is no ccache on PATH" in result.stderr
    assert "config add config:ccache:false" in result.stderr
