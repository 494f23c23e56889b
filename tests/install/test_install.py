import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest

from support import HPCPKG, make_tarball, require, require_user_namespaces
from support.recipes import library, program, script
from support.terminals import on_terminal


def test_a_program_finds_its_library_by_rpath(site, tmp_path):
    library(site, "answer")
    program(site, "ask", uses="answer", body='depends_on("answer")')
    first = site.run("install", "ask")
    assert "\x1b" not in first.stderr
    assert "[2/2] installed ask@1.0" in first.stderr

    (tmp_path / "libanswer.so").write_text("an impostor on LD_LIBRARY_PATH")
    binary = site.prefix("ask") / "bin/ask"
    assert subprocess.check_output([binary], env={"LD_LIBRARY_PATH": str(tmp_path)}) == b"42"
    assert site.run("run", "ask", "--", "ask").stdout == "42"
    assert "==> make install" in site.run("log", "ask").stdout

    built = binary.stat().st_mtime_ns
    assert "already installed" in site.run("install", "ask").stderr
    assert binary.stat().st_mtime_ns == built


@pytest.mark.slow
def test_dry_run_and_only_dependencies(site):
    site.recipe("below")
    site.recipe("top", 'depends_on("below")')
    plan = site.run("install", "--dry-run", "top").stdout
    assert [line.split()[::2] for line in plan.splitlines()] == [
        ["build", "below@1.0"],
        ["build", "top@1.0"],
    ]
    assert site.installed() == []
    site.run("install", "--only", "dependencies", "top")
    assert site.installed() == ["below"]


@pytest.mark.slow
def test_a_variant_may_be_turned_off_with_a_dash(site):
    site.recipe("thing", 'variant("java", default=True)\nvariant("k", default=False)')
    site.run("install", "thing", "-java", "-j2", "+k")
    assert json.loads(site.run("find", "--json").stdout)[0]["variants"] == {
        "java": False,
        "k": True,
    }


@pytest.mark.slow
def test_the_users_shell_has_no_effect(site):
    script(site, "dump", "env > $PREFIX/env")
    site.configure(
        "config",
        """
        config:
          keep_variables: ["LM_*"]
          build_environment: {set: {SITE_SAYS: hello}}
        """,
    )
    names = ["CPATH", "LD_LIBRARY_PATH", "PYTHONPATH", "CFLAGS", "CONDA_PREFIX", "LIBRARY_PATH"]
    env = {**dict.fromkeys(names, "/poison"), "PATH": f"/poison:{os.environ['PATH']}"}
    site.run("install", "dump", env={**env, "LM_LICENSE_FILE": "27000@server"})
    seen = (site.prefix("dump") / "env").read_text()
    assert "poison" not in seen
    assert {"LM_LICENSE_FILE=27000@server", "SITE_SAYS=hello"} <= set(seen.splitlines())


@pytest.mark.slow
def test_flags_and_target_reach_the_compiler(site):
    code = "$CC -dM -E -x c /dev/null > $PREFIX/m"
    script(site, "probe", code, 'depends_on("c", type="build")')
    family = os.uname().machine
    site.run("install", "probe", "cflags=-O2 -DWORDS='a b'", f"target={family}")
    macros = (site.prefix("probe") / "m").read_text()
    assert "#define WORDS a b" in macros
    assert "__AVX2__" not in macros
    site.run("install", "--fresh", "probe")
    if "avx2" in Path("/proc/cpuinfo").read_text():
        (tuned,) = (r for r in site.workspace().store.named("probe") if not r.node.flags)
        assert "__AVX2__" in (tuned.prefix / "m").read_text()


@pytest.mark.slow
def test_installed_files_name_the_real_compiler(site):
    script(site, "wrapper", 'echo "cc=$CC" > $PREFIX/settings', 'depends_on("c", type="build")')
    site.run("install", "wrapper")
    assert Path((site.prefix("wrapper") / "settings").read_text()[3:].strip()).is_file()


@pytest.mark.slow
def test_a_failure_keeps_the_rest_and_shows_the_first_error(site):
    library(site, "sound")
    code = """
        echo 'checking for error_at_line... yes; -Werror is on'
        echo 'int main() { return undeclared; }' > bad.c
        $CC bad.c || { seq 100; exit 2; }
    """
    script(site, "bad", code, 'depends_on("c", type="build")\ndepends_on("sound")')
    site.recipe("independent")
    site.recipe("top", 'depends_on("bad")\ndepends_on("independent")')
    result = site.run("install", "top", status=1)
    assert site.installed() == ["independent", "sound"]
    assert "the install phase failed: `sh` exited with status 2" in result.stderr
    assert "> bad.c:1:21: error:" in result.stderr
    assert "not built, since they need it: top" in result.stderr
    assert site.run("log", "--path", "bad").stdout.strip() in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.slow
def test_an_exception_in_a_recipe_names_its_line(site):
    path = site.recipe("thing", "def build(self, ctx):\n    {}['key']")
    result = site.run("install", "thing", status=1)
    assert "the build phase failed: KeyError: 'key'" in result.stderr
    assert f"{path}:8" in result.stderr


@pytest.mark.slow
def test_nothing_is_built_until_every_source_is_in_hand(site):
    site.recipe("sound")
    for name in ("one", "two"):
        site.recipe(name, files={"README": name})
        (site.folder / f"sources/{name}-1.0.tar.gz").unlink()
    site.recipe("top", 'depends_on("sound")\ndepends_on("one")\ndepends_on("two")')
    result = site.run("install", "top", status=1)
    assert "one-1.0.tar.gz" in result.stderr
    assert "two-1.0.tar.gz" in result.stderr
    assert site.installed() == []
    site.run("install", "--keep-going", "top", status=1)
    assert site.installed() == ["sound"]


@pytest.mark.slow
def test_a_missing_source_comes_with_a_request_that_can_be_had(site):
    licensed = f'manual("https://example.org", "thing-2.0.tar.gz", sha256="{"0" * 64}")'
    newest = f'version("2.0", sources=[{licensed}])'
    site.recipe("thing", newest, files={"README": ""})
    site.recipe("top", 'depends_on("thing")')
    result = site.run("install", "top ^thing@2.0", status=1)
    assert result.stderr.endswith("try: hpcpkg install 'top ^thing@1.0'\n")


@pytest.mark.slow
def test_patches_and_resources(site, tmp_path):
    def diff(old, new):
        return f"--- a/word\n+++ b/word\n@@ -1 +1 @@\n-{old}\n+{new}\n"

    extra, remote = tmp_path / "extra.tar.gz", tmp_path / "remote.patch"
    remote.write_text(diff("two", "three"))
    body = f"""
        patch("own.patch")
        patch("own.patch", reverse=True, when="@2")
        patch("{remote.as_uri()}", sha256="{hashlib.sha256(remote.read_bytes()).hexdigest()}")
        resource(name="extra", destination="third_party", url="{extra.as_uri()}",
                 sha256="{make_tarball(extra, {"file": "from the resource"})}")
        def install(self, ctx):
            ctx.copy("word", "word")
            ctx.copy("third_party/extra/file", "file")
        """
    (site.recipe("lib", body, files={"word": "one\n"}).parent / "own.patch").write_text(
        diff("one", "two")
    )
    user = site.recipe("user", 'depends_on("lib", patches="theirs.patch")')
    (user.parent / "theirs.patch").write_text(diff("three", "four"))
    site.run("install", "user")
    assert (site.prefix("lib") / "word").read_text() == "four\n"
    assert (site.prefix("lib") / "file").read_text() == "from the resource"


@pytest.mark.slow
def test_scripts_run_from_a_deep_prefix(site, tmp_path):
    site.configure("config", f"config: {{install_tree: {tmp_path}/{'deep' * 50}/{'er' * 40}}}")
    code = f"""
        mkdir $PREFIX/bin; cd $PREFIX/bin
        ln -s {HPCPKG[0]} python3; ln -s /bin/sh shell
        printf '#!%s -u\\n"doc"\\nfrom __future__ import annotations\\n' $PWD/python3 > py
        echo 'import sys; print(__doc__, sys.argv[1])' >> py
        printf '#!%s\\necho "$1"\\n' $PWD/shell > sh-script
        chmod +x py sh-script
    """
    script(site, "scripts", code)
    site.run("install", "scripts")
    folder = site.prefix("scripts") / "bin"
    for name, expected in (("py", "doc a b\n"), ("sh-script", "a b\n")):
        result = subprocess.run([folder / name, "a b"], capture_output=True, text=True)
        assert (result.stdout, result.stderr) == (expected, "")


@pytest.mark.slow
def test_an_unusable_stage_is_passed_over_or_named(site, tmp_path):
    site.recipe("thing")
    (tmp_path / "file").touch()
    bad, good = tmp_path / "file/stage", tmp_path / "stage"
    site.configure("config", f"config:\n  'build_stage:': [{bad}]")
    assert f"{bad} cannot be made" in site.run("install", "thing", status=1).stderr
    site.configure("config", f"config:\n  'build_stage:': [{bad}, {good}]")
    assert f"building in {good} instead" in site.run("install", "thing").stderr


@pytest.mark.slow
def test_noexec_and_full_stages_are_found_before_the_build(site, tmp_path):
    site.recipe("thing")
    noexec, small, good = (tmp_path / name for name in ("noexec", "small", "good"))
    site.configure("config", f"config:\n  'build_stage:': [{noexec}, {small}, {good}]")
    mounts = f"""mkdir {noexec} {small}
        mount -t tmpfs -o noexec none {noexec}; mount -t tmpfs -o size=1m none {small}; exec "$@"
    """
    unshare = require_user_namespaces()
    command = [unshare, "-rm", "sh", "-ec", mounts, "sh", *HPCPKG, "install", "thing"]
    result = subprocess.run(command, env=site.environ, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert f"{noexec} is mounted noexec" in result.stderr
    assert f"{small} has 1 MiB free" in result.stderr


@pytest.mark.slow
def test_a_terminal_gets_live_progress(site):
    script(site, "slow", "sleep 1")
    screen = on_terminal(site, "install", "slow")
    assert "0 of 1 done" in screen
    assert "\x1b[" in screen


@pytest.mark.slow
def test_build_env_clean_and_test(site):
    test = """
def test(self, ctx):
    ctx.write("t.c", "#include <answer.h>\\nint main() { return answer() != 42; }")
    ctx.run("cc", "t.c", "-lanswer")
    ctx.run("./a.out")
"""
    library(site, "answer", test)
    script(site, "user", "false", 'depends_on("c", type="build")\ndepends_on("answer")')
    assert "not installed: answer" in site.run("build-env", "user", status=1).stderr
    site.run("install", "user", status=1)
    assert f"CMAKE_PREFIX_PATH={site.prefix('answer')}" in site.run("build-env", "user").stdout
    preprocess = "echo '#include <answer.h>' | $CC -E -"
    assert "int answer" in site.run("build-env", "user", "--", "sh", "-c", preprocess).stdout
    assert "user-1.0-" in site.run("clean").stderr
    assert site.run("clean").stderr == ""

    site.run("install", "answer")
    site.run("gc", "-y")
    assert site.run("test", "answer").stdout.endswith(" passed\n")
    (site.prefix("answer") / "lib/libanswer.so").unlink()
    assert site.run("test", status=1).stdout.endswith(" failed\n")


@pytest.mark.slow
def test_ccache_serves_a_rebuild(site):
    require("ccache")
    site.configure("config", "config: {ccache: true}")
    body = 'depends_on("c", type="build")\nvariant("other", default=False)'
    script(site, "thing", "$CC -c a.c", body, files={"a.c": "int a;"})
    site.run("install", "thing")
    site.run("install", "thing+other")
    stats = site.run("build-env", "thing+other", "--", "ccache", "--print-stats").stdout
    assert "direct_cache_hit\t1" in stats or "preprocessed_cache_hit\t1" in stats


@pytest.mark.slow
def test_a_failure_in_a_path_with_a_space_names_the_space(site, tmp_path):
    site.configure("config", f"config: {{install_tree: {tmp_path}/my store}}")
    library(site, "answer")
    assert "cannot cope with the ' ' in" in site.run("install", "answer", status=1).stderr


@pytest.mark.slow
def test_nothing_is_compiled_for_an_older_glibc(site):
    library(site, "answer")
    site.configure("machines", f"machines: {{old: {{target: {os.uname().machine}, glibc: 2.5}}}}")
    result = site.run("install", "--machine", "old", "answer", status=1)
    assert "is for glibc 2.5" in result.stderr


@pytest.mark.slow
def test_what_is_sure_to_fail_is_refused_before_any_download(site):
    site.recipe("thing", 'depends_on("c", type="build")', files={"README": "text"})
    foreign = "example-a100" if os.uname().machine == "aarch64" else "example-gh200"

    assert "cross-compile" in site.run("install", "--machine", foreign, "thing", status=1).stderr
    assert "slurm" in site.run("install", "--executor", "slrum", "thing", status=2).stderr
    assert not (site.root / "cache/downloads").exists()


@pytest.mark.slow
def test_missing_sources_point_to_keep_going_if_that_would_build_something(site):
    site.recipe("thing", files={"README": "text"})
    site.recipe("other")
    (site.folder / "sources/thing-1.0.tar.gz").unlink()

    assert "--keep-going" in site.run("install", "thing", "other", status=1).stderr
    assert "--keep-going" not in site.run("install", "thing", status=1).stderr


@pytest.mark.slow
def test_common_mistakes_in_a_phase_get_the_right_hint(site):
    mistakes = {
        "(self, spec, prefix): pass": "def install(self, ctx)`",
        "(self, ctx): ctx.run('make install')": "an argument of its own",
        "(self, ctx): ctx.run('true', cwd='lost')": "folder does not exist",
    }
    for method, hint in mistakes.items():
        site.recipe("thing", f"def install{method}")
        assert hint in site.run("install", "thing", status=1).stderr


@pytest.mark.slow
def test_a_file_that_was_got_by_hand_outlives_the_cache(site):
    sha256 = make_tarball(site.root / "sources/sdk.tar.gz", {"README": ""})
    source = f'manual("https://example.org", "sdk.tar.gz", sha256="{sha256}")'
    site.recipe("sdk", f'version("2.0", sources=[{source}])', versions=())
    site.run("clean", "--all")
    site.run("install", "sdk")
    assert site.installed() == ["sdk"]


@pytest.mark.slow
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="it reads x86's macros")
def test_the_compiler_is_given_the_profiles_target_and_not_this_nodes(site):
    code = "$CC -dM -E -x c /dev/null > $PREFIX/macros"
    script(site, "probe", code, 'depends_on("c", type="build")')
    site.configure("machines", "machines: {old: {target: nehalem}}")
    site.run("install", "--machine", "old", "probe")
    macros = (site.prefix("probe target=nehalem") / "macros").read_text()
    assert "__SSE4_2__" in macros and "__AVX__" not in macros
