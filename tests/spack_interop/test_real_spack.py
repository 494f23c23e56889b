"""Both directions, with the real Spack that HPCPKG_SPACK names, and recipes of our own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import require
from support.spack_recipes import SpackRepo

pytestmark = pytest.mark.long

LOWER = {"lower.c": "int lower(void) { return 40; }", "lower.h": "int lower(void);"}
UPPER = {
    "upper.c": '#include "lower.h"\nint upper(void) { return lower() + 2; }',
    "upper.h": "int upper(void);",
}
MAIN = '#include <stdio.h>\n#include "upper.h"\nint main(void) { printf("%d\\n", upper()); }'
# With no compiler among the dependencies, Spack needs no other repository.
LIBRARY = """
    variant("loud", default=False, description="Has no effect")

    def install(self, spec, prefix):
        mkdirp(prefix.lib, prefix.include, prefix.bin)
        flags = []
        for other in spec.dependencies(deptype="link"):
            flags += [f"-I{other.prefix.include}", f"-L{other.prefix.lib}", f"-l{other.name}"]
            flags += [f"-Wl,-rpath,{other.prefix.lib}"]
        library = f"{prefix.lib}/lib{self.name}.so"
        which("gcc")("-shared", "-fPIC", f"{self.name}.c", "-o", library, *flags)
        install(f"{self.name}.h", prefix.include)
    """
GENERIC = """
    from spack.package import *


    class Package(PackageBase):
        default_buildsystem = "generic"
        build_system("generic")


    @register_builder("generic")
    class GenericBuilder(BuilderWithDefaults):
        phases = ("install",)
        package_methods = ()
        package_attributes = ()
    """
# Spack solves nothing unless it knows of a compiler and a C library.
PLATFORM = {
    "gcc": 'tags = ["compiler"]\nprovides("c")\ncc = which_string("gcc")\ncxx = fortran = None\n'
    'verbose_flags = "-v"',
    "glibc": 'provides("libc")',
    "compiler-wrapper": "",
}
APP = """
    depends_on("c", type="build")
    depends_on("upper")

    def install(self, ctx):
        (ctx.prefix / "bin").mkdir()
        ctx.run(ctx.env["CC"], "main.c", "-lupper", "-o", ctx.prefix / "bin/answer")
    """


def test_import_build_load_and_export(site):
    if "HPCPKG_SPACK" not in os.environ:
        pytest.skip("HPCPKG_SPACK names no checkout of Spack")
    checkout, home = os.environ["HPCPKG_SPACK"], site.folder / "spack"
    repo = SpackRepo(site.folder)
    repo.write("build_systems/generic.py", GENERIC)
    repo.recipe("lower", LIBRARY + 'provides("basics")', files=LOWER)
    repo.recipe("upper", LIBRARY + 'depends_on("basics")', files=UPPER)
    repo.recipe("app", 'depends_on("upper")', files={"main.c": MAIN})
    repo.recipe("top", 'depends_on("app")\ndepends_on("basics")', files={"empty": ""})
    for name, body in PLATFORM.items():
        repo.recipe(name, f"has_code = False\nversion('1.0')\n{body}")
    gcc = Path(require("gcc"))
    external = {
        "spec": f"gcc@{subprocess.check_output([gcc, '-dumpfullversion'], text=True).strip()}",
        "prefix": str(gcc.parents[1]),
        "extra_attributes": {"compilers": {"c": str(gcc)}},
    }
    (home / "config").mkdir(parents=True)
    folders = {"source_cache": str(home / "sources"), "build_stage:": [str(home / "stage")]}
    sections = {
        "bootstrap": {"enable": False},
        "mirrors:": {},
        "repos:": {"toy": str(repo.root)},
        "config": {"install_tree": {"root": str(home / "store")}, **folders},
        "packages": {"lower": {"variants": "+loud"}, "gcc": {"externals": [external]}},
    }
    for key, section in sections.items():
        (home / f"config/{key.rstrip(':')}.yaml").write_text(json.dumps({key: section}))
    site.environ.update(
        SPACK_ROOT=checkout,
        SPACK_USER_CONFIG_PATH=str(home / "config"),
        SPACK_SYSTEM_CONFIG_PATH=str(home / "none"),
        SPACK_USER_CACHE_PATH=str(home / "cache"),
    )

    def spack(*words):
        environ = {**site.environ, "PYTHONPYCACHEPREFIX": str(site.folder / "bytecode")}
        command = [sys.executable, f"{checkout}/bin/spack", *map(str, words)]
        result = subprocess.run(command, env=environ, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    spack("install", "upper")
    (lower,), (upper,) = ((home / "store").glob(f"*/{name}-1.0-*") for name in ("lower", "upper"))

    told = site.run("import", "spack").stdout
    assert f"+ upper@1.0 in {upper}" in told and "+ packages:lower:variants: [+loud]" in told
    site.recipe("app", APP, files={"main.c": MAIN})
    site.run("install", "app ^lower+loud")
    assert site.installed() == ["app"]
    load = site.run("load", "--sh", "app").stdout
    script = f"{load}\nanswer; echo $CMAKE_PREFIX_PATH"
    answer, paths = subprocess.check_output(["sh", "-c", script], text=True).splitlines()
    assert answer == "42"
    assert {str(lower), str(upper)} <= set(paths.split(":"))

    index = home / "store/.spack-db"
    index.rename(home / "index")
    assert "nothing has changed" in site.run("import", "spack").stderr

    (home / "exported").mkdir()
    site.run("export", "spack", "-o", home / "exported/packages.yaml")
    printed = spack("-C", home / "exported", "spec", "--json", "top")
    nodes = {node["name"]: node for node in json.loads(printed)["spec"]["nodes"]}
    places = {name: node.get("external", {}).get("path") for name, node in nodes.items()}
    app = str(site.prefix("app"))
    assert places == {"top": None, "app": app, "upper": str(upper), "lower": str(lower)}
    (edge,) = nodes["upper"]["dependencies"]
    assert (edge["name"], edge["parameters"]["virtuals"]) == ("lower", ["basics"])
