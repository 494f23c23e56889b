import errno
import fcntl
import os
import subprocess
import sys

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.store import Store
from support import make_graph, make_node

NODE = make_node("app")
PRELUDE = """
import os, subprocess, sys
from hpcpkg.store import Store
store = Store(sys.argv[1], sys.argv[2])
lock = store.coordination.lock(sys.argv[3])
"""


@pytest.fixture(params=["flock", "mkdir"])
def store(tmp_path, request):
    return Store(tmp_path / "store", request.param)


def start(store, code):
    command = [sys.executable, "-c", PRELUDE + code, store.root, store.locks, NODE.hash]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_one_holder_at_a_time(store):
    first, second = store.lock(NODE), store.lock(NODE)
    assert first.try_acquire() and not second.try_acquire()
    assert f"process {os.getpid()} " in second.holder()
    first.release()
    assert second.try_acquire()
    second.release()


def test_a_lock_outlives_a_killed_installer_while_its_build_runs(store):
    installer = start(
        store,
        "lock.try_acquire()\n"
        "subprocess.run(['sh', '-c', 'echo building; read x'], pass_fds=[lock.fileno()])",
    )
    assert installer.stdout.readline() == "building\n"
    installer.kill()
    installer.wait()
    lock = store.lock(NODE)
    assert not lock.try_acquire()
    installer.stdin.close()
    lock.acquire(timeout=60)
    lock.release()


def test_a_child_that_forgets_a_lock_neither_frees_nor_prolongs_it(store):
    installer = start(
        store,
        "lock.try_acquire()\n"
        "if os.fork() == 0:\n    lock.forget()\n    print('forgot', flush=True)\n"
        "sys.stdin.read()",
    )
    assert installer.stdout.readline() == "forgot\n"
    lock = store.lock(NODE)
    assert not lock.try_acquire()
    installer.kill()
    installer.wait()
    assert lock.try_acquire()
    lock.release()
    installer.stdin.close()


@pytest.mark.slow
def test_contenders_that_die_holding_the_lock_never_overlap(store):
    counter = store.root / "counter"
    store.root.mkdir()
    counter.write_text("0")
    code = """
for _ in range(25):
    if os.fork() == 0:
        lock.acquire(120)
        counter = store.root / "counter"
        counter.write_text(str(int(counter.read_text()) + 1))
        os._exit(0)
    os.wait()
"""
    for process in [start(store, code) for _ in range(4)]:
        process.communicate()
    assert counter.read_text() == "100"


def test_a_pin_lasts_as_long_as_its_block(store):
    with store.pin(make_graph(NODE)):
        assert [pin.hashes for pin in store.coordination.live_pins()] == [{NODE.hash}]
    assert store.coordination.live_pins() == []


def test_a_pin_dies_with_its_process(store):
    installer = start(store, "with store.coordination.pin(['x']):\n print(flush=True)\n input()")
    installer.stdout.readline()
    assert len(store.coordination.live_pins()) == 1
    installer.kill()
    installer.communicate()
    assert store.coordination.live_pins() == []
    assert not list(store.root.rglob("pin-*"))


def test_a_pin_waits_for_a_removal_under_way(store):
    with store.coordination.store_lock():
        code = "print(flush=True)\nwith store.coordination.pin(['x']): pass"
        installer = start(store, code)
        installer.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            installer.wait(0.3)
    installer.communicate()
    assert installer.returncode == 0


def test_another_machines_lock_is_never_broken(tmp_path):
    lock = Store(tmp_path, "mkdir").lock(NODE)
    lock.path.mkdir()
    os.mkfifo(lock.path / "node17,machine,boot,1,42,token")
    assert not lock.try_acquire()
    assert "process 42 on node17" in lock.holder()


def test_users_with_different_settings_share_one_kind_of_lock(tmp_path):
    unaware = Store(tmp_path, "flock")
    with unaware.pin(make_graph(NODE)), pytest.raises(HpcpkgError, match="while others use it"):
        Store(tmp_path, "mkdir").lock(NODE)
    lock = Store(tmp_path, "mkdir").lock(NODE)
    assert lock.try_acquire() and not unaware.lock(NODE).try_acquire()
    lock.release()


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_flock_gets_the_other_kind(tmp_path, monkeypatch, code):
    def refusing_stand_in(descriptor, operation):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refusing_stand_in)
    store = Store(tmp_path)
    with store.pin(make_graph(NODE)):
        assert store.coordination.live_pins()
