"""A real Open MPI build, killed half-way through make, goes on where it was."""

import json
import os
import shutil
import time

import pytest

from support import CHECKOUT
from support.real_mpi import EXPECTED_OUTPUT

pytestmark = [pytest.mark.long, pytest.mark.timeout(3 * 3600)]

SPEC = "openmpi~fortran"
LAST_MOMENT_NS = 2 * 10**9  # what was written this shortly before a kill is not trusted


def objects(stage):
    return {path: path.stat().st_mtime_ns for path in stage.glob("*/source/**/*.o")}


def kill_and_resume(stack, stage, spec, half_way, victim):
    """Kill the build once it has compiled ``half_way``, cut ``victim`` off, and install again."""
    stack.run("install", "--only", "dependencies", spec)
    stack.run("uninstall", "-y", spec, status=None)
    root = json.loads(stack.run("spec", "--json", spec).stdout)["roots"][0]
    install = ("-c", f"config:build_stage:{stage}", "install", "--no-cache", spec)
    installer = stack.start(*install)
    while not any(stage.glob(f"*/source/{half_way}")):
        assert installer.poll() is None, installer.stdout.read()
        time.sleep(0.2)
    installer.kill()
    installer.communicate()
    stack.run("verify")
    stack.run("location", "-i", f"/{root}", status=1)

    compiled = objects(stage)
    (planted,) = stage.glob(f"*/source/{victim}")
    whole = planted.read_bytes()
    planted.write_bytes(whole[: len(whole) // 2])
    os.utime(planted, ns=(compiled[planted],) * 2)  # so that only its content gives it away
    end = max(compiled.values())
    finished = {path: then for path, then in compiled.items() if then < end - LAST_MOMENT_NS}
    assert "from clean" not in stack.run(*install, "--keep-stage").stderr

    now = objects(stage)
    again = [path for path, then in compiled.items() if now.get(path) != then]
    print(f"{len(compiled)} of {len(now)} objects before the kill, {len(again)} compiled again")
    assert [path for path in again if path in finished] == [planted]
    assert planted.read_bytes() == whole
    assert 0.2 < len(compiled) / len(now) < 0.8
    stack.run("verify")


def test_nothing_finished_is_compiled_again(stack, tmp_path):
    half_way, victim = "ompi/mpi/c/**/*ibcast.lo", "opal/class/.libs/opal_list.o"
    kill_and_resume(stack, tmp_path / "stage", SPEC, half_way, victim)
    shutil.copy(CHECKOUT / "repo/packages/openmpi/check.c", tmp_path / "sum.c")
    printed = stack.shell(SPEC, "mpicc sum.c -o sum && mpirun -n 2 ./sum", tmp_path)
    assert sorted(printed.splitlines()) == EXPECTED_OUTPUT
