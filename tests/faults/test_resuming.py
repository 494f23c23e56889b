"""However a build is stopped, its processes end, and the next one goes on where it was."""

import os
import re
import signal
import subprocess

import pytest

from hpcpkg.base.listings import list_state
from hpcpkg.build.log_parser import OUT_OF_MEMORY
from hpcpkg.build.resume.rollback import roll_back
from support import require
from support.processes import is_alive, wait_for
from support.recipes import script

SECOND = 10**9


def counting(trace):
    """A build phase that leaves a line in ``trace``."""
    return f'def build(self, ctx): ctx.run("sh", "-c", "echo build >> {trace}")'


@pytest.mark.slow
@pytest.mark.parametrize("victims", ["installer", "every hpcpkg", "the build's own"])
def test_processes_that_leave_the_builds_group_end_too(site, tmp_path, victims):
    code = f"""
        echo $PPID > {tmp_path}/forked
        echo 'echo $$ >> {tmp_path}/pids; exec sleep 500' > linger
        printf 'rule r\\n  command = sh linger\\nbuild x: r\\n' > build.ninja
        setsid sh linger &
        env -i /bin/sh linger &
        {require("ninja")}
    """
    script(site, "thing", code)
    pids = tmp_path / "pids"
    installer = site.start("install", "thing")
    wait_for(lambda: pids.exists() and len(pids.read_text().split()) == 3)
    if victims != "the build's own":
        installer.send_signal(signal.SIGSTOP)
    if victims != "installer":
        os.kill(int((tmp_path / "forked").read_text()), signal.SIGKILL)
    if victims != "the build's own":
        installer.kill()
    installer.communicate()
    wait_for(lambda: not any(map(is_alive, pids.read_text().split())), seconds=30)


@pytest.mark.slow
def test_a_finished_build_leaves_no_daemon_even_one_that_ignores_sigterm(site, tmp_path):
    pid = tmp_path / "pid"
    script(site, "thing", f"trap '' TERM; setsid sleep 500 & echo $! > {pid}")
    site.run("install", "thing")
    assert not is_alive(pid.read_text().strip())


@pytest.mark.slow
def test_a_target_that_was_long_in_the_writing_is_made_again(site, tmp_path):
    makefile = f"""
        table:
        \techo first > $@; touch -r Makefile -d '+1 minute' $@
        \t[ -e {tmp_path}/paused ] || {{ touch {tmp_path}/paused; sleep 500; }}
        \techo second >> $@
        """
    script(site, "thing", "make; cp table $PREFIX", files={"Makefile": makefile})
    installer = site.start("install", "thing")
    wait_for((tmp_path / "paused").exists)
    installer.kill()
    installer.communicate()
    site.run("install", "thing")
    assert (site.prefix("thing") / "table").read_text() == "first\nsecond\n"


@pytest.mark.slow
@pytest.mark.parametrize("generator", ["make", "ninja"])
def test_cmake_does_not_compile_again_what_it_had_finished(site, tmp_path, generator):
    require("cmake")
    require("ninja")
    paused = tmp_path / "paused"
    files = {
        "early.c": "int early;",
        "pause": f"[ -e {paused} ] || {{ touch {paused}; sleep 500; }}",
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.16)
            project(thing C)
            add_library(early early.c)
            add_custom_command(OUTPUT rest COMMAND sleep 2.1 COMMAND touch rest DEPENDS early)
            add_custom_command(OUTPUT late.c COMMAND cp ../source/early.c late.c DEPENDS rest)
            add_library(late ${CMAKE_BINARY_DIR}/late.c)
            add_custom_target(pause ALL sh ${CMAKE_SOURCE_DIR}/pause DEPENDS late)
            install(TARGETS early late)
            """,
    }
    site.recipe("thing", 'depends_on("c", type="build")', base="CMakePackage", files=files)
    installer = site.start("install", "thing", f"generator={generator}")
    wait_for(paused.exists)
    installer.kill()
    installer.communicate()
    assert "from clean" not in site.run("install", "thing", f"generator={generator}").stderr
    built = re.findall(r"Building C object \S*/(\w+)\.c", site.run("log", "thing").stdout)
    assert built == ["early", "late", "late"]


@pytest.mark.slow
def test_a_recipe_that_is_edited_during_an_install_is_not_built_under_the_old_hash(site):
    recipe = script(site, "top", "echo before > $PREFIX/word", 'depends_on("editor")')
    script(site, "editor", f"sed -i s/before/afterwards/ {recipe}")
    assert "the recipe of top has changed" in site.run("install", "top", status=1).stderr
    assert site.installed() == ["editor"]
    site.run("install", "top")
    assert (site.prefix("top") / "word").read_text() == "afterwards\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "blow",
    ["make -f limit", "sh -c 'kill $$'", "echo No space left on device; false"],
)
def test_a_resumed_tree_is_kept_when_its_commands_are_stopped_first(site, tmp_path, blow):
    """At a wall-time limit the compiler may get its SIGTERM before the installer does."""
    trace, files = tmp_path / "trace", {"limit": "all:\n\t@kill $$$$\n"}
    code = f"[ -e {tmp_path}/go ] || {{ {blow}; }}"
    script(site, "thing", code, counting(trace), files=files)
    for _ in range(2):
        site.run("install", "thing", status=1)
    assert trace.read_text() == "build\n"


@pytest.mark.slow
def test_a_resumed_tree_is_kept_when_the_recipes_own_code_meets_a_full_disk(site, tmp_path):
    trace = tmp_path / "trace"
    site.recipe("thing", f'{counting(trace)}\ndef install(self, ctx): ctx.write("/dev/full", "x")')
    for _ in range(2):
        assert "No space left" in site.run("install", "thing", status=1).stderr
    assert trace.read_text() == "build\n"


@pytest.mark.slow
def test_a_tree_is_not_gone_on_with_under_another_build_environment(site):
    body = 'def build(self, ctx): ctx.run("sh", "-c", "echo ${WORD-none} > word")'
    script(site, "thing", '[ "$WORD" ]; cp word $PREFIX', body)
    site.run("install", "thing", status=1)
    site.configure("config", "config: {build_environment: {set: {WORD: new}}}")
    site.run("install", "thing")
    assert (site.prefix("thing") / "word").read_text() == "new\n"


@pytest.mark.parametrize("was_stopped", [True, False])
def test_only_whole_objects_of_a_stopped_build_outlast_a_rollback(tmp_path, was_stopped):
    (tmp_path / "a.c").write_text("int a;")
    before = list_state(tmp_path)
    subprocess.run([require("gcc"), "-c", "a.c", "-o", "old.o"], cwd=tmp_path, check=True)
    whole = (tmp_path / "old.o").read_bytes()
    files = {"late.o": whole, "cut.o": whole[:100], "text.o": b"no object", "table": b"half"}
    files |= dict.fromkeys(["old.lo", "late.lo", "cut.lo", ".ninja_log"], b"text")
    for name, content in {**files, "old.o": whole}.items():
        (tmp_path / name).write_bytes(content)
        os.utime(tmp_path / name, ns=((90 if name == "late.o" else 50) * SECOND,) * 2)
    output = "make: *** [Makefile:2: late.o] Terminated" if was_stopped else None
    assert roll_back(tmp_path, before, (), output) == ""
    kept = {"old.o", "old.lo", ".ninja_log"} if was_stopped else set()
    assert set(os.listdir(tmp_path)) == {"a.c", *kept}
    (tmp_path / "a.c").write_text("int edited;")
    assert roll_back(tmp_path, before, (), output) == "a.c"


@pytest.mark.parametrize(
    "line",
    [
        "g++: fatal error: Killed signal terminated program cc1plus",
        "collect2: fatal error: ld terminated with signal 9 [Killed]",
        "icpc: error #10106: Fatal error in mcpcom, terminated by kill signal",
        "nvfortran-Fatal-/opt/nvhpc/fort2 TERMINATED by signal 9",
        "Killed",
    ],
)
def test_each_compilers_words_for_a_kill_are_known(line):
    assert OUT_OF_MEMORY.search(f"compiling\n{line}\n")
