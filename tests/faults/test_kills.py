"""After kill -9 at any moment, the store is sound and the next run finishes."""

import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hpcpkg.ops.verify import verify
from support import Site, require
from support.buildcache import write_recipes
from support.module_files import module_path
from support.processes import output_of
from support.store import prefix_of

KILLER = [sys.executable, Path(__file__).with_name("killer.py")]
NEVER = 10**9
BUILD = ("install", "--no-cache", "app")  # fetches, builds, installs and writes modules
PULL = ("install", "--cache-only", "app")
UNINSTALL = ("uninstall", "-y", "--all")
# What the kills must have hit: the downloads, a build tree, the store and module files.
REACH = {BUILD: set("dbsm"), PULL: set("sm"), UNINSTALL: set("sm")}


@pytest.fixture(scope="module")
def pushed(tmp_path_factory, used_root):
    """A site whose small stack is in a binary cache."""
    require("ssh-keygen")
    site = Site(tmp_path_factory.mktemp("kills")).copy_caches(used_root)
    write_recipes(site)
    site.configure("config", "config: {build_stage: [$root/stage]}")
    site.run("key", "create")
    site.run("mirror", "add", "cache", site.folder / "cache")
    site.run(*BUILD)
    site.run("buildcache", "push", "cache", "app")
    for part in ("store", "modules"):
        shutil.copytree(site.root / part, site.folder / "full" / part, symlinks=True)
    return site


def reset(site, words):
    for part in ("cache/downloads", "stage", "store", "modules"):
        shutil.rmtree(site.root / part, ignore_errors=True)
    if words == UNINSTALL:
        for part in ("store", "modules"):
            shutil.copytree(site.folder / "full" / part, site.root / part, symlinks=True)


def run_killed(site, words, moment, delay=0.0, victims="all"):
    """Returns the exit status, and a letter for each step that was taken."""
    reset(site, words)
    counter = site.folder / "counter"
    command = [*KILLER, counter, str(moment), str(delay), victims, *words]
    done = subprocess.run(command, env=site.environ, capture_output=True, start_new_session=True)
    return done.returncode, counter.read_text()


def install_times(site):
    return {(each.node.hash, each.installed_at) for each in site.workspace().store.all()}


def check_sound(site):
    workspace = site.workspace()
    assert verify(workspace) == []
    for receipt in workspace.store.named("app"):
        assert workspace.store.is_explicit(receipt.node), "gc would take it"


def check_finished(site, words):
    workspace = site.workspace()
    assert verify(workspace) == []
    if words == UNINSTALL:
        assert workspace.store.all() == []
        assert [path for path in (site.root / "modules").rglob("*-*") if path.name[0] != "."] == []
        return
    assert output_of(prefix_of(site, "app") / "bin/app") == "hello"
    for name in ("app", "greet"):
        (receipt,) = workspace.store.named(name)
        assert workspace.store.is_explicit(receipt.node) == (name == "app")
        assert all(module_path(workspace, kind, receipt.node).exists() for kind in ("tcl", "lmod"))


@pytest.mark.slow
@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    ("words", "kills"),
    [
        pytest.param(BUILD, 8, id="build"),
        pytest.param(PULL, 4, id="pull"),
        pytest.param(UNINSTALL, 3, id="uninstall"),
        pytest.param(BUILD, 110, id="build-long", marks=pytest.mark.long),
        pytest.param(PULL, 60, id="pull-long", marks=pytest.mark.long),
        pytest.param(UNINSTALL, 30, id="uninstall-long", marks=pytest.mark.long),
    ],
)
def test_killed_at_any_moment(pushed, words, kills):
    # The first run may still fill caches, and so take more steps than the others.
    runs = [run_killed(pushed, words, NEVER) for _ in range(2)]
    assert [status for status, _ in runs] == [0, 0]
    steps, chance, hit = min(len(taken) for _, taken in runs), random.Random(kills), ""
    for number in range(kills):
        moment = 1 + int((number + chance.random()) * (steps - 1) / kills)
        how = (
            chance.choice([0, 0, chance.uniform(0.001, 0.03)]),
            chance.choice(["installer", "all"]),
        )
        print(f"step {moment} of {steps}: {how}")
        status, taken = run_killed(pushed, words, moment, *how)
        assert status == -9
        hit += taken[moment - 1]
        check_sound(pushed)
        finished = install_times(pushed)
        pushed.run(*words)
        check_finished(pushed, words)
        assert words == UNINSTALL or finished <= install_times(pushed)
    print(f"hit: {hit}")
    assert kills < 30 or REACH[words] <= set(hit)
