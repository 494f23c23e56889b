"""A build writes only where it belongs, and what it installs can start."""

import ctypes
import errno
import struct

import pytest

from hpcpkg.build.confinement import landlock_abi
from support import skip_outside_ci
from support.recipes import script, toy
from support.spack_recipes import SpackRepo

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def confined(site):
    site.confine()
    toy(site, "dep")


@pytest.fixture
def landlock():
    if landlock_abi() < 3:
        pytest.skip("this kernel has no Landlock of version 3 or later")


def without_landlock():
    """Make the kernel answer as one without Landlock does, by a seccomp filter."""
    load_number, jump_if_equal, answer = 0x20, 0x15, 0x06
    rows = [(load_number, 0, 0, 0), (jump_if_equal, 0, 1, 444)]
    rows += [(answer, 0, 0, 0x50000 | errno.ENOSYS), (answer, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *row) for row in rows))
    program, libc = struct.pack("HP", len(rows), ctypes.addressof(code)), ctypes.CDLL(None)
    libc.prctl(*map(ctypes.c_long, (38, 1, 0, 0, 0)))
    if libc.prctl(ctypes.c_long(22), ctypes.c_long(2), program):
        skip_outside_ci("seccomp filters are not allowed")


def writing(site, code):
    body = f"""
        depends_on("dep")
        def install(self, ctx):
            ctx.run("sh", "-ec", {code!r}, env={{"DEP": ctx.dependency("dep").prefix}})
    """
    return site.recipe("app", body)


@pytest.mark.parametrize("place", ["$DEP/bin/dep", "{home}/.bashrc", "{repo}/packages/app/new"])
def test_a_build_cannot_write_outside_its_own_folders(site, landlock, place):
    (home := site.folder / "home").mkdir()
    place = place.format(home=home, repo=site.repo)
    writing(site, f"echo changed > {place}")
    said = site.run("install", "app", status=1, env={"HOME": str(home)}).stderr
    assert f"{place.removeprefix('$DEP')}: Permission denied" in said
    assert "config:build_writable" in said
    assert not [*home.iterdir(), *site.repo.glob("packages/app/new")]
    site.run("verify")


@pytest.mark.parametrize("hook", ["patch", "build_environment", "install", "run_environment"])
def test_a_recipes_own_code_is_confined_too(site, landlock, hook):
    site.recipe("app", f"def {hook}(self, ctx, *env): ctx.write({str(site.folder / 'out')!r}, '')")
    assert str(site.folder / "out") in site.run("install", "app", status=1).stderr
    assert not (site.folder / "out").exists()


def test_a_build_that_changes_the_mode_of_a_dependency_fails(site):
    writing(site, "chmod 666 $DEP/bin/dep")
    assert "bin/dep has the mode 666" in site.run("install", "app", status=1).stderr


def test_devices_and_shared_memory_stay_open(site):
    code = 'echo > /dev/null; echo > /dev/stderr; rm "$(mktemp /dev/shm/XXXXXX)" "$(mktemp)"'
    script(site, "app", f"{code}; mkdir a; touch a/b; mv a/b $PREFIX")
    site.run("install", "app")
    assert (site.prefix("app") / "b").exists()


def test_tmpfile_gives_a_file_in_the_stage_and_tmp_stays_closed(site, landlock):
    source = r"""
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
            FILE *file = tmpfile();
            char command[64];
            if (!file || fputs("kept ", file) < 0 || fflush(file)) return 1;
            sprintf(command, "cd /proc/self/fd; cat %d; readlink %d", fileno(file), fileno(file));
            return system(command) != 0;
        }
    """
    code = "cc a.c; for n in $(seq 20); do ./a.out > $0/out$n & done; wait; ! mktemp -p /tmp"
    body = f"""
        depends_on("c", type="build")
        def install(self, ctx):
            ctx.run("sh", "-ec", {code!r}, ctx.prefix)
            ctx.write(ctx.prefix / "stage", str(ctx.stage))
    """
    site.recipe("app", body, files={"a.c": source})
    site.run("install", "app")
    stage = (site.prefix("app") / "stage").read_text()
    printed = [file.read_text() for file in site.prefix("app").glob("out*")]
    assert len(printed) == 20 and all(each.startswith(f"kept {stage}/") for each in printed)


@pytest.mark.parametrize("setting", ["build_writable:[{folder}]", "unconfined_builds:[app]"])
def test_a_site_can_open_a_folder_or_exempt_a_package(site, setting):
    writing(site, f"touch {site.folder}/out")
    site.run("-c", f"config:{setting.format(folder=site.folder)}", "install", "app")
    assert (site.folder / "out").exists()


@pytest.mark.parametrize(
    "code", ["echo >> $DEP/bin/dep", "rm $DEP/bin/dep", "touch $DEP/bin/depot"]
)
def test_without_landlock_a_change_to_a_dependency_fails_the_install(site, code):
    writing(site, code)
    said = site.run("install", "app", status=1, preexec_fn=without_landlock).stderr
    assert "changed files of its dependencies" in said
    assert f"{site.prefix('dep')}/bin/dep" in said
    assert site.installed() == ["dep"]


def test_without_landlock_earlier_changes_are_not_blamed_on_a_build(site):
    site.run("install", "dep")
    (site.prefix("dep") / "licence").write_text("mine")
    writing(site, "cat $DEP/licence")
    site.run("install", "app", preexec_fn=without_landlock)
    assert site.installed() == ["app", "dep"]


@pytest.mark.parametrize("allowed", [[], ["libgone.so*"]])
def test_a_spack_recipes_program_must_find_its_libraries(site, allowed):
    code = "echo 'int f;' | cc -xc -shared - -o libgone.so; mkdir $0/bin; echo 'int main(){}'"
    code += " | cc -xc - -Wl,--no-as-needed -L. -lgone -o $0/bin/app"
    body = f"""
        version("1")
        has_code = False
        unresolved_libraries = {allowed}
        depends_on("c", type="build")
        def install(self, spec, prefix): which("sh")("-ec", {code!r}, prefix)
    """
    (repo := SpackRepo(site.folder / "spack")).recipe("app", body)
    site.run("repo", "add", repo.root)
    said = site.run("install", "app", status=0 if allowed else 1).stderr
    assert ("bin/app needs libgone.so" in said) == (not allowed)
    site.run("verify")


def test_a_confined_recipe_can_handle_signals(site):
    body = """
        def install(self, ctx):
            import signal
            signal.signal(signal.SIGALRM, lambda *_: ctx.write(ctx.prefix / "rang", ""))
            signal.raise_signal(signal.SIGALRM)
        """
    site.recipe("app", body)
    site.run("install", "app")
    assert (site.prefix("app") / "rang").exists()


def test_a_confined_build_can_start_again_from_clean(site):
    script(site, "app", f"touch here $PREFIX/there; test -e {site.folder}/go", files={"a": ""})
    site.run("install", "app", status=1)
    assert "denied" not in site.run("install", "app", status=1).stderr


@pytest.mark.parametrize(
    ("program", "flags"), [("app", "-Wl,-rpath,$PWD"), ("my.solver", "-Wl,-rpath,$PREFIX/none")]
)
def test_a_library_in_the_stage_or_off_the_run_path_is_missing(site, program, flags):
    code = f"""
        echo 'int f;' | cc -xc -shared - -o libgone.so; mkdir $PREFIX/aside
        [ {program} = app ] || cp libgone.so $PREFIX/aside
        echo 'int main(){{}}' | cc -xc - -Wl,--no-as-needed -L. -lgone {flags} -o $PREFIX/{program}
    """
    script(site, "app", code, 'strict_inspection = False\ndepends_on("c", type="build")')
    assert "the loader will not find it" in site.run("install", "app", status=1).stderr


def test_a_dependency_inside_a_writable_folder_is_checked(site):
    writing(site, "echo >> $DEP/bin/dep")
    setting = f"config:build_writable:[{site.folder}]"
    assert "changed files of its" in site.run("-c", setting, "install", "app", status=1).stderr
