"""``import spack``, on a stand-in for Spack."""

import codecs
import json
import shutil
from pathlib import Path

import pytest

from hpcpkg.concretize.options import SolveOptions
from hpcpkg.concretize.problem import build_problem
from hpcpkg.config import installs
from support import CHECKOUT
from support.solver import solve_and_check
from support.spack_install import StandInSpack

MPI = (["build", "link"], ["mpi"])
PACKAGES = """\
    packages:
      all:
        providers: {mpi: [mpich, openmpi]}
        package_attributes: {submodules: true}
        permissions: {read: group}
      hwloc:
        version: [2.10]
        require: "~cuda"
      mpich:
        buildable: false
        externals:
        - spec: mpich@4.1 ^hwloc
          prefix: TOP/spack
      libevent:
        externals:
        - spec: libevent@2.1.12
          prefix: TOP/nowhere
    """


@pytest.fixture
def spack(site):
    return StandInSpack(site)


@pytest.fixture
def stack(site, spack):
    """Spack has built `table` on one of two Open MPIs. `codec` has no recipe here."""
    site.recipe("table", 'depends_on("mpi")')
    site.recipe("app", 'depends_on("table")\ndepends_on("mpi")')
    old, new = (spack.install("openmpi", version) for version in ("4.1.1", "4.1.6"))
    codec = spack.install("codec", level="high", kinds=["a", "b"], fast=True)
    maker = spack.install("maker")
    table = spack.install("table", on=[(old, *MPI), codec, (maker, ["build"], [])])
    spack.write_index()
    records = {"old": old, "new": new, "codec": codec, "table": table}
    return {name: Path(record["path"]) for name, record in records.items()}


def solved(site, request, **options):
    """For each package of a checked answer, its prefix if it is an external."""
    graph = solve_and_check(
        build_problem(site.workspace(), [request], SolveOptions(**options))
    ).graph
    return {n.name: n.external and Path(n.external.prefix) for n in graph.in_order()}


def layer(site):
    return site.root / "config/imported/spack"


@pytest.mark.slow
def test_settings_are_taken_over_and_the_rest_is_named(site, spack):
    file = spack.configure("packages", PACKAGES)
    result = site.run("import", "spack")
    policy = site.workspace().config.packages
    assert policy.of("all").providers == {"mpi": ("mpich", "openmpi")}
    assert list(map(str, policy.of("hwloc").versions)) == ["2.10"]
    assert policy.of("mpich").buildable is False
    assert solved(site, "mpi") == {"mpich": spack.checkout}
    assert f"+ mpich@4.1 in {spack.checkout}" in result.stdout
    assert site.workspace().config.permissions.common.read == "group"
    assert f"{file}:4" in result.stderr and "'package_attributes' is not imported" in result.stderr
    assert "^hwloc of mpich, which matches no externals" in result.stderr
    assert "nowhere, and there is no such folder" in result.stderr
    assert not policy.of("libevent").externals


@pytest.mark.slow
@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_files_from_windows_give_the_same(site, spack, mark):
    file = spack.configure("packages", PACKAGES)
    site.run("import", "spack")
    file.write_bytes(mark + file.read_bytes().replace(b"\n", b"\r\n"))
    assert "nothing has changed" in site.run("import", "spack").stderr


def test_scopes_merge_as_spacks_and_the_users_own_settings_win(site, spack):
    spack.configure("packages", "packages: {zlib: {version: [1.1], variants: +pic}}", "system")
    spack.configure("packages", "packages: {zlib: {version: [1.2]}}")
    spack.configure("packages", "packages:\n  zlib:\n    variants:: ~shared", "user")
    site.configure("packages", "packages: {zlib: {version: [1.3]}}")
    site.run("import", "spack")
    zlib = site.workspace().config.packages.of("zlib")
    assert list(map(str, zlib.versions)) == ["1.3", "1.2", "1.1"]
    assert list(map(str, zlib.variants)) == ["~shared"]
    assert "imported/spack/packages.yaml" in site.run("config", "blame", "packages:zlib").stdout


def test_includes_and_an_environment(site, spack):
    spack.configure("include", "include: [{path: $spack/none, optional: true}, TOP/user]")
    spack.configure("packages", "packages: {zlib: {version: [1.2]}}", "user")
    manifest = spack.top / "spack.yaml"
    manifest.write_text("spack: {specs: [zlib], packages: {zlib: {version: [1.3]}}}")
    result = site.run("import", "spack", "--scope", manifest)
    assert "+ packages:zlib:version: [1.3, 1.2]" in result.stdout


@pytest.mark.slow
def test_compilers_yaml(site, spack):
    (spack.top / "gcc/bin").mkdir(parents=True)
    text = """\
        compilers:
        - compiler:
            spec: gcc@=9.4.0
            paths: {cc: TOP/gcc/bin/gcc, cxx: TOP/gcc/bin/g++, f77: null, fc: None}
            flags: {cflags: -O1}
            target: any
        - compiler: {spec: gcc@=4.4.7, paths: {cc: TOP/gcc/bin/gcc}, operating_system: rhel6}
        """
    spack.configure("compilers", text)
    assert "gcc@=4.4.7 os=rhel6 is not for" in site.run("import", "spack").stderr
    (gcc,) = site.workspace().config.packages.of("gcc").externals
    assert gcc.external.attributes["compilers"].keys() == {"c", "cxx"}
    assert gcc.external.attributes["flags"] == {"cflags": "-O1"}
    assert solved(site, "zlib %gcc")["gcc"] == spack.top / "gcc"


@pytest.mark.slow
def test_mirrors_of_sources_only_and_a_password_is_not_shown(site, spack):
    text = """\
        mirrors:
          near: file://TOP/mirror
          far: {url: "https://ann:secret@example.invalid/m", binary: false}
          cache: {url: file://TOP/cache, source: false}
          bucket: s3://bucket/m
        """
    spack.configure("mirrors", text)
    result = site.run("import", "spack")
    assert [mirror.name for mirror in site.workspace().config.mirrors] == ["near", "far"]
    assert "holds only binaries" in result.stderr and "s3://" in result.stderr
    assert "secret" not in result.stdout + result.stderr
    assert not (layer(site) / "mirrors.yaml").stat().st_mode & 0o077


@pytest.mark.slow
def test_broken_yaml_leaves_the_last_import(site, spack):
    file = spack.configure("packages", PACKAGES)
    site.run("import", "spack")
    before = (layer(site) / "packages.yaml").read_bytes()
    file.write_text("packages:\n  zlib: [\n")
    assert f"{file}:3: not valid" in site.run("import", "spack", status=1).stderr
    assert (layer(site) / "packages.yaml").read_bytes() == before


@pytest.mark.slow
def test_nothing_to_import(site, spack):
    assert "no settings and no installs" in site.run("import", "spack", status=1).stderr
    assert "is not a checkout" in site.run("import", "spack", "--root", site.repo, status=1).stderr
    assert "not a folder" in site.run("import", "spack", "--store", "none", status=1).stderr


@pytest.mark.slow
def test_an_install_stays_with_its_own_mpi(site, stack):
    site.run("import", "spack")
    assert solved(site, "openmpi") == {"openmpi": stack["new"]}
    bound = {"openmpi": stack["old"], "codec": stack["codec"], "table": stack["table"]}
    assert solved(site, "app") == {**bound, "app": None}
    assert solved(site, "app ^openmpi@4.1.6") == {
        "openmpi": stack["new"],
        "table": None,
        "app": None,
    }
    assert solved(site, "app ^mpich")["table"] is None
    assert solved(site, "app", fresh=True)["table"] is None
    assert solved(site, "codec level=high kinds=a,b +fast") == {"codec": stack["codec"]}
    site.configure("packages", "packages: {table: {buildable: false}}")
    refusal = site.run("spec", "app ^mpich", status=1).stderr
    assert "it is bound to codec@1.0 and openmpi@4.1.1" in refusal


@pytest.mark.slow
def test_an_mpi_that_has_no_recipe_here_is_still_the_only_one(site, spack):
    site.recipe("table", 'depends_on("mpi")')
    site.recipe("app", 'depends_on("table")\ndepends_on("mpi")')
    spack.install("table", on=[(spack.install("housempi"), *MPI)])
    site.run("import", "spack")
    assert solved(site, "app").keys() == {"app", "table", "housempi"}
    assert "housempi" not in solved(site, "app ^mpich")


def test_an_install_for_another_gpu_is_passed_over(site, spack):
    variants = 'variant("cuda_arch", default="70", values=("70", "80"), multi=True)\n'
    variants += 'variant("fast", default=False)\n'
    site.recipe("table", variants)
    site.recipe("app", variants + 'depends_on("table")')
    spack.install("table", cuda_arch=["70"], fast=False)
    site.run("import", "spack")
    assert solved(site, "app cuda_arch=70 +fast")["table"]
    assert solved(site, "app cuda_arch=80")["table"] is None
    assert solved(site, "app ++fast")["table"] is None


@pytest.mark.slow
def test_loading_brings_what_is_linked_and_spacks_files_are_never_written(site, spack, stack):
    for name in ("old", "new", "codec", "table"):
        (stack[name] / "bin").mkdir()
    spack.configure("packages", "packages: {zlib: {version: [1.2]}}")
    before = spack.snapshot()
    site.run("import", "spack")
    site.run("install", "app")
    path = site.run("run", "app", "--", "sh", "-c", "echo $PATH").stdout.split(":")
    assert [name for name in stack if str(stack[name] / "bin") in path] == ["old", "codec", "table"]
    for command in ("verify", "module tcl refresh -y", "sbom app", "why app codec"):
        site.run(*command.split())
    site.run("uninstall", "-y", "--dependents", "table")
    site.run("gc", "-y")
    assert json.loads(site.run("find", "--json").stdout) == []
    site.run("import", "spack", "--remove")
    assert not [file for file in layer(site).iterdir() if file.name[0] != "."]
    assert spack.snapshot() == before


@pytest.mark.slow
def test_python_modules_with_no_recipe_are_found(site, spack):
    module = spack.install("py-odd", on=[(spack.install("python", "3.11.2"), ["run"], [])])
    folder = Path(module["path"], "lib/python3.11/site-packages")
    folder.mkdir(parents=True)
    site.run("import", "spack")
    site.run("install", "py-odd")
    assert str(folder) in site.run("load", "--sh", "py-odd").stdout
    assert "has no test" in site.run("test", "py-odd").stdout


@pytest.mark.slow
def test_an_install_on_one_of_spacks_externals(site, spack):
    text = "packages: {mpich: {externals: [{spec: mpich@4.1, prefix: TOP/spack}]}}"
    site.configure("packages", spack.configure("packages", text).read_text())
    mpich = spack.install("mpich", "4.1", external={"path": f"{spack.checkout}/"})
    attributes = {"compilers": {"c": "/usr/bin/gcc"}}
    gcc = spack.install("gcc", "9.1.0", external={"path": "/usr", "extra_attributes": attributes})
    glibc = spack.install("glibc", "2.17", external={"path": "/usr"})
    spack.install("table", on=[(mpich, *MPI), (gcc, ["build"], ["c"]), (glibc, ["link"], ["libc"])])
    spack.write_index()
    site.run("import", "spack")
    assert solved(site, "table %gcc@9").keys() == {"table", "mpich", "gcc"}
    assert "mpich" not in site.workspace().config.installs
    site.configure("packages", "packages:\n  mpich:\n    externals:: []")
    site.run("spec", "table", status=1)


@pytest.mark.slow
def test_specs_choose_among_the_installs(site, stack):
    site.run("import", "spack", "table")
    offered = site.workspace().config.installs
    assert {Path(d.external.prefix) for own in offered.values() for d in own} == {
        stack[name] for name in ("old", "codec", "table")
    }
    assert "has installed no table@2" in site.run("import", "spack", "table@2", status=1).stderr


@pytest.mark.slow
def test_a_second_import_replaces_the_first(site, spack, stack):
    assert "would write" in site.run("import", "spack", "--dry-run").stderr
    assert not layer(site).exists()
    site.run("import", "spack")
    assert "nothing has changed" in site.run("import", "spack").stderr
    site.run("install", "app")
    shutil.rmtree(stack["codec"])
    assert solved(site, "app")["table"] is None
    result = site.run("import", "spack")
    assert result.stdout.splitlines() == [f"- {n}@1.0 in {stack[n]}" for n in ("codec", "table")]
    assert "its prefix is gone: codec@1.0" in result.stderr
    assert "something that it links or runs is missing: table@1.0" in result.stderr
    assert f"needs {stack['codec']}, which is gone" in result.stderr


@pytest.mark.slow
def test_what_the_machine_cannot_run_is_not_offered(site, spack):
    spack.install("table", target="a64fx" if spack.platform.target != "a64fx" else "zen")
    spack.install(
        "codec", on=[(spack.install("glibc", "99", external={"path": "/"}), ["link"], [])]
    )
    spack.install("maker")
    spack.write_index()
    refusals = site.run("import", "spack").stderr
    assert "cannot run: table@1.0" in refusals and "needs glibc 99" in refusals
    site.run("spec", "maker")
    site.run("spec", "--machine", "example-v100-power9", "maker", status=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage", ["", '{"database": {"inst', "[]", '{"database": {"installs": 1}}']
)
def test_with_a_damaged_index_the_prefixes_are_read(site, spack, stack, damage):
    site.run("import", "spack")
    spack.index.write_text(damage)
    told = site.run("import", "spack").stderr
    assert "reading the prefixes" in told and "nothing has changed" in told


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage", [{"version": 1}, {"arch": None}, {"name": "two words"}, {"dependencies": [{}]}]
)
def test_a_damaged_record_costs_only_itself_and_its_dependents(site, spack, stack, damage):
    next(r for r in spack.records.values() if r["spec"]["name"] == "codec")["spec"].update(damage)
    spack.write_index()
    assert f"{stack['codec']} is left out" in site.run("import", "spack").stderr
    assert set(site.workspace().config.installs) == {"openmpi", "maker"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["packages.yaml", "installs.json"])
@pytest.mark.parametrize("breaks", [False, True])
def test_an_edited_file_is_kept(site, spack, stack, name, breaks):
    spack.configure("packages", "packages: {zlib: {version: [4.1.1]}}")
    site.run("import", "spack")
    file = layer(site) / name
    generated = file.read_text()
    edited = generated.replace("4.1.1", '"[' if breaks else "4.1.2", 1)
    file.write_text(edited)
    if breaks:
        assert str(file) in site.run("spec", "app", status=1).stderr
    assert "had been edited" in site.run("import", "spack").stderr
    assert file.read_text() == generated
    assert file.with_name(f"{name}.edited-1").read_text() == edited


@pytest.mark.slow
def test_a_solve_reads_only_the_installs_that_it_may_use(site, spack, stack, monkeypatch):
    for number in range(200):
        spack.install(f"other{number}")
    spack.write_index()
    site.run("import", "spack")
    read, parse = [], installs.parse_spec
    monkeypatch.setattr(installs, "parse_spec", lambda text: read.append(text) or parse(text))
    solved(site, "app")
    assert len(read) == 4


def test_the_first_format_opens(site, spack):
    from hpcpkg.spack_interop.generated import is_unedited

    shutil.copytree(CHECKOUT / "tests/formats/import-1", layer(site))
    assert solved(site, "table").keys() == {"table", "codec", "mpich", "hwloc"}
    assert [mirror.name for mirror in site.workspace().config.mirrors] == ["near"]
    assert all(is_unedited(file.read_bytes()) for file in layer(site).iterdir())


@pytest.mark.slow
def test_a_folder_that_is_no_store_does_not_replace_the_last_import(site, stack):
    site.run("import", "spack")
    assert (
        "is not a Spack install tree"
        in site.run("import", "spack", "--store", site.repo, status=1).stderr
    )
    assert solved(site, "table")["table"] == stack["table"]


@pytest.mark.slow
def test_a_spec_written_before_spack_1_keeps_its_variants(site, spack):
    text = "packages: {hwloc: {externals: [{spec: hwloc@2.1%gcc@9 +cuda, prefix: TOP/spack}]}}"
    spack.configure("packages", text)
    site.run("import", "spack")
    assert solved(site, "hwloc@2.1+cuda") == {"hwloc": spack.checkout}


@pytest.mark.slow
def test_a_credential_is_taken_over_into_a_closed_file(site, spack):
    attributes = {"environment": {"set": {"API_TOKEN": "hunter2"}}}
    external = {"spec": "zlib@1.3", "prefix": "TOP/spack", "extra_attributes": attributes}
    spack.configure("packages", json.dumps({"packages": {"zlib": {"externals": [external]}}}))
    assert "hunter2" not in site.run("import", "spack").stdout
    file = layer(site) / "packages.yaml"
    assert ("hunter2" in file.read_text(), file.stat().st_mode & 0o777) == (True, 0o600)


@pytest.mark.slow
def test_what_steers_spacks_solver_is_taken_as_far_as_it_can_be(site):
    (scope := site.folder / "scope").mkdir()
    (scope / "concretizer.yaml").write_text(
        "concretizer: {unify: true, targets: {granularity: generic}, splice: {automatic: true}}"
    )
    (scope / "packages.yaml").write_text(
        "packages: {all: {providers: {mpi: ['mpich@4 %gcc', openmpi]},"
        " permissions: {group: nosuch}}}"
    )
    said = site.run("import", "spack", "--scope", scope).stderr
    assert all(word in said for word in ("splice:automatic", "%gcc", "no group named nosuch"))
    config = site.workspace().config
    assert config.section("concretizer").plain()["targets"] == {"granularity": "generic"}
    assert config.packages.of("all").providers == {"mpi": ("mpich", "openmpi")}
    assert config.permissions.common.group == "nosuch"


@pytest.mark.slow
def test_toolchains_are_imported_with_the_requirements_that_name_them(site, spack):
    spack.configure("toolchains", "toolchains: {tc: [{spec: '%c=gcc', when: '%c'}], bad: gcc}")
    spack.configure("packages", "packages: {zlib: {require: '%tc'}}")
    warnings = site.run("import", "spack").stderr
    assert "toolchains:bad: left out" in warnings and "no recipe" not in warnings
    (rule,) = site.workspace().config.packages.of("zlib").requirements
    assert rule.specs[0].edges[0].spec.name == "gcc"
