"""`replace` with externals, compilers, build tools, working trees and pip packages."""

import pytest

from support import require
from support.environments import Folder
from support.programs import compile_c
from support.python_index import PythonIndex
from support.replacing import SHARED, c_package, compiled, nodes, output_of, write_stack

pytestmark = pytest.mark.slow


def declare(site, spec, prefix):
    external = {"spec": spec, "prefix": str(prefix)}
    site.configure("packages", f"packages: {{{spec.split('@')[0]}: {{externals: [{external}]}}}}")


def test_an_external_is_replaced_by_a_build(site):
    write_stack(site)
    theirs = site.folder / "a-folder-with-a-name-that-is-long-enough-for-a-short-link"
    code = 'const char *low(void) { return "theirs"; }'
    compile_c(code, theirs / "lib/liblow.so.1", "-shared", "-Wl,-soname,liblow.so.1")
    (theirs / "lib/liblow.so").symlink_to("liblow.so.1")
    for name, text in (("include/low.h", "const char *low(void);"), ("share/data", "data")):
        (theirs / name).parent.mkdir()
        (theirs / name).write_text(text)
    declare(site, "low@1.0", theirs)
    site.run("install", "app")
    site.run("replace", "-y", "low@1.0", "low@1.2")
    theirs.rename(site.folder / "gone")
    assert output_of(site.prefix("app") / "bin/app") == "1.2, data of 1.2"


def test_a_folder_that_old_shares_with_another_external_stays_behind_new(site):
    opt, code = site.folder / "opt", "int {}() {{ return {}; }}".format
    for name in ("low", "other"):
        compile_c(code(name, 1), opt / f"lib/lib{name}.so", "-shared")
    entries = {
        name: {"externals": [{"spec": f"{name}@1", "prefix": str(opt)}]}
        for name in ("low", "other")
    }
    site.configure("packages", f"packages: {entries}")
    site.recipe("other", versions=("1",))
    build = f"{SHARED} a.c -o $P/lib/liblow.so"
    c_package(site, "low", build, {"a.c": code("low", 20)}, versions=("2",))
    main = {"a.c": "int low(), other(); int main() { return low() + other(); }"}
    c_package(site, "app", "$CC a.c -llow -lother -o $P/bin/app", main, needs=["low", "other"])
    site.run("install", "app ^low@1")
    site.run("replace", "-y", "low@1", "low@2")
    site.run("run", "app", "--", "app", status=21)


def test_an_external_must_not_be_given_a_library_of_the_stack_that_lacks_a_symbol(site):
    def library(name, flags=""):
        return f"{SHARED} a.c {flags} -o $P/lib/lib{name}.so"

    c_package(site, "base", library("base"), {"a.c": "int base() { return 0; }"})
    c_package(site, "low", library("low"), {"a.c": "int low() { return 0; }"})
    main = {"a.c": "int base(), low(); int main() { return base() + low(); }"}
    c_package(site, "app", "$CC a.c -lbase -llow -o $P/bin/app", main, needs=["base", "low"])
    site.run("install", "app")
    lib = site.folder / "vendor/lib"
    compile_c("int newer() { return 0; }", lib / "libbase.so", "-shared")
    flags = ("-shared", f"-L{lib}", "-lbase", "-Wl,-rpath,$ORIGIN")
    compile_c("int newer(); int low() { return newer(); }", lib / "liblow.so", *flags)
    declare(site, "low@2", lib.parent)
    refusal = site.run("replace", "-y", "low@1", "low@2", status=1).stderr
    assert "the libbase.so of base@1.0/" in refusal and "that lacks newer" in refusal


def test_a_compiler_takes_its_programs_along_and_a_rebuild_brings_no_old_library_back(site):
    write_stack(site)
    driver = f"""
        printf '#!/bin/sh\\nexec {require("gcc")} "$@"\\n' > $P/bin/toycc; chmod +x $P/bin/toycc
        $CC a.c -llow -o $P/bin/helper
    """
    uses_low = {"a.c": "#include <low.h>\nint main(void) { return !low(); }"}
    recipe = """
        tags = ("compiler",)
        provides("c")
        def commands(self, ctx): return {"c": ctx.prefix / "bin/toycc"}
    """
    c_package(site, "toycc", driver, uses_low, needs=["low"], more=recipe)
    c_package(site, "tool", "$CC a.c -llow -o $P/bin/tool", uses_low, needs=["low"])
    plain, tool = {"a.c": "int main(void) {}"}, 'depends_on("tool", type="build")'
    c_package(site, "prog", "$CC a.c -o $P/bin/prog", plain, more=tool)
    site.run("install", "--only", "dependencies", "tool ^low@1.1")
    site.run("install", "prog %toycc")
    site.run("replace", "-y", "low@1.1", "low@1.2")
    site.run("gc", "-y")
    assert site.installed() == ["low", "prog", "toycc"] and len(nodes(site, "low@1.2")) == 1

    compiled(site)
    site.run("replace", "-y", "--rebuild")
    assert sorted(compiled(site)) == ["prog", "tool", "toycc"]


def test_a_working_tree_is_built_again(stack):
    environment = Folder(stack, "specs: [app]")
    environment.run("develop", "app@1.0")
    environment.run("install")
    compiled(stack)
    assert "working tree" in environment.run("replace", "-y", "low", "low@1.2", status=1).stderr
    environment.run("replace", "-y", "--rebuild", "low", "low@1.2")
    environment.run("install")
    assert compiled(stack) == ["low", "app"]
    assert output_of(environment.view / "bin/app") == "1.2, data of 1.2"


def test_a_pip_package_is_relinked_and_stays_locked(stack, server, python_with_headers):
    PythonIndex(stack, server).sdist("plots")
    environment = Folder(stack, "specs: [app]\npip: [plots]")
    environment.run("install")
    before = environment.locked()
    assert "relink pip-plots@1.0/" in environment.run("replace", "-y", "low", "low@1.2").stderr
    after = environment.locked()
    assert after["pip-plots@1.0"] != before["pip-plots@1.0"]
    environment.run("install")
    assert environment.locked() == after
    environment.run("run", "--", "python", "-c", "import plots")
