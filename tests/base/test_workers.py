import os
import signal
import subprocess
import sys
import time

from hpcpkg.base.workers import forked_workers
from support.processes import is_alive, wait_for


def test_each_task_is_done_once_in_another_process():
    with forked_workers(lambda number: (number**2, os.getpid()), 20, 3) as results:
        done = dict(results)

    assert {number: square for number, (square, _) in done.items()} == {n: n**2 for n in range(20)}
    workers = {pid for _, pid in done.values()}
    assert len(workers) == 3
    assert not any(map(is_alive, workers))


def test_a_task_that_raises_or_is_killed_is_left_out():
    def work(number):
        if number == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        return 12 // (number - 2)

    with forked_workers(work, 6, 3) as results:
        assert dict(results) == {0: -6, 3: 12, 4: 6, 5: 4}


def test_workers_that_are_still_busy_are_ended():
    with forked_workers(lambda number: time.sleep(3600 * number), 2, 2) as results:
        assert next(results) == (0, None)


def test_workers_end_when_their_parent_is_killed():
    code = """
import os, time
from hpcpkg.base.workers import forked_workers

def work(number):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(3600)

with forked_workers(work, 2, 2) as results:
    list(results)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        parent.kill()

    wait_for(lambda: not any(map(is_alive, workers)))
