import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hpcpkg.base.errors import FormatError, HpcpkgError
from hpcpkg.concretize.solving import concretize
from hpcpkg.externals.find_and_declare import find_compilers, find_externals
from hpcpkg.externals.host_tools import HostRecord
from hpcpkg.externals.site_policy import site_policy
from hpcpkg.host.detection import Detector
from hpcpkg.host.search import Search
from support import CHECKOUT, require
from support.programs import stand_in, stand_in_gcc, write_script
from support.reporting import WarningCollector

pytestmark = pytest.mark.first_run

TOOL = 'tags = ("build-tools",)\nexecutables = (r"^tool$",)\nhome_variables = ("TOOL_HOME",)'


@pytest.fixture(autouse=True)
def few_recipes_and_no_path(site):
    """An empty PATH, and only the recipes of compilers and MPIs, which is quicker."""
    names = "gcc llvm intel-oneapi-compilers nvhpc cce cray-mpich spectrum-mpi intel-oneapi-mpi"
    for name in (*names.split(), "mvapich", "mvapich2"):
        shutil.copytree(CHECKOUT / "repo/packages" / name, site.repo / "packages" / name)
    site.configure("repos", f"repos:: [{site.repo}]")
    site.environ = {"HPCPKG_ROOT": str(site.root), "PATH": ""}


def on_path(site, *folders):
    site.environ["PATH"] = ":".join(map(str, folders))


def known(site, name):
    return site_policy(site.workspace()).of(name).externals


def specs(site, name):
    return [str(decl.spec) for decl in known(site, name)]


@pytest.mark.slow
@pytest.mark.parametrize(("command", "name"), [("gcc", "gcc"), ("clang", "llvm")])
def test_a_real_compiler_is_found_once(site, command, name):
    path = Path(require(command))
    version = subprocess.check_output([path, "-dumpfullversion", "-dumpversion"], text=True).strip()
    on_path(site, "/bin", "/usr/bin", path.parent)
    (decl,) = (d for d in known(site, name) if str(d.spec.versions) == version)
    compiler = decl.external.attributes["compilers"]["c"]
    assert subprocess.run([compiler, "--version"], capture_output=True).returncode == 0
    assert decl.external.prefix != "/"


def test_the_commands_of_one_install_are_joined(site, tmp_path):
    folder = stand_in_gcc(tmp_path / "gcc", "12.2.0", ["gcc", "gcc-12", "g++-12", "gfortran"])
    stand_in_gcc(tmp_path / "gcc", "11.4.0", ["gcc-11", "gcc-ar"])
    on_path(site, folder)
    assert specs(site, "gcc") == ["gcc@12.2.0 languages:=c,c++,fortran", "gcc@11.4.0 languages:=c"]
    names = {"c": "gcc", "cxx": "g++-12", "fortran": "gfortran"}
    compilers = known(site, "gcc")[0].external.attributes["compilers"]
    assert compilers == {role: str(folder / name) for role, name in names.items()}


def test_what_only_looks_like_an_install_is_passed_over(site, tmp_path):
    real = stand_in_gcc(tmp_path / "real", "12.2.0", ["gcc"])
    conda, venv = (stand_in_gcc(tmp_path / name, "9.1.0") for name in ("conda", "venv"))
    (conda.parent / "conda-meta").mkdir()
    (venv.parent / "pyvenv.cfg").touch()
    shims = stand_in_gcc(tmp_path / "pyenv", "8.1.0").rename(tmp_path / "pyenv/shims")
    ccache, links = (stand_in_gcc(tmp_path / name, "7.1.0", ["ccache"]) for name in "ab")
    (ccache / "gcc").symlink_to("ccache")
    (links / "gcc").symlink_to(real / "gcc")
    clang = stand_in(tmp_path / "apple/bin/gcc", "Apple clang version 15.0.0").parent
    loaded = stand_in_gcc(site.root / "store/gcc-14", "14.1.0")
    on_path(site, conda, venv, shims, ccache, clang, loaded, "", ".", tmp_path / "gone", links)
    assert [decl.external.prefix for decl in known(site, "gcc")] == [str(real.parent)]


def test_the_answer_does_not_follow_the_path_or_the_cache(site, tmp_path):
    on_path(site, stand_in_gcc(tmp_path / "a", "12.2.0"))
    first = known(site, "gcc")
    on_path(site, stand_in_gcc(tmp_path / "b", "13.1.0"))
    shutil.rmtree(site.root / "cache")
    assert known(site, "gcc") == first


def test_an_upgraded_or_removed_compiler_is_looked_at_again(site, tmp_path):
    on_path(site, stand_in_gcc(tmp_path / "a", "12.2.0", ["gcc"]))
    known(site, "gcc")
    on_path(site, stand_in_gcc(tmp_path / "b", "14.1.0", ["gcc"]))
    stand_in_gcc(tmp_path / "a", "12.10.0", ["gcc"])
    assert specs(site, "gcc") == ["gcc@12.10.0 languages:=c"]
    shutil.rmtree(tmp_path / "a")
    assert specs(site, "gcc") == ["gcc@14.1.0 languages:=c"]


def test_a_missing_compiler_and_a_new_recipe_are_looked_for_later(site, tmp_path):
    assert specs(site, "gcc") == []
    on_path(site, stand_in_gcc(tmp_path / "a", "12.2.0", ["gcc"]))
    assert specs(site, "gcc") == ["gcc@12.2.0 languages:=c"]
    site.recipe("tool", TOOL)
    site.environ["TOOL_HOME"] = str(stand_in(tmp_path / "t/bin/tool", "tool 1.5").parent.parent)
    assert specs(site, "tool") == ["tool@1.5"]


def test_a_declared_package_is_left_as_declared(site, tmp_path):
    on_path(site, stand_in_gcc(tmp_path / "a", "12.2.0"))
    external = "{spec: gcc@9.1, prefix: /opt, extra_attributes: {compilers: {c: gcc-9}}}"
    site.configure("packages", f"packages: {{gcc: {{externals: [{external}]}}}}")
    assert specs(site, "gcc") == ["gcc@9.1 languages:=c"]
    assert known(site, "gcc")[0].external.attributes["compilers"] == {"c": "/opt/bin/gcc-9"}


@pytest.mark.slow
def test_processes_that_start_together_agree(site, tmp_path):
    paths = [str(stand_in_gcc(tmp_path / f"gcc{n}", f"12.{n}.0", ["gcc"])) for n in range(16)]
    processes = [site.start("compiler", "list", env={"PATH": path}) for path in paths]
    (listing,) = {process.communicate()[0] for process in processes}
    assert listing.startswith("gcc@12.") and listing.count("\n") == 1


@pytest.mark.slow
def test_a_warm_policy_imports_no_recipe_and_runs_nothing(site, tmp_path):
    on_path(site, stand_in_gcc(tmp_path / "a", "12.2.0"))
    known(site, "gcc")
    code = (
        "import sys; from hpcpkg.workspace import Workspace; from hpcpkg.externals.site_policy"
        " import *; site_policy(Workspace()); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], env=site.environ, text=True)
    assert not {"yaml", "archspec", "subprocess", "hpcpkg.package"} & set(modules.split())


@pytest.mark.slow
def test_a_command_that_hangs_or_a_recipe_that_fails_costs_only_itself(site, tmp_path):
    site.recipe(
        "tool", TOOL + "\ndef detect(self, probe):\n    return Found(probe.output().strip())"
    )
    write_script(tmp_path / "a/bin/tool", f"exec {require('sleep')} 600")
    stand_in(tmp_path / "b/bin/tool", "no version!")
    stand_in(tmp_path / "c/bin/tool", "1.5")
    detector = Detector({}, warnings := WarningCollector(), time_limit=3)
    search = Search.of_prefixes([tmp_path / name for name in "abc"])
    (install,) = detector.installs("tool", site.workspace().catalog.load("tool"), [search])
    assert str(install.spec) == "tool@1.5"
    assert "not a version" in warnings.messages[0] and "no answer" in warnings.messages[1]


def test_the_stored_record(site):
    path = HostRecord(site.workspace()).path
    path.parent.mkdir(parents=True)
    sample = (CHECKOUT / "tests/formats/host-tools-1.json").read_text()
    path.write_text(sample)
    assert specs(site, "gcc") == ["gcc@12.2.0 languages:=c"]
    for text in (sample.replace('"format": 1', '"format": 2'), "{"):
        path.write_text(text)
        with pytest.raises(FormatError):
            known(site, "gcc")


@pytest.mark.slow
def test_finding_another_compiler_keeps_the_one_in_use(site, tmp_path):
    on_path(site, stand_in_gcc(tmp_path / "g$c", "12.2.0"))
    before = known(site, "gcc")[0]
    stand_in(tmp_path / "llvm/bin/clang", "clang version 17.0.6")
    assert "llvm@17.0.6+clang~flang" in site.run("compiler", "find", tmp_path / "llvm").stdout
    assert known(site, "gcc")[0][:2] == before[:2]
    assert site_policy(site.workspace()).declared_providers["c"] == ("gcc", "llvm")
    assert site_policy(site.workspace()).declared_providers["fortran"] == ("gcc",)
    assert find_compilers(site.workspace(), [tmp_path / "llvm"]) == []


@pytest.mark.slow
def test_a_fortran_compiler_that_arrives_later(site, tmp_path):
    on_path(site, stand_in_gcc(tmp_path / "a", "12.2.0", ["gcc", "g++"]))
    find_compilers(site.workspace())
    stand_in_gcc(tmp_path / "a", "12.2.0", ["gfortran"])
    find_compilers(site.workspace())
    assert specs(site, "gcc") == ["gcc@12.2.0 languages:=c,c++,fortran"]
    assert "fortran" in known(site, "gcc")[0].external.attributes["compilers"]


@pytest.mark.slow
def test_external_find_by_library_and_in_an_environment(site, tmp_path):
    detect = "def detect(self, probe):\n    return Found(probe.path.name.partition('.so.')[2])"
    site.recipe("blas", f'libraries = (r"^libblas\\.so\\.",)\n{detect}')
    write_script(tmp_path / "conda/lib/libblas.so.3.1", "")
    (tmp_path / "conda/conda-meta").mkdir()
    site.environ["LD_LIBRARY_PATH"] = str(tmp_path / "conda/lib")
    assert find_externals(site.workspace(), everything=True) == []
    site.run("external", "find", "BLAS", "--not-buildable")
    assert site.run("external", "list").stdout.split()[:2] == ["blas@3.1", str(tmp_path / "conda")]
    assert site.workspace().config.packages.of("blas").buildable is False


@pytest.mark.parametrize(
    ("name", "folder", "words"),
    [
        ("gcc", "", "no install of gcc"),
        ("gccc", "", "no package named"),
        ("plain", "", "no recipe can recognise"),
        ("gcc", "absent", "is not a folder"),
    ],
)
def test_a_search_that_fails_writes_nothing(site, tmp_path, name, folder, words):
    site.recipe("plain")
    with pytest.raises(HpcpkgError, match=words):
        find_externals(site.workspace(), [name], [tmp_path / folder], buildable=False)
    assert not (site.root / "config/packages.yaml").exists()


def test_a_declared_vendor_mpi_is_preferred(site):
    site.recipe("openmpi", 'provides("mpi")')
    externals = "[{spec: openmpi@4, prefix: /a}, {spec: cray-mpich@8.1.28, prefix: /b}]"
    site.configure("packages", f"packages: {{mpi: {{externals: {externals}}}}}")
    policy = site_policy(site.workspace())
    assert policy.declared_providers == {"mpi": ("cray-mpich", "openmpi")}
    assert (len(policy.of("cray-mpich").externals), policy.of("mpi").externals) == (1, ())
    assert concretize(site.workspace(), ["mpi"]).root_nodes[0].name == "cray-mpich"
    chosen = site.workspace(overrides=["packages:all:providers:mpi:openmpi"])
    assert concretize(chosen, ["mpi"]).root_nodes[0].name == "openmpi"


def test_misspelt_packages(site):
    site.configure("packages", "packages:\n  nvhcp: {version: 1}\n  elsewhere: {version: 1}")
    site_policy(site.workspace(reporter=(warnings := WarningCollector())))
    (message,) = warnings.messages
    assert "packages.yaml:2" in message and "did you mean nvhpc" in message
    site.configure("packages", "packages: {gcc: {externals: [{spec: gc@9, prefix: /a}]}}")
    with pytest.raises(HpcpkgError, match="gc@9 is not an install of gcc"):
        known(site, "gcc")


@pytest.mark.parametrize(
    ("command", "output", "spec"),
    [
        ("bin/flang-new", "Debian flang-new version 19.1.7 (3)", "llvm@19.1.7~clang+flang"),
        ("bin/clang", "AMD clang version 17.0.0", None),
        (
            "bin/icx",
            "Intel(R) oneAPI DPC++/C++ Compiler 2024.1.0",
            "intel-oneapi-compilers@2024.1.0",
        ),
        ("bin/ifx", "ifx (IFX) 2025.2.0 20250605", "intel-oneapi-compilers@2025.2.0"),
        ("bin/nvc++", "\nnvc++ 24.3-0 64-bit target on x86-64 Linux -tp zen3", "nvhpc@24.3"),
        ("bin/craycc", "Cray clang version 17.0.0", "cce@17.0.0"),
        ("bin/crayftn", "Cray Fortran : Version 17.0.0", "cce@17.0.0"),
        ("cray/pe/mpich/8.1.28/ofi/gnu/12.3/bin/mpicc", "", "cray-mpich@8.1.28"),
        ("bin/ompi_info", "    Spectrum MPI: 10.4.0.03rtm0", "spectrum-mpi@10.4.0.03"),
        (
            "bin/mpiexec.hydra",
            "Intel(R) MPI Library for Linux* OS, Version 2021.10 Build 20230619",
            "intel-oneapi-mpi@2021.10",
        ),
        ("bin/mpichversion", "MVAPICH2 Version:  \t2.3.7", "mvapich2@2.3.7"),
        ("bin/mpichversion", "MVAPICH Version:      3.0", "mvapich@3.0"),
        ("bin/mpichversion", "MPICH Version:      4.1", None),
    ],
)
def test_vendors_are_recognised_from_stand_ins(site, tmp_path, command, output, spec):
    on_path(site, stand_in(tmp_path / command, output).parent)
    found = find_externals(site.workspace())
    assert [str(decl.spec) for decl in found] == ([spec] if spec else [])


def test_a_stand_in_mvapich_that_calls_itself_mpich(site, tmp_path):
    on_path(site, stand_in(tmp_path / "bin/mpichversion", "MPICH Version: 4.1").parent)
    write_script(tmp_path / "lib/pkgconfig/mvapich.pc", "Name: mvapich\nVersion: 4.1")
    assert [str(decl.spec) for decl in find_externals(site.workspace())] == ["mvapich@4.1"]


def test_a_stand_in_cray_programming_environment(site, tmp_path):
    gcc, older = stand_in_gcc(tmp_path / "gcc", "12.3.0"), stand_in_gcc(tmp_path / "os", "7.5.0")
    wrappers = tmp_path / "craype/2.7/bin"
    for name in ("cc", "CC", "ftn"):
        stand_in(wrappers / name, "gcc-12 (SUSE Linux) 12.3.0")
    on_path(site, wrappers, gcc, older)
    site.environ["LOADEDMODULES"] = "gcc-native/12.3:craype/2.7:PrgEnv-gnu/8.5.0"
    driven, plain = (decl.external for decl in find_compilers(site.workspace()))
    assert driven.modules == ("PrgEnv-gnu/8.5.0", "gcc-native/12.3")
    assert driven.attributes["compilers"]["fortran"] == str(wrappers / "ftn")
    assert (plain.modules, plain.attributes["compilers"]["c"]) == ((), str(older / "gcc"))


def test_a_command_that_cannot_run_is_shown(site, tmp_path):
    write_script(tmp_path / "bin/mpichversion", "echo 'libcxi.so.1: not found' >&2; exit 127")
    with pytest.raises(HpcpkgError) as caught:
        find_externals(site.workspace(), ["mvapich"], [tmp_path])
    assert caught.value.details == (f"{tmp_path}/bin/mpichversion failed: libcxi.so.1: not found",)


@pytest.mark.slow
def test_a_build_for_a_profile_gets_the_stand_in_vendor_mpi(site, tmp_path):
    mpicc = stand_in(tmp_path / "cray/pe/mpich/8.1.28/ofi/bin/mpicc", "")
    find_externals(site.workspace(), ["mpi"], [mpicc.parent])
    write = "ctx.write(ctx.prefix / 'seen', str(ctx.dependency('mpi').command('mpicc')))"
    site.recipe("app", f'depends_on("mpi")\ndef install(self, ctx):\n    {write}')
    site.configure("machines", f"machines: {{old: {{target: {os.uname().machine}, os: other1}}}}")
    site.run("install", "app", "--machine", "old")
    assert (site.prefix("app os=other1") / "seen").read_text() == str(mpicc)
