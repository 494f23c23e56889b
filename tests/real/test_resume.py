"""A real Open MPI build, killed half-way through make, goes on where it was."""

import re
import shutil
import time

import pytest

from support import CHECKOUT

pytestmark = [pytest.mark.long, pytest.mark.timeout(3 * 3600)]

SPEC = "openmpi~fortran"
HALF_WAY = "Making all in ompi"


def objects(stage):
    return {path: path.stat().st_mtime_ns for path in stage.glob("*/source/opal/**/.libs/*.o")}


def test_nothing_finished_is_compiled_again(stack, tmp_path):
    stack.run("install", "--only", "dependencies", SPEC)
    stack.run("uninstall", "-y", SPEC, status=None)
    install = ("-c", f"config:build_stage:{tmp_path}/stage", "install", SPEC)
    installer = stack.start(*install)
    log = None
    while not (log and "  CC " in log.read_text().partition(HALF_WAY)[2][2000:]):
        assert installer.poll() is None, installer.stdout.read()
        stage = next(tmp_path.glob("stage/openmpi-*"), None)
        log = stage and stack.root / f"store/openmpi/{stage.name[8:]}/.hpcpkg/build.log"
        time.sleep(1)
    installer.kill()
    installer.communicate()
    stack.run("verify")

    finished = objects(tmp_path / "stage")
    (planted,) = (path for path in finished if path.name == "opal_list.o")
    planted.write_bytes(planted.read_bytes()[:1000])
    del finished[planted]
    assert "from clean" not in stack.run(*install, "--keep-stage").stderr

    now = objects(tmp_path / "stage")
    assert len(finished) > 300
    assert [path for path, then in finished.items() if now[path] != then] == []
    assert re.search(r"CC +\S*opal_list\.lo", log.read_text().partition("==> going on")[2])
    shutil.copy(CHECKOUT / "repo/packages/openmpi/check.c", tmp_path / "sum.c")
    printed = stack.shell(SPEC, "mpicc sum.c -o sum && mpirun -n 2 ./sum", tmp_path)
    assert printed.count("sum 3 on 2 ranks") == 2
