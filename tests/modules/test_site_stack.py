"""Two compilers and two MPIs from one manifest, reached through the real Lmod's hierarchy.

The compilers are the host's gcc and clang. The MPIs are stand-ins: each is a library with one
function, which says what it is.
"""

import pytest

from support.environments import Folder
from support.files import write
from support.module_systems import loaded_names, module_program, module_session
from support.recipes import MAKE
from support.requirements import require
from support.shells import run_script

pytestmark = pytest.mark.slow

MANIFEST = """
definitions:
- compilers: ["%gcc", "%llvm"]
- mpis: [standin-a, standin-b]
specs:
- matrix: [[app], [$compilers], [$^mpis]]
concretizer: {unify: false}
view: false
config: {template_dirs: [templates]}
modules:
  prefix_inspections: {lib: [LIBRARY_PATH]}
  default:
    enable:: [lmod]
    roots: {lmod: $env/modules}
    lmod:
      core_compilers: []
      hierarchy: [mpi]
      hash_length: 0
      hide_implicits: true
      all:
        autoload: direct
        conflict: ["{name}"]
        environment: {set: {"{name}_ROOT": "{prefix}"}}
      mpi:
        environment: {set: {SITE_MPI: "{name}-{compiler.name}"}}
      app: {template: app.lua}
"""
TEMPLATE = """{% extends "modules/modulefile.lua" %}
{% block footer %}
setenv("APP_NOTE", "{{ spec['mpi'].name }}")
{% endblock %}
"""
COMPILED_BY = '#ifdef __clang__\n#define BY "llvm"\n#else\n#define BY "gcc"\n#endif\n'
MAKEFILE = "install:\n\tmkdir -p $(PREFIX)/{0}\n\t$(CC) a.c {1} -o $(PREFIX)/{0}/{2}\n"


def write_recipes(site):
    def recipe(name, body, source, *make):
        files = {"a.c": COMPILED_BY + source, "Makefile": MAKEFILE.format(*make)}
        site.recipe(name, f'depends_on("c", type="build")\n{body}\n{MAKE}', files=files)

    for name in ("standin-a", "standin-b"):
        source = f'const char *mpi(void) {{ return "{name}-" BY; }}'
        recipe(name, 'provides("mpi")', source, "lib", "-shared -fPIC", "libmpi.so")
    source = '#include <stdio.h>\nconst char *mpi(void);\nint main(){printf(BY " %s ", mpi());}'
    recipe("app", 'depends_on("mpi")\ndepends_on("data")', source, "bin", "-lmpi", "app")
    site.recipe("data")


def test_a_user_reaches_each_build(site):
    require("clang")
    write_recipes(site)
    folder = Folder(site, MANIFEST)
    write(folder.path / "templates/app.lua", TEMPLATE)
    assert "warning" not in folder.run("install").stderr

    pairs = [
        ("gcc", "standin-a"),
        ("llvm", "standin-a"),
        ("llvm", "standin-b"),
        ("gcc", "standin-b"),
    ]
    lines = [f'module() {{ eval "$({module_program("lmod")} bash "$@")"; }}']
    for words in ("gcc standin-a app", "llvm", "standin-b", "gcc"):
        lines += [
            f"module load {words}",
            'app; echo $SITE_MPI $APP_NOTE; test -d "$DATA_ROOT" || exit',
        ]
    lines.append("module -t avail 2>&1 | grep -v : | grep '/.' | cut -d/ -f1 | sort | xargs")
    result = run_script(site, "bash", lines, {"MODULEPATH": str(folder.path / "modules/Core")})
    assert result.stdout.splitlines() == [
        *(f"{by} {mpi}-{by} {mpi}-{by} {mpi}" for by, mpi in pairs),
        "app gcc llvm standin-a standin-b",
    ], result.stderr


def test_a_user_finds_and_swaps_the_builds_of_a_lapack_hierarchy(site):
    for name, virtual in (("standin-a", "mpi"), ("blas-a", "lapack"), ("blas-b", "lapack")):
        site.recipe(name, f"provides({virtual!r})")
    site.recipe("app", 'depends_on("mpi")\ndepends_on("lapack")')
    keys = """
    specs: [app ^standin-a ^blas-a, app ^standin-a ^blas-b]
    concretizer: {unify: false}
    view: false
    modules:
      lmod:
        hierarchy: [lapack]
        hash_length: 0
        app: {environment: {set: {APP_WITH: "{^lapack.name}"}}}
    """
    assert "warning" not in Folder(site, keys).run("install").stderr
    commands = ["spider app/1.0", "load blas-a standin-a app", "load blas-b", "unload standin-a"]
    environs, said = module_session(site, "lmod", "lmod/Core", *commands)
    assert [each.get("APP_WITH") for each in environs] == [None, "blas-a", "blas-b", None], said
    assert loaded_names(environs[-1]) == ["blas-b"]
    assert "blas-a/1.0" in said and "one module of each kind: mpi, lapack." in said
