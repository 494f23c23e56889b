"""Building with recipes in Spack's format, through the command line."""

import subprocess

import pytest

from support import make_tarball
from support.archives import sha256
from support.files import write
from support.spack_recipes import SCRIPT, SETUP, SpackRepo


@pytest.fixture
def repo(site):
    repo = SpackRepo(site.folder)
    site.configure("repos", f'repos: ["{site.repo}", "{repo.top}"]')
    return repo


@pytest.mark.slow
def test_build_code_in_the_package_class(site, repo):
    body = """
        variant("fast", default=True)
        patch("greet.patch", when="+fast")
        product = "result"

        def do_stage(self, mirror_only=False):
            super().do_stage(mirror_only)
            filter_file(r"(hello)", r"\\1 here", join_path(self.stage.source_path, "setup"))

        def patch(self):
            with when("~fast"):  # outside a class body it holds nothing back, as in Spack
                filter_file("here", "there", "setup")

        def flag_handler(self, name, flags):
            return None, None, [*flags, "-lextra"] if name == "ldlibs" else flags

        def setup_build_environment(self, env):
            env.append_flags("MOOD", "calm")

        @when("~fast")
        def setup_args(self):
            return ["slow"]

        @when("+fast")
        def setup_args(self):
            return [*super().setup_args(), env["MOOD"], self.spec.variants["fast"].value]

        def install(self, spec, prefix):
            super().install(spec, prefix)
            touch(prefix.order)

        @run_after("install")
        def note(self):
            with open(self.prefix.order, "a") as file:
                file.write("after")

        @run_before("build", when="~fast")
        def never(self):
            raise InstallError("not for +fast")

        def setup_run_environment(self, env):
            env.set("TOOL_HOME", prefix)

        def test_result(self):
            check_outputs("hello", open(self.prefix.result).read())

        def test_a_program_that_the_test_makes(self):
            install(which("true").path, "made")
            which("made", required=True)()

        def test_skipped(self):
            raise SkipTest("needs a GPU")
    """
    repo.recipe("tool", body, base="ScriptPackage", files=SETUP)
    lines = ["--- a/setup", "+++ b/setup", "@@ -2 +2 @@", '-echo "echo $*" > build.sh']
    repo.write(
        "packages/tool/greet.patch", "\n".join([*lines, '+echo "echo hello $*" > build.sh\n'])
    )
    site.run("install", "tool")
    prefix = site.prefix("tool")
    assert (prefix / "result").read_text() == "hello there default calm True -lextra\n"
    assert (prefix / "order").read_text() == "after"
    assert site.run("run", "tool", "--", "printenv", "TOOL_HOME").stdout == f"{prefix}\n"
    assert site.run("test", "tool").stdout.endswith(" passed\n")


@pytest.mark.slow
def test_a_recipe_with_no_test_method_does_not_pass(site, repo):
    repo.recipe("tool", base="ScriptPackage", files=SETUP)
    site.run("install", "tool")
    assert site.run("test", "tool").stdout.endswith(" has no test\n")


@pytest.mark.slow
def test_the_variant_build_system_picks_the_builder(site, repo):
    after = """
        class ScriptBuilder(script.ScriptBuilder):
            def setup_args(self):
                return [self.pkg.name, self.spec.version]

        class GenericBuilder(GenericBuilder):
            def install(self, pkg, spec, prefix):
                touch(prefix.generic)
    """
    body = 'build_system("script", "generic", default="script")'
    repo.recipe("both", body, base="ScriptPackage, Package", files=SETUP, after=after)
    site.run("install", "both")
    assert (site.prefix("both") / "out").read_text() == "both 1.0\n"
    site.run("install", "both build_system=generic")
    assert (site.prefix("both build_system=generic") / "generic").exists()


@pytest.mark.slow
def test_a_graph_that_mixes_both_formats(site, repo):
    native = """
        depends_on("c", type="build")

        def install(self, ctx):
            (ctx.prefix / "lib").mkdir()
            ctx.run("cc", "-shared", "-fPIC", "base.c", "-o", ctx.prefix / "lib/libbase.so")
    """
    site.recipe("base", native, files={"base.c": "int base(void) { return 40; }"})
    middle = """
        depends_on("c", type="build")
        depends_on("base")

        def flag_handler(self, name, flags):
            return [*flags, "-DSTEP=2"] if name == "cflags" else flags, None, None

        def install(self, spec, prefix):
            mkdirp(prefix.odd)
            flags = spec["base"].libs.ld_flags.split()
            wrappers = self["compiler-wrapper"].bin_dir()
            cc = Executable(wrappers / self["c"].compiler_wrapper_link_paths["c"])
            assert cc.path == spack_cc
            cc("-shared", "-fPIC", "mid.c", "-o", prefix.odd.join("libm1.so"), *flags)

        @property
        def libs(self):
            return find_libraries("libm1", self.prefix, recursive=True)

        def setup_dependent_build_environment(self, env, dependent_spec):
            env.set("MID_LABEL", "answer")
    """
    source = "int base(void); int mid(void) { return base() + STEP; }"
    repo.recipe("mid", middle, files={"mid.c": source})
    top = """
        depends_on("c", type="build")
        depends_on("mid")

        def install(self, ctx):
            (ctx.prefix / "bin").mkdir()
            program = ctx.prefix / "bin" / ctx.env["MID_LABEL"]
            ctx.run("cc", "top.c", "-o", program, *ctx.dependency("mid").link_flags)
    """
    site.recipe("top", top, files={"top.c": "int mid(void); int main(void) { return mid(); }"})
    site.run("install", "top")
    site.run("run", "top", "--", "answer", status=42)


def test_what_a_dependency_gives_its_dependents(site, repo):
    provider = """
        provides("mpi")

        def install(self, spec, prefix):
            mkdirp(prefix.include.deep)
            touch(prefix.include.deep.join("mpi.h"))

        @property
        def mpi_libs(self):
            return LibraryList([f"/l/lib{p}.so" for p in self.spec.last_query.extra_parameters])

        def setup_dependent_package(self, module, dependent_spec):
            assert self.provides("mpi") and not self.provides("blas")
            self.spec.mpicc = "my-mpicc"
            module.launcher = f"run-{dependent_spec.name}"

        def setup_dependent_build_environment(self, env, dependent_spec):
            env.set("FOR", dependent_spec.name)

        def setup_dependent_run_environment(self, env, dependent_spec):
            env.prepend_path("PLUGINS", dependent_spec.prefix)
    """
    repo.recipe("toy-mpi", provider, files=SETUP)
    user = """
        depends_on("mpi")

        def setup_args(self):
            mpi = self.spec["mpi"]
            inner = mpi.headers.directories == [mpi.prefix.include]
            return [launcher, mpi.mpicc, env["FOR"], self.spec["mpi:a,b"].libs.ld_flags, inner]
    """
    repo.recipe("user", user, base="ScriptPackage", files=SETUP)
    site.run("install", "user ^toy-mpi")
    prefix = site.prefix("user")
    assert (prefix / "out").read_text() == "run-user my-mpicc user -L/l -la -lb True\n"
    assert site.run("run", "user", "--", "printenv", "PLUGINS").stdout == f"{prefix}\n"


@pytest.mark.slow
def test_resources(site, repo):
    archive = site.folder / "extra-2.tar.gz"
    digest = make_tarball(archive, {"a": "A", "b": "B"}, top="extra-2")
    body = f"""
        with default_args(url={archive.as_uri()!r}, sha256={digest!r}):
            resource(name="whole", destination="deps")
            resource(name="parts", placement={{"a": "here/a"}})

        def install(self, spec, prefix):
            install_tree(".", prefix)
            assert [each.resource.name for each in self.stage[1:]] == ["whole", "parts"]
            (needed,) = (found for when, found in self.resources.items() if spec.intersects(when))
            assert needed == self._get_needed_resources()
            assert needed[0].fetcher.stage.source_path == self.stage[1].source_path
            install(self.stage.archive_file, prefix.code)
            install(self.stage[1].archive_file, prefix.archive)
            install(join_path(self.stage[1].source_path, "a"), prefix.first)
    """
    repo.recipe("tool", body, files=SETUP)
    site.run("install", "tool")
    prefix = site.prefix("tool")
    assert (prefix / "deps/extra-2/b").read_text() == "B"
    assert (prefix / "here/a").read_text() == "A"
    assert not (prefix / ".resources").exists()
    assert (prefix / "code").read_bytes() == (repo.top / "tool-1.0.tar.gz").read_bytes()
    assert (prefix / "archive").read_bytes() == archive.read_bytes()
    assert (prefix / "first").read_text() == "A"


@pytest.mark.slow
def test_the_stage_is_as_recipes_expect_it(site, repo):
    body = """
        depends_on("other")

        def install(self, spec, prefix):
            mkdir(join_path(self.stage.path, "tmp"))
            install("../spack-src/setup", prefix)
            assert find(self.stage.path, "setup") == [join_path(self.stage.source_path, "setup")]
            self["other"].do_stage()
    """
    repo.recipe("other", base="ScriptPackage", files=SETUP)
    repo.recipe("tool", body, files=SETUP)
    assert "uses the source of a dependency" in site.run("install", "tool", status=1).stderr


@pytest.mark.slow
def test_what_a_package_class_may_ask_of_its_builder_and_its_platform(site, repo):
    helper = "\n    def helper(self, word):\n        return f'{word} {self.compiler.name}'\n"
    repo.write("build_systems/script.py", SCRIPT + helper)
    body = """
        depends_on("c", type="build")

        @property
        def broken(self):
            return self.lacking

        def setup_args(self):
            compiler = self.spec.compiler
            assert compiler.satisfies("gcc@4:") and not compiler.satisfies("gcc@:3")
            assert not compiler.satisfies("clang") and ("%s" % compiler).startswith("gcc@")
            fix_darwin_install_name(self.prefix.lib)
            assert self.spec["gcc-runtime"].prefix == self.spec["c"].prefix
            assert self.spec["glibc"].satisfies("@2.5:") and not self.spec["libc"].satisfies("@:1")
            try:
                self.broken
            except AttributeError as error:
                return [self.helper("from"), "lacking" in str(error)]
    """
    repo.recipe("tool", body, base="ScriptPackage", files=SETUP)
    site.run("install", "tool")
    assert (site.prefix("tool") / "out").read_text() == "from gcc True\n"


@pytest.mark.slow
def test_a_query_passes_over_a_virtuals_property_that_lacks_an_attribute(site, repo):
    provider = """
        provides("gl")
        headers = HeaderList("general.h")
        libs = LibraryList("libgeneral.so")
        gl_headers = property(lambda self: self.gl_home)
        gl_libs = LibraryList("libGL.so")
    """
    repo.recipe("glx", provider, base="ScriptPackage", files=SETUP)
    body = """
        depends_on("gl")

        def setup_args(self):
            return [self.spec["gl"].headers, self.spec["gl"].libs]
    """
    repo.recipe("tool", body, base="ScriptPackage", files=SETUP)
    site.run("install", "tool")
    assert (site.prefix("tool") / "out").read_text() == "general.h libGL.so\n"


@pytest.mark.slow
def test_a_sites_equivalent_of_a_downloaded_patch(site, repo):
    own = site.folder / "own.patch"
    own.write_text("--- a/text\n+++ b/text\n@@ -1 +1 @@\n-old\n+new\n")
    body = f"""
        patch("https://example.org/1a2b.patch?full_index=1", sha256={"0" * 64!r})

        def install(self, spec, prefix):
            install("text", prefix)
    """
    repo.recipe("tool", body, files={"text": "old\n"})
    source = f"{{url: '{own.as_uri()}', sha256: '{sha256(own.read_bytes())}'}}"
    site.configure("config", f"config: {{equivalent_sources: {{tool@1.0/1a2b.patch: [{source}]}}}}")
    site.run("install", "tool")
    assert (site.prefix("tool") / "text").read_text() == "new\n"


@pytest.mark.slow
def test_sbang_runs_a_script_by_its_second_line(site, repo):
    body = r"""
        def install(self, spec, prefix):
            for name, line in (("sh", "echo $1"), ("perl", 'print "@ARGV\\n"')):
                with open(prefix.join(name), "w") as file:
                    print(sbang_shebang_line(), f"#!/usr/bin/env {name}", line, sep="\n", file=file)
                set_executable(prefix.join(name))
    """
    repo.recipe("tool", body, files=SETUP)
    site.run("install", "tool")
    prefix = site.prefix("tool")
    for name in ("sh", "perl"):
        assert subprocess.check_output([prefix / name, "a b"], timeout=60) == b"a b\n"


@pytest.mark.slow
def test_a_resumed_build_has_the_state_of_its_earlier_phases(site, repo):
    gate = site.folder / "gate"
    body = f"""
        @run_after("setup")
        def remember(self):
            self.remembered = "yes"

        def install(self, spec, prefix):
            which("cat")({str(gate)!r})
            touch(prefix.join(self.remembered))
    """
    repo.recipe("tool", body, base="ScriptPackage", files=SETUP)
    assert "`cat` exited with status 1" in site.run("install", "tool", status=1).stderr
    gate.touch()
    assert "from clean" not in site.run("install", "tool").stderr
    assert (site.prefix("tool") / "yes").exists()


@pytest.mark.slow
def test_what_is_not_supported_fails_by_name_before_the_build(site, repo):
    started = site.folder / "started"
    body = f"""
        def setup_args(self):
            touch({str(started)!r})

        @run_after("install")
        def share(self):
            parse_elf("libx.so")
    """
    file = repo.recipe("tool", body, base="ScriptPackage", files=SETUP)
    file.write_text(file.read_text().replace('"libx.so"', '"""\nat the left margin"""'))
    assert "parse_elf" in site.run("install", "tool", status=1).stderr
    assert not started.exists()


@pytest.mark.slow
def test_an_install_of_nothing_fails(site, repo):
    repo.recipe("tool", "def install(self, spec, prefix):\n    pass", files=SETUP)
    assert "installed nothing" in site.run("install", "tool", status=1).stderr


@pytest.mark.slow
def test_detection_sees_all_commands_of_an_install(site, repo):
    body = """
        version("2.5")
        has_code = False
        variant("helper", default=False)
        executables = ["^toytool", "^toyhelper$"]

        @classmethod
        def filter_detected_exes(cls, prefix, exes):
            return [exe for exe in exes if not exe.endswith("-old")]

        @classmethod
        def determine_version(cls, exe):
            return Executable(exe)(output=str).strip()

        @classmethod
        def determine_variants(cls, exes, version):
            return "+helper" if len(exes) == 2 else "~helper", {"compilers": {"toy": exes[0]}}
    """
    repo.recipe("toytool", body)
    folder = site.folder / "opt/bin"
    folder.mkdir(parents=True)
    for name, version in (("toytool", "2.5"), ("toyhelper", "2.5"), ("toytool-old", "1.0")):
        (folder / name).write_text(f"#!/bin/sh\necho {version}; echo chatter >&2\n")
        (folder / name).chmod(0o755)
    assert "chatter" not in site.run("external", "find", "-p", folder.parent, "toytool").stderr
    recorded = (site.root / "config/packages.yaml").read_text()
    assert "toytool@2.5+helper" in recorded
    assert "toytool@1.0" not in recorded


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "needed"),
    [("curl", "include/x86_64-linux-gnu/curl/curl.h"), ("gettext", "bin/msgfmt")],
)
def test_a_tool_without_what_its_dependents_need_is_not_taken(site, repo, name, needed):
    body = f'executables = ["^{name}$"]\ndetermine_version = classmethod(lambda cls, exe: "8.0")'
    repo.recipe(name, body)
    prefix, recorded = site.folder / "opt", site.root / "config/packages.yaml"
    write(prefix / "bin" / name, b"#!/bin/sh\n").chmod(0o755)
    site.run("external", "find", "-p", prefix, name, status=None)
    assert not recorded.exists()
    write(prefix / needed, b"")
    site.run("external", "find", "-p", prefix, name)
    assert f"{name}@8.0" in recorded.read_text()


@pytest.mark.slow
def test_an_r_package_is_compiled_through_its_wrappers(site, repo):
    stand_in = """
        depends_on("c", type="build")

        def install(self, spec, prefix):
            with open(prefix.Makeconf, "w") as file:
                file.write(f"CC17 = {spack_cc} -std=gnu17\\nall:\\n\\t$(CC17) -c a.c\\n")
            mkdirp(prefix.include)
            touch(prefix.include.join("below.h"))

        def setup_dependent_build_environment(self, env, dependent_spec):
            env.set("R_MAKEVARS_SITE", self.prefix.Makeconf)
    """
    body = """
        depends_on("c", type="build")
        depends_on("r")

        def install(self, spec, prefix):
            which("make")("-f", env["R_MAKEVARS_SITE"])
            install("a.o", prefix)
    """
    repo.recipe("r", stand_in, files=SETUP)
    repo.recipe("r-tool", body, files={"a.c": "#include <below.h>\n"})
    site.run("install", "r-tool")
    assert (site.prefix("r-tool") / "a.o").exists()


@pytest.mark.slow
def test_meson_is_told_which_run_paths_to_keep(site, repo):
    made = "def install(self, spec, prefix):\n    mkdirp(prefix.lib)"
    for name in ("meson", "lib"):
        repo.recipe(name, made, files=SETUP)
    body = """
        depends_on("meson", type="build")
        depends_on("lib")

        def setup_args(self):
            return [env["LDFLAGS"]]
    """
    repo.recipe("tool", body, base="ScriptPackage", files=SETUP)
    site.configure("packages", "packages: {meson: {require: '@=1.0'}}")
    site.run("install", "tool")
    assert f"-Wl,-rpath,{site.prefix('lib')}/lib" in (site.prefix("tool") / "out").read_text()
