import random
import signal

import pytest

from support.processes import is_alive, wait_for
from support.recipes import script


def test_builds_run_side_by_side(site, tmp_path):
    for name, other in (("left", "right"), ("right", "left")):
        meet = f"touch {tmp_path}/{name}; until [ -e {tmp_path}/{other} ]; do sleep 0.05; done"
        script(site, name, f"timeout 100 sh -c '{meet}'")
    site.run("install", "-j2", "left", "right")
    assert site.installed() == ["left", "right"]


@pytest.mark.slow
def test_all_builds_share_the_jobs(site, tmp_path):
    job = f"echo + >> {tmp_path}/jobs; sleep 0.3; echo - >> {tmp_path}/jobs"
    for name in ("one", "two"):
        script(site, name, "make", files={"Makefile": f"all: a b c d e f\na b c d e f:\n\t{job}\n"})
    site.run("install", "-j3", "one", "two")
    marks = (tmp_path / "jobs").read_text().split()
    running = [marks[:n].count("+") - marks[:n].count("-") for n in range(len(marks))]
    assert (len(marks), max(running)) == (24, 3)


@pytest.mark.slow
def test_large_packages_start_first_and_new_ones_before_more_jobs(site, tmp_path):
    trace, ballast = tmp_path / "trace", random.Random(0).randbytes(5000).hex()
    waiting = f"echo $@ >> {trace}; until [ -e {tmp_path}/go ]; do sleep 0.02; done"
    makefile = f"all: one two\none two:\n\t{waiting}\n"
    script(site, "wide", "make", files={"Makefile": makefile, "ballast": ballast * 20})
    script(site, "middle", f"until [ -e {trace} ]; do sleep 0.02; done", files={"ballast": ballast})
    script(site, "little", f"echo little >> {trace}; touch {tmp_path}/go")
    site.run("install", "-j2", "little", "middle", "wide", timeout=100)
    assert trace.read_text().split() == ["one", "little", "two"]


@pytest.mark.slow
def test_a_second_installer_waits_and_then_reuses(site, tmp_path):
    wait = f"echo built >> {tmp_path}/builds; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    script(site, "thing", wait)
    first = site.start("install", "thing")
    wait_for((tmp_path / "builds").exists)
    second = site.start("install", "thing")
    assert "being installed by process" in second.stdout.readline()
    assert site.installed() == []
    (tmp_path / "go").touch()
    for process in (first, second):
        process.communicate()
        assert process.returncode == 0
    assert (tmp_path / "builds").read_text() == "built\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, -15), (signal.SIGINT, 130)]
)
def test_no_build_outlives_its_installer_and_the_next_one_goes_on(site, tmp_path, stop, status):
    trace, pid = tmp_path / "trace", tmp_path / "pid"
    script(
        site,
        "thing",
        f"[ -e {pid} ] || {{ touch $PREFIX/half; echo $$ > pid; mv pid {pid}; sleep 500; }}",
        f'def build(self, ctx): ctx.run("sh", "-c", "echo build >> {trace}")',
    )
    installer = site.start("install", "thing")
    wait_for(pid.exists)
    installer.send_signal(stop)
    installer.communicate()
    assert installer.returncode == status
    wait_for(lambda: not is_alive(int(pid.read_text())))
    assert site.installed() == []

    site.run("install", "thing")
    assert trace.read_text() == "build\n"
    assert not (site.prefix("thing") / "half").exists()


@pytest.mark.slow
def test_a_cut_off_object_is_compiled_again_and_a_finished_one_is_not(site, tmp_path):
    makefile = f"""
        app: early.o cut.o pause main.o
        \t$(CC) early.o cut.o main.o -o app
        %.o: %.c
        \techo $@ >> {tmp_path}/compiled; $(CC) -c $<
        pause:
        \t[ -e {tmp_path}/paused ] || {{ truncate -s 200 cut.o; sleep 2.5; \\
        \t  touch x {tmp_path}/paused; sleep 500; }}
        """
    files = {"Makefile": makefile, "early.c": "int e;", "cut.c": "int c = 5;"}
    files["main.c"] = "extern int c; int main() { return c - 5; }"
    script(site, "thing", "make; cp app $PREFIX", 'depends_on("c", type="build")', files=files)
    installer = site.start("install", "-j1", "thing")
    wait_for((tmp_path / "paused").exists)
    installer.kill()
    installer.communicate()
    site.run("install", "-j1", "thing")
    assert (tmp_path / "compiled").read_text().split() == ["early.o", "cut.o", "cut.o", "main.o"]


@pytest.mark.slow
def test_a_resume_that_fails_is_tried_once_from_clean(site, tmp_path):
    build = f'def build(self, ctx): ctx.run("sh", "-c", "ls {tmp_path} > listing")'
    script(site, "thing", "grep mended listing", build)
    site.run("install", "thing", status=1)
    (tmp_path / "mended").touch()
    assert "starting from clean" in site.run("install", "thing").stderr


@pytest.mark.slow
def test_a_compiler_killed_for_memory_is_retried_with_fewer_jobs(site):
    # A stand-in for the kernel: the real gcc finds this cc1, which dies unless it has one job.
    cc1 = """
        #!/bin/sh
        [ "$MAKEFLAGS" = -j1 ] || kill -9 $$
        exec $(gcc -print-prog-name=cc1) "$@"
        """
    files = {"cc1": cc1, "a.c": "int a;"}
    script(site, "thing", "$CC -B. -c a.c", 'depends_on("c", type="build")', files=files)
    messages = site.run("install", "-j4", "thing").stderr
    assert "killed for memory; trying again with -j2" in messages
    assert "trying again with -j1" in messages


@pytest.mark.slow
def test_a_killed_build_fails_alone(site):
    script(site, "victim", "kill -9 $PPID")
    site.recipe("sound")
    result = site.run("install", "-j1", "victim", "sound", status=1)
    assert "killed by signal 9" in result.stderr
    assert site.installed() == ["sound"]


def test_fail_fast_stops_the_others(site):
    script(site, "bad", "false")
    script(site, "slow", "sleep 500")
    assert (
        "skipped slow" in site.run("install", "-j2", "--fail-fast", "bad", "slow", status=1).stderr
    )


@pytest.mark.slow
def test_a_build_tree_never_takes_over_a_prefix_that_another_has_written(site, tmp_path):
    body = 'def build(self, ctx): (ctx.prefix / "early").write_text(str(ctx.stage))'
    script(site, "thing", f"[ -e {tmp_path}/mended ]", body)
    on_a, on_b = (("-c", f"config:build_stage:{tmp_path / node}") for node in "ab")
    site.run(*on_a, "install", "thing", status=1)
    site.run(*on_b, "install", "thing", status=1)
    (tmp_path / "mended").touch()
    site.run(*on_a, "install", "thing")
    assert (site.prefix("thing") / "early").read_text().startswith(str(tmp_path / "a"))
