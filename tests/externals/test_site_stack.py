"""The site's MPI and GPU libraries. Those are stand-ins; the module systems are real."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from hpcpkg.build.inspection.provenance import compilers_of
from hpcpkg.externals.site_policy import site_policy
from hpcpkg.host.machine import node_fabrics
from support import CHECKOUT, require
from support.cuda import kernel_source
from support.module_systems import Modules
from support.programs import compile_c, stand_in
from support.site import nodes_of
from support.site_stack import (
    forget_site_stack,
    on_path,
    stand_in_cuda,
    stand_in_nccl,
    stand_in_openmpi,
)

INTEL = "Intel(R) oneAPI DPC++/C++ Compiler 2024.1.0 (2024.1.0.20240308)"


@pytest.fixture(autouse=True)
def recipes_that_need_mpi(site):
    """Two packages that need MPI, and an MPI that is built in no time."""
    for name in ("app", "other"):
        site.recipe(name, 'depends_on("mpi")')
    site.recipe("quickmpi", 'provides("mpi")')


def mpi_of(site, *args):
    """The prefix of the site's MPI in the graph, or else the name of hpcpkg's own."""
    (node,) = (n for n in nodes_of(site, *args).values() if "mpi" in n["provides"])
    return node["prefix"] if node["external"] else node["name"]


@pytest.mark.slow
def test_an_mpi_is_found_once_and_serves_what_needs_one(site, tmp_path):
    forget_site_stack(site, stand_in_openmpi(tmp_path / "a"))
    note = site.run("spec", "app").stderr
    assert f"found the site's openmpi@4.1.6 ({tmp_path}/a)" in note and "external find" in note
    on_path(site, stand_in_openmpi(tmp_path / "b", "5.0.8"))
    assert site.run("spec", "app").stderr == ""
    assert mpi_of(site, "app") == str(tmp_path / "a")
    assert nodes_of(site, "app")["openmpi"]["variants"]["fabrics"] == ["ucx"]
    site.configure("config", "config: {find_stack: false}")
    assert mpi_of(site, "app") == "openmpi"


@pytest.mark.slow
def test_the_mpi_of_the_shell_comes_before_a_newer_one_behind_it(site, tmp_path):
    forget_site_stack(
        site, stand_in_openmpi(tmp_path / "a"), stand_in_openmpi(tmp_path / "b", "5.0.8")
    )
    assert mpi_of(site, "app") == str(tmp_path / "a")


@pytest.mark.slow
def test_one_that_is_added_later_comes_first_and_a_root_keeps_its_own(site, tmp_path):
    forget_site_stack(site, stand_in_openmpi(tmp_path / "a", "5.0.8"))
    site.run("install", "app")
    on_path(site, stand_in_openmpi(tmp_path / "b"))
    site.run("external", "find", "mpi")
    assert mpi_of(site, "other") == str(tmp_path / "b")
    assert mpi_of(site, "app") == str(tmp_path / "a")


@pytest.mark.slow
def test_an_mpi_that_is_asked_for_by_name_is_built(site, tmp_path):
    forget_site_stack(site, stand_in_openmpi(tmp_path / "a"))
    assert mpi_of(site, "openmpi") == "openmpi"
    assert mpi_of(site, "app ^openmpi") == str(tmp_path / "a")


@pytest.mark.slow
@pytest.mark.parametrize("declared", [False, True])
def test_an_mpi_installed_by_name_comes_first_and_a_root_keeps_its_own(site, tmp_path, declared):
    forget_site_stack(site, stand_in_openmpi(tmp_path / "a"))
    if declared:
        site.run("external", "find", "mpi")
    site.run("install", "app")
    site.run("install", "quickmpi")
    assert mpi_of(site, "other") == "quickmpi"
    assert "you installed quickmpi@1.0" in site.run("why", "other", "mpi").stdout
    assert mpi_of(site, "app") == str(tmp_path / "a")


@pytest.mark.slow
def test_an_mpi_that_was_only_a_dependency_serves_only_the_root_that_has_it(site, tmp_path):
    site.run("install", "app ^quickmpi")
    forget_site_stack(site, stand_in_openmpi(tmp_path / "a"))
    assert mpi_of(site, "app") == "quickmpi"
    assert mpi_of(site, "other") == str(tmp_path / "a")


@pytest.mark.slow
def test_a_found_mpi_of_a_faulty_version_is_passed_over_unless_it_is_named(site, tmp_path):
    forget_site_stack(site, stand_in_openmpi(tmp_path / "a", "4.1.4"))
    assert mpi_of(site, "app") == "openmpi"
    assert "passed over: its version is faulty: MPI_M" in site.run("why", "app", "mpi").stdout
    assert mpi_of(site, "app ^openmpi@4.1.4") == str(tmp_path / "a")
    assert "warning: openmpi@4.1.4 is faulty" in site.run("spec", "app ^openmpi@4.1.4").stderr


@pytest.mark.slow
def test_a_found_mpi_with_only_tcp_is_passed_over_on_a_fabric(site, tmp_path):
    forget_site_stack(site, stand_in_openmpi(tmp_path / "a", components=()))
    site.configure("machines", "machines: {ib: {fabric: verbs}, plain: {fabric: none}}")
    assert mpi_of(site, "--machine", "plain", "app") == str(tmp_path / "a")
    assert mpi_of(site, "--machine", "ib", "app") == "openmpi"
    assert "machine's verbs fabric" in site.run("--machine", "ib", "why", "app").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("component", "fabric", "fits"),
    [
        ("pml:ucx", "verbs", True),
        ("pml:ucx", "slingshot", False),
        ("mtl:ofi", "efa", True),
        ("mtl:psm2", "omnipath", True),
    ],
)
def test_a_found_mpi_has_to_reach_the_very_fabric(site, tmp_path, component, fabric, fits):
    forget_site_stack(site, stand_in_openmpi(tmp_path / "a", components=[component]))
    site.configure("machines", f"machines: {{nodes: {{fabric: {fabric}}}}}")
    assert (mpi_of(site, "--machine", "nodes", "app") == str(tmp_path / "a")) == fits


@pytest.mark.slow
def test_external_find_declares_a_faulty_version_only_by_name(site, tmp_path):
    on_path(site, stand_in_openmpi(tmp_path / "a", "4.1.4"))
    assert "it is left out" in site.run("external", "find", "mpi").stderr
    assert mpi_of(site, "app") == "openmpi"
    assert "is faulty" in site.run("external", "find", "openmpi").stderr
    assert mpi_of(site, "app") == str(tmp_path / "a")


@pytest.mark.slow
def test_a_declared_version_does_not_hide_a_faulty_one(site, tmp_path):
    stand_in_openmpi(tmp_path / "a", "4.1.4")
    external = f"{{spec: openmpi@4.1.6, prefix: {tmp_path}/a}}"
    site.configure("packages", f"packages: {{openmpi: {{externals: [{external}]}}}}")
    warnings = site.run("spec", "app").stderr
    assert "is declared @4.1.6" in warnings and "openmpi@4.1.4 is faulty" in warnings


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["LMOD_CMD", "MODULES_CMD"])
def test_it_is_recorded_with_the_modules_that_it_needs(site, tmp_path, variable):
    modules, folder = Modules(tmp_path, variable), stand_in_openmpi(tmp_path / "ompi")
    modules.write("editor/1", "setenv EDITOR ed")
    modules.write("compiler/12", f"prepend-path MODULEPATH {tmp_path}/modules/.for-12")
    modules.write(".for-12/mpi/4.1", f"prepend-path PATH {folder}", "setenv OMPI_MCA_pml ucx")
    modules.write("later/1", f"setenv MPI_HOME {folder.parent}")
    forget_site_stack(site)
    plain = {**site.environ, **modules.environ}
    site.environ.update(modules.after_loading("editor", "compiler", "mpi", "later"))
    assert "openmpi@4.1.6 (mpi/4.1)" in site.run("spec", "app").stderr
    site.environ = plain
    assert nodes_of(site, "app")["openmpi"]["site"]["modules"] == ["compiler/12", "mpi/4.1"]
    site.run("install", "app")
    assert "OMPI_MCA_pml" in site.run("load", "--sh", "app").stdout
    (tmp_path / "modules/.for-12/mpi/4.1").unlink()
    assert "`module load compiler/12 mpi/4.1` failed" in site.run("doctor", status=1).stdout


def test_the_stored_record(site):
    (record,) = site.root.glob("host-tools/*-stack.json")
    shutil.copy(CHECKOUT / "tests/formats/site-stack-1.json", record)
    (decl,) = site_policy(site.workspace()).of("openmpi").externals
    assert (str(decl.spec), decl.found) == ("openmpi@4.1.6~cuda fabrics=ucx", True)
    assert decl.external.modules == ("gcc/12", "openmpi/4.1.6")


@pytest.mark.slow
def test_the_compiler_of_an_mpi_is_read_from_its_libraries(site, tmp_path):
    forget_site_stack(
        site, stand_in_openmpi(tmp_path / "a"), stand_in_openmpi(tmp_path / "b", comment=INTEL)
    )
    gcc = subprocess.check_output([require("gcc"), "-dumpfullversion"], text=True).strip()
    assert nodes_of(site, "app")["openmpi"]["compiler"] == f"gcc@{gcc}"
    assert mpi_of(site, "app ^openmpi %oneapi@2024") == str(tmp_path / "b")


def test_a_stripped_library_shows_its_compiler_by_its_runtime(tmp_path):
    runtime = compile_c("int f;", tmp_path / "libifcore.so", "-shared", "-Wl,-h,libifcore.so.5")
    library = compile_c("extern int f; int *p = &f;", tmp_path / "libmpi.so", "-shared", runtime)
    subprocess.run([require("strip"), "--remove-section=.comment", library], check=True)
    assert compilers_of([library]) == ["intel-oneapi-compilers"]


def test_a_stripped_library_shows_gfortran_by_its_symbols(tmp_path):
    (tmp_path / "mpi.f90").write_text("module mpi\ninteger :: world = 0\nend module\n")
    command = [require("gfortran"), "-shared", "-fPIC", "-nostdlib", "-fno-ident", "mpi.f90"]
    subprocess.run([*command, "-o", "libmpi.so"], cwd=tmp_path, check=True)
    assert compilers_of([tmp_path / "libmpi.so"]) == ["gcc"]


@pytest.mark.slow
def test_a_declaration_is_believed_unless_the_files_contradict_it(site, tmp_path):
    stand_in_openmpi(tmp_path / "a", comment=INTEL)

    def declare(spec):
        external = f"{{spec: '{spec}', prefix: {tmp_path}/a}}"
        site.configure("packages", f"packages: {{openmpi: {{externals: [{external}]}}}}")
        return site.run("spec", "app").stderr, nodes_of(site, "app")["openmpi"]

    warnings, node = declare("openmpi@4.1.6+romio fabrics=cma,ucx %oneapi")
    assert warnings == "" and node["variants"]["fabrics"] == ["cma", "ucx"]
    warnings, node = declare("openmpi@4.1.6+cuda fabrics=ofi %gcc")
    assert all(f"is declared {claim}" in warnings for claim in ("+cuda", "fabrics=ofi", "%gcc"))
    assert (node["variants"]["cuda"], node["variants"]["fabrics"]) == (False, ["ucx"])
    assert node["compiler"] == "intel-oneapi-compilers@2024.1.0"


@pytest.mark.slow
def test_what_is_learnt_of_a_declared_external_changes_no_hash(site, tmp_path):
    external = f"{{spec: openmpi@4.1.6, prefix: {tmp_path}/a}}"
    site.configure("packages", f"packages: {{openmpi: {{externals: [{external}]}}}}")
    unread = nodes_of(site, "app")["openmpi"]
    stand_in_openmpi(tmp_path / "a")
    read = nodes_of(site, "app")["openmpi"]
    assert "compiler" in read and "compiler" not in unread and read["hash"] == unread["hash"]


@pytest.fixture
def hopper(site, tmp_path):
    """A node with an H100, and CUDA 13 with its NCCL and an MPI."""
    stand_in(tmp_path / "driver/bin/nvidia-smi", "9.0, 580.65.06")
    nccl = stand_in_nccl(tmp_path / "nccl", "2.28.9", 13, "75", "90")
    cuda, mpi = stand_in_cuda(tmp_path / "cuda", "13.0.88"), stand_in_openmpi(tmp_path / "mpi")
    forget_site_stack(site, tmp_path / "driver/bin", cuda, mpi)
    site.environ["NCCL_HOME"] = str(nccl)
    return site


@pytest.mark.slow
def test_horovod_takes_the_gpu_and_the_sites_stack_with_nothing_declared(hopper):
    nodes = nodes_of(hopper, "horovod")
    variants = nodes["horovod"]["variants"]
    assert (variants["cuda"], variants["nccl"], variants["cuda_arch"]) == (True, True, ["90"])
    assert all(nodes[name]["external"] for name in ("cuda", "nccl", "openmpi"))


@pytest.mark.slow
def test_a_library_without_code_for_the_gpu_is_passed_over(hopper):
    require("gfortran")
    nodes = nodes_of(hopper, "lbann+cuda cuda_arch=70")
    assert not nodes["nccl"]["external"] and not nodes["cuda"]["external"]
    answer = hopper.run("why", "lbann+cuda cuda_arch=70").stdout
    assert "passed over: it is for CUDA 13, and has no code for sm_70, only sm_75" in answer
    assert "the site's cuda@13.0.88" in answer


@pytest.mark.slow
def test_a_few_kernels_for_a_dropped_gpu_do_not_make_cudnn_fit_it(site, tmp_path):
    parts = {"": (), "_engines": ("sm_70", "sm_80", "sm_90"), "_ops": ("sm_80", "sm_90")}
    for part, archs in parts.items():
        compile_c(kernel_source(*archs), tmp_path / f"lib/libcudnn{part}.so.9", "-shared")
    external = f"{{spec: cudnn@9.14.0, prefix: {tmp_path}}}"
    site.configure("packages", f"packages: {{cudnn: {{externals: [{external}]}}}}")
    assert nodes_of(site, "cudnn")["cudnn"]["external"]
    site.configure("machines", "machines: {volta: {cuda_arch: 70}}")
    assert not nodes_of(site, "--machine", "volta", "cudnn")["cudnn"]["external"]


@pytest.mark.slow
def test_a_library_for_another_cuda_is_passed_over(hopper):
    hopper.recipe("trainer", 'depends_on("cuda@12")\ndepends_on("nccl")')
    assert not nodes_of(hopper, "trainer")["nccl"]["external"]
    assert "is built for CUDA 13" in hopper.run("why", "trainer", "nccl").stdout
    hopper.configure("packages", "packages: {nccl: {buildable: false}}")
    assert "is built for CUDA 13" in hopper.run("spec", "trainer", status=1).stderr


@pytest.mark.real
def test_nvidias_nccl_for_cuda_13_is_passed_over_for_volta(site, tmp_path):
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", tmp_path]
    subprocess.run([*pip, "nvidia-nccl-cu13==2.28.9"], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "wheel")
    site.run("external", "find", "--path", tmp_path / "wheel/nvidia/nccl", "nccl")
    assert not nodes_of(site, "lbann+cuda cuda_arch=70")["nccl"]["external"]
    answer = site.run("why", "lbann+cuda cuda_arch=70", "nccl").stdout
    assert "it is for CUDA 13, and has no code for sm_70" in answer
    nodes = nodes_of(site, "xgboost+cuda+nccl cuda_arch=90")
    assert nodes["nccl"]["external"] == nodes["cuda"]["version"].startswith("13.")


@pytest.mark.parametrize(
    ("devices", "fabrics"),
    [
        ({}, ()),
        ({"infiniband/mlx5_0": "mlx5_core"}, ("verbs",)),
        ({"infiniband/rdmap16s27": "efa"}, ("efa",)),
        ({"infiniband/hfi1_0": "hfi1"}, ("omnipath",)),
        ({"cxi/cxi0": "cxi_ss1", "infiniband/mlx5_0": "mlx5_core"}, ("slingshot", "verbs")),
        ({"infiniband/rxe0": "virtio_net"}, ()),
    ],
)
def test_the_fabric_is_read_from_a_stand_in_for_sysfs(tmp_path, devices, fabrics):
    for name, driver in devices.items():
        (tmp_path / "drivers" / driver).mkdir(parents=True)
        (tmp_path / "class" / name / "device").mkdir(parents=True)
        (tmp_path / "class" / name / "device/driver").symlink_to(tmp_path / "drivers" / driver)
    assert node_fabrics(tmp_path) == fabrics
