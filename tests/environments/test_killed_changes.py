"""Upgrades and rollbacks of a release, a branch and a pip package, killed with SIGKILL."""

import itertools
import json
import os
import shutil
import signal
import threading
from contextlib import suppress

import pytest

from hpcpkg.environments.changes.history import History, missing_nodes
from hpcpkg.environments.locking import is_current
from hpcpkg.environments.registry import forget, register
from hpcpkg.ops.uninstall import collect, plan_gc
from support.environments import Folder
from support.forked import run_forked
from support.git import commit
from support.processes import output_of, wait_for
from support.python_index import PythonIndex
from support.recipes import script

pytestmark = pytest.mark.slow


class Stack(Folder):
    """`lib` has releases, `tip` follows a branch, and `plots` is from ``index``, if any."""

    def __init__(self, site, index=None):
        super().__init__(site, "specs: [lib, tip@git.main=1.0]" + "\npip: [plots]" * bool(index))
        self.index, self.repository = index, site.folder / "tip.git"
        self.gate, self.pid = site.folder / "gate", site.folder / "pid"
        self.release("1.0")
        body = f"git = {self.repository.as_uri()!r}"
        script(site, "tip", self._code("tip", "$(cat version)"), body, files={"version": "none"})
        self.run("install")
        self.old = self.lockfile.read_bytes()

    def _code(self, name, version):
        wait = f"if [ -e {self.gate}-{name} ]; then echo $$ > {self.pid}; exec sleep 120; fi"
        return f'echo {version} > "$PREFIX/{name}-is"; {wait}'

    def release(self, version):
        own = '"$(basename "$PREFIX" | cut -d- -f1)"'
        script(self.site, "lib", self._code("lib", own), versions=sorted({"1.0", version}))
        self.commit = commit(self.repository, {"version": version})
        if self.index:
            self.index.wheel("plots", version)

    def run(self, *args, **options):
        return run_forked(self.site, "-e", self.path, *args, **options)

    def shown(self):
        """The versions in the view."""
        texts = [(self.view / name).read_text() for name in ("lib-is", "tip-is")]
        texts += [output_of(self.view / "bin/plots")] if self.index else []
        return [text.split()[0] for text in texts]

    def check_whole(self, *lockfiles):
        """Check, after a gc, that the lockfile is one of these and installed, and the view too."""
        workspace = self.workspace()
        collect(workspace, plan_gc(workspace))
        assert self.lockfile.read_bytes() in lockfiles
        assert not missing_nodes(workspace.store, workspace.environment.graph)
        assert set(self.shown()) in ({"1.0"}, {"2.0"})

    def check_at(self, lockfile, version):
        assert (self.lockfile.read_bytes(), set(self.shown())) == (lockfile, {version})
        assert is_current(self.workspace().environment)


def test_a_kill_in_a_build_a_download_or_a_rollback(site, server, python_with_headers):
    stack = Stack(site, PythonIndex(site, server))
    first = stack.commit
    stack.release("2.0")
    stack.run("install")
    stack.check_at(stack.old, "1.0")  # only an upgrade follows the branch
    found = {each["name"]: each for each in json.loads(stack.run("outdated", "--json").stdout)}
    assert (found["tip"]["commit"], found["tip"]["new_commit"]) == (first, stack.commit)
    assert (found["lib"]["upgrade"], found["plots"]["upgrade"]) == ("2.0", "2.0")

    def kill_when(name, condition):
        with site.start("-e", stack.path, "upgrade", name, start_new_session=True) as command:
            wait_for(lambda: condition() or command.poll() is not None)
            assert command.poll() is None, command.stdout.read()
            os.killpg(command.pid, signal.SIGKILL)

    for name in ("lib", "tip"):
        gate = stack.gate.with_name(f"gate-{name}")
        gate.touch()
        stack.pid.write_text("")
        kill_when(name, stack.pid.read_text)
        with suppress(ProcessLookupError):
            os.kill(int(stack.pid.read_text()), signal.SIGKILL)
        gate.unlink()
        stack.check_whole(stack.old)
        stack.check_at(stack.old, "1.0")

    files, path = stack.index.server.files, "/files/plots-2.0-py3-none-any.whl"
    wheel, asked, killed = files[path], threading.Event(), threading.Event()
    files[path] = lambda handler: (asked.set(), killed.wait(120))
    shutil.rmtree(site.root / "cache/downloads", ignore_errors=True)
    kill_when("plots", asked.is_set)
    files[path] = wheel
    killed.set()
    stack.check_at(stack.old, "1.0")

    moved = stack.run("upgrade", "tip").stdout
    assert moved == f"^ tip  main at {first[:7]} -> main at {stack.commit[:7]}\n"
    assert stack.shown() == ["1.0", "2.0", "1.0"]
    stack.run("upgrade")
    assert stack.shown() == ["2.0"] * 3
    stack.repository.rename(site.folder / "away")
    assert "tip stays at its commit" in stack.run("upgrade", "tip").stderr
    stack.run("rollback", "--to", 1, kill_at="view", status=-signal.SIGKILL)
    stack.check_whole(stack.old)
    stack.run("rollback")
    stack.check_at(stack.old, "1.0")


def test_a_kill_at_each_step_of_the_switch_leaves_one_whole_state(site):
    stack = Stack(site)
    stack.release("2.0")
    stack.run("upgrade")
    new, history = stack.lockfile.read_bytes(), History(stack.path)
    stack.run("rollback")
    keeper = Folder(site, name="keeper")  # holds the new builds, which saves making them
    keeper.lockfile.write_bytes(new)
    register(keeper.workspace().store, keeper.path, keeper.workspace().environment.graph)

    seen = set()
    for moment in itertools.count():
        history.keep_only([1])
        if not (status := stack.run("upgrade", kill_at=moment, status=None).returncode):
            break
        assert status == -signal.SIGKILL
        stack.check_whole(stack.old, new)
        seen.add((stack.lockfile.read_bytes() == new, stack.shown()[0]))
        stack.run("upgrade")
        stack.check_at(new, "2.0")
        stack.run("rollback")
        stack.check_at(stack.old, "1.0")
    assert seen == {(False, "1.0"), (True, "1.0"), (True, "2.0")}

    # This rollback has to edit the manifest too.
    forget(keeper.workspace().store, keeper.path)
    manifest, seen = stack.manifest.read_text(), set()
    stack.run("rollback", "--to", 1)
    stack.write("specs: [lib@2, tip@git.main=1.0]")
    stack.run("upgrade")
    new = stack.lockfile.read_bytes()
    for moment in itertools.count():
        if not (status := stack.run("rollback", kill_at=moment, status=None).returncode):
            break
        assert status == -signal.SIGKILL
        stack.check_whole(stack.old, new)
        seen.add((stack.lockfile.read_bytes() == new, stack.shown()[0]))
        # An install finishes a rollback that has begun, too.
        stack.run("install" if moment % 2 and history.position().leaving else "rollback")
        stack.check_at(stack.old, "1.0")
        assert stack.manifest.read_text() == manifest
        stack.run("rollback", "--to", 2)
        stack.check_at(new, "2.0")
    assert seen == {(True, "2.0"), (False, "2.0"), (False, "1.0")}
