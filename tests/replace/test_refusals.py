"""What `replace` refuses, with one program for each way in which a library can be incompatible."""

import shlex

import pytest

from support import Site, require
from support.environments import Folder
from support.programs import compile_c
from support.replacing import SHARED, c_package, compiled, nodes, output_of, with_forked_commands

pytestmark = pytest.mark.slow

LIBRARY = """
    int kept(void) { return V; }
    int added_later(void) { return V; }
    int moved(void) { return V; }
    int same[4] = {V}, table[4 * V] = {V};
    unsigned mix(volatile unsigned n) { SIXTEEN(SIXTEEN(n = n * 33 + (n >> 3);)) return n + V; }
    #if V == 1
    int lost(void) { return 1; }
    int changes(void) { return 1; }
    #else
    int changes = 2;
    #endif
"""
BUILD_LIBRARY = f"""
    if [ $V = 1 ]; then echo 'A {{ *; }}; B {{ added_later; }}; C {{ moved; }};'
    else echo 'A {{ *; }}; C {{ }}; D {{ moved; }};'; fi > map
    $CC -c -fPIC -DV=$V '-DFOUR(x)=x x x x' '-DSIXTEEN(x)=FOUR(x)' lib.c
    ar rc $P/lib/liblib.a lib.o
    {SHARED} lib.o -Wl,--version-script=map,-soname,liblib.so -o $P/lib/liblib.so
    echo 'int extra(void) {{ return 0; }}' > z.c
    {SHARED} z.c -Wl,-soname,libz.so.$V -o $P/lib/libz.so.$V
    echo "#define RELEASE $V" > $P/include/lib.h
"""


def calling(name, declaration=""):
    return f"{declaration or f'int {name}();'} int main(void) {{ return {name}(0); }}"


# By name: the code, how it is compiled, and what is said of it.
PROGRAMS = {
    "fine": ("int kept(); extern int same[]; int main() { return kept() + same[0]; }", "-llib", ""),
    "profiler": ("int kept() { return 1; } int main() {}", "-Wl,--no-as-needed -llib", ""),
    "lost": (calling("lost"), "-llib", "uses lost@A, which lib@2/"),
    "weak": (
        calling("lost", "int lost() __attribute__((weak));"),
        "-Wl,--no-as-needed -llib",
        "uses lost@A, which lib@2/",
    ),
    "version": (calling("added_later"), "-llib", "needs the symbol version B of liblib.so"),
    "moved": (calling("moved"), "-llib", "uses moved@C, which lib@2/"),
    "copied": (
        "extern int table[]; int main() { return *table; }",
        "-llib",
        "had 16 bytes, and has 32",
    ),
    "kind": (calling("changes"), "-llib", "was a function, and is data"),
    # The host has a libz.so.1 too, which must not be taken in its place.
    "soname": (calling("extra"), "-l:libz.so.1", "needs libz.so.1, which lib@2/"),
    "static": (calling("kept"), "-l:liblib.a", "statically: it has added_later of liblib.a"),
    "stripped": (calling("mix"), "-s -l:liblib.a", "statically: it has mix of liblib.a"),
    "plugin": (calling("lost"), "-shared -fPIC", "uses lost, which lib@2/"),
    "archive": (calling("lost"), "-c", "uses lost, which lib@2/"),
}
PACKAGES = {
    "good": ["fine", "profiler"],
    "bad": ["lost", "version", "moved", "copied", "archive"],
    "worse": ["weak", "kind", "soname", "plugin"],
    "parts": ["static", "stripped"],
}
USES_HEADER = {"a.c": "#include <lib.h>\nint main(void) { return RELEASE; }"}


@pytest.fixture(scope="module")
def broken(tmp_path_factory, used_root):
    """A site on lib 1, and what `replace` says of lib 2, by package."""
    require("gcc")
    site = with_forked_commands(Site(tmp_path_factory.mktemp("broken")).copy_caches(used_root))
    c_package(site, "lib", BUILD_LIBRARY, {"lib.c": LIBRARY}, versions=("1", "2"))
    for name, programs in PACKAGES.items():
        script = "".join(f"$CC {p}.c {PROGRAMS[p][1]} -o $P/bin/{p}\n" for p in programs)
        c_package(site, name, script, {f"{p}.c": PROGRAMS[p][0] for p in programs}, needs=["lib"])
    c_package(site, "headers", "$CC a.c -o $P/bin/a", USES_HEADER, needs=["lib"])
    only_to_build = 'depends_on("lib", type="build")'
    c_package(site, "early", "$CC -I$LIB/include a.c -o $P/bin/a", USES_HEADER, more=only_to_build)
    indirect = {"a.c": calling("lost")}
    c_package(site, "indirect", "$CC a.c -llib -o $P/bin/a", indirect, needs=["good"])
    site.run("install", "lib@1", *PACKAGES, "headers", "early", "indirect")
    early = site.run("replace", "-y", "lib@1", "lib@2", status=1).stderr
    assert "can be checked only once it is built" in early and compiled(site).count("lib") == 1
    site.run("install", "--only", "dependencies", "good ^lib@2")
    return site, nodes(site), site.run("replace", "-y", "lib@1", "lib@2", status=1).stderr


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_file_is_judged_by_what_it_uses(broken, name):
    lines = [line for line in broken[2].splitlines() if f"bin/{name} " in line]
    if expected := PROGRAMS[name][2]:
        assert any(expected in line for line in lines), broken[2]
    else:
        assert "good@" not in broken[2]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("headers", "it uses no shared library of lib@1/"),
        ("early", "it needs lib@1/"),
        ("indirect", "bin/a uses lost@A"),
    ],
)
def test_use_without_a_direct_link_is_seen(broken, name, reason):
    assert reason in broken[2].partition(f"  {name}@1.0/")[2].splitlines()[1]


def test_a_refusal_changes_nothing_and_its_command_rebuilds_what_it_names(broken):
    site, before, refusal = broken
    assert nodes(site) == before
    assert compiled(site) == ["lib"]
    vouched = site.run("replace", "-n", "--unused-by=parts", "lib@1", "lib@2", status=1).stderr
    assert "bin/static links lib@1/" in vouched and "--unused-by parts" not in refusal
    site.run("uninstall", "-y", "bad", "worse", "parts", "indirect")
    site.run(*shlex.split(refusal.partition("try: hpcpkg ")[2]), "-y")
    assert sorted(compiled(site)) == ["early", "headers"]
    site.run("gc", "-y")
    assert [node["version"] for node in nodes(site, "-x", "lib")] == ["2"]
    for name, program, status in (("headers", "a", 2), ("good", "fine", 4)):
        site.run("run", name, "--", program, status=status)


def test_a_lost_symbol_is_refused_once_new_is_built(stack):
    script = f"echo 'int other;' | {SHARED} -xc - -Wl,-soname,liblow.so.1 -o $P/lib/liblow.so.1"
    c_package(stack, "low", script, versions=("2",))
    refusal = stack.run("replace", "-y", "low@1.1", "low@2", status=1).stderr
    assert (
        "lib/libmid.so uses low, which low@2/" in refusal
        and "app@" not in refusal.split("error")[1]
    )
    assert stack.installed() == ["app", "low", "low", "mid"]


def test_a_package_that_is_said_not_to_use_its_dependency_is_relinked(stack):
    build = "$CC a.c -Wl,--as-needed -llow -o $P/bin/idle"
    c_package(stack, "idle", build, {"a.c": "int main(void) {}"}, needs=["low"])
    stack.run("install", "idle")
    words = ("replace", "-y", "low", "low@1.2")
    assert "add --unused-by idle" in stack.run(*words, "--unused-by=mid", status=1).stderr
    stack.run(*words, "--unused-by", "idle")
    assert compiled(stack) == ["idle", "low"]
    stack.run("run", "idle ^low@1.2", "--", "idle")


def test_wrong_requests_change_nothing(stack):
    stack.recipe("unrelated")
    for words, status, message in [
        (["low"], 2, "takes two specs"),
        (["low@1.2", "low@1.1"], 1, "low@1.2"),
        (["low@1.1", "low@1.1"], 1, "would replace itself"),
        (["low", "unrelated"], 1, "has to be the same package"),
    ]:
        assert message in stack.run("replace", "-y", *words, status=status).stderr
    environment = Folder(stack, "specs: [unrelated]")
    environment.run("concretize")
    assert "links or runs low@1.1/" in environment.run("replace", "low", "low@1.2", status=1).stderr
    (stack.prefix("mid") / "lib/libmid.la").write_text("edited")
    refusal = stack.run("replace", "-y", "low", "low@1.2", status=1).stderr
    assert "files have changed since it was installed: lib/libmid.la" in refusal
    assert compiled(stack) == []


def test_new_keeps_the_stacks_dependencies_and_the_variants_of_old_or_clashes(site):
    site.recipe("base", versions=("1", "2", "3"))
    rules = 'variant("fast", default=False)\ndepends_on("base")\ndepends_on("base@3", when="@3")'
    site.recipe("low", rules, versions=("1", "2", "3"))
    site.recipe("app", 'depends_on("low@:1")\ndepends_on("base")')
    site.run("install", "app ^low@1+fast ^base@1", "--fresh")
    refusal = site.run("replace", "-y", "low@1", "low@3", status=1).stderr
    assert "would have both base@1/" in refusal and "try: hpcpkg replace base/" in refusal
    assert "the recipe of app asks for low@:1" in site.run("replace", "-y", "low@1", "low@2").stderr
    assert len(nodes(site, "app ^low@2+fast ^base@1")) == 1


MPI = "int MPI_Init(void) {{ return {}; }}"


def test_a_built_mpi_gives_way_to_the_sites(site):
    """The site's is a stand-in, laid out as Cray's: MPICH's soname is in a folder of its own."""
    c_package(site, "fabric", f"echo 'int send_it;' | {SHARED} -xc - -o $P/lib/libfabric.so")
    build = f"""
        {SHARED} mpi.c -Wl,-soname,libmpi.so.12 -o $P/lib/libmpi.so.12
        ln -s libmpi.so.12 $P/lib/libmpi.so
        touch $P/bin/mpicc
    """
    recipe = """
        provides("mpi@:3.1")
        def commands(self, ctx): return {"mpicc": ctx.prefix / "bin/mpicc"}
        def run_environment(self, ctx, env): env.set("MPICC", ctx.prefix / "bin/mpicc")
    """
    c_package(site, "mpich", build, {"mpi.c": MPI.format(1)}, needs=["fabric"], more=recipe)
    code = {"a.c": '#include <stdio.h>\nint MPI_Init(); int main() { printf("%d", MPI_Init()); }'}
    script = (
        '$CC a.c -lmpi -o $P/bin/app; echo "$MPICH/bin/mpicc $MPICH/lib/libmpi.so" > $P/share/cc'
    )
    c_package(site, "app", script, code, needs=["mpi"])
    site.run("install", "app ^mpich")
    old = [node["hash"] for node in nodes(site) if not node["external"]]

    cray = site.folder / "cray"
    real = compile_c(
        MPI.format(2), cray / "lib/libmpich.so", "-shared", "-Wl,-soname,libmpi_gnu.so.12"
    )
    (cray / "bin").mkdir()
    (cray / "bin/mpicc").touch()
    declared = {"spec": "cray-mpich@8.1.30", "prefix": str(cray)}
    declared["extra_attributes"] = {"environment": {"set": {"MPICH_OFI_NIC_POLICY": "NUMA"}}}
    site.configure("packages", f"packages: {{cray-mpich: {{externals: [{declared}]}}}}")
    refusal = site.run("replace", "-n", "mpich", "cray-mpich", status=1).stderr
    assert "needs libmpi.so.12, which cray-mpich@8.1.30/" in refusal

    (cray / "lib-abi-mpich").mkdir()
    (cray / "lib-abi-mpich/libmpi.so.12").symlink_to(real)
    site.run("replace", "-y", "mpich", "cray-mpich")
    site.run("gc", "-y")
    assert site.installed() == ["app"]
    prefix = site.prefix("app ^cray-mpich")
    assert output_of(prefix / "bin/app") == "2"
    expected = f"{cray}/bin/mpicc {cray}/lib-abi-mpich/libmpi.so.12\n"
    assert (prefix / "share/cc").read_text() == expected
    assert not any(each.encode() in (prefix / "bin/app").read_bytes() for each in old)
    (module,) = (site.root / "modules/lmod/app").iterdir()
    for text in (site.run("load", "--sh", "app").stdout, module.read_text()):
        assert f"{cray}/bin/mpicc" in text and "MPICH_OFI_NIC_POLICY" in text
    assert "already installed" in site.run("install", "app").stderr
    site.run("verify")
