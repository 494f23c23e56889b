"""Loading and running packages from job scripts, and on nodes that differ."""

import shlex
import subprocess
import sys

import pytest

from support import HPCPKG, PLATFORM
from support.recipes import toy
from support.store import put


@pytest.mark.parametrize("words", ["load --sh nosuch", "env activate --sh nosuch", "load --sh -x"])
def test_the_code_of_a_failed_command_fails(site, words):
    script = f'set -e; eval "$({shlex.join(HPCPKG)} {words})"; echo carried on'
    result = subprocess.run(["sh", "-c", script], env=site.environ, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")


@pytest.mark.slow
def test_a_build_for_another_cpu_is_loaded_but_not_run(fresh_site):
    import archspec.cpu

    here = archspec.cpu.host()
    other = "neoverse_v2" if here.family.name == "x86_64" else "zen4"
    store = fresh_site.workspace().store
    put(store, "app", on=[put(store, "lib", platform=PLATFORM._replace(target=other))])
    put(store, "own", platform=PLATFORM._replace(target=here.name))
    named = f"built for {other}, and this node's CPU is {here.name}"
    assert named in fresh_site.run("run", "app", "--", "app", status=1).stderr
    loaded = fresh_site.run("load", "--sh", "app")
    assert named in loaded.stderr
    assert "export PATH" in loaded.stdout
    assert fresh_site.run("run", "own", "--", "own").stderr == ""


@pytest.mark.slow
@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_streams_do_no_harm(site, closing):
    toy(site, "app")
    script = f'"$@" install app {closing} && "$@" find {closing}'
    command = ["sh", "-c", script, "sh", sys.executable, "-m", "hpcpkg"]
    result = subprocess.run(command, env=site.environ, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert site.installed() == ["app"]
