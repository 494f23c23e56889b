"""The builds around MPI that take too long for CI: CUDA with UCX, MPICH, PMIx and mpi4py."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from hpcpkg.base.elf import read_dynamic
from support import CHECKOUT
from support.real_mpi import EXPECTED_OUTPUT, install_cuda_openmpi

pytestmark = [pytest.mark.long, pytest.mark.timeout(4 * 3600)]

COMPILE_FOR_GPU = """
    mpicc check_gpu.c -o check_gpu -I"$CUDA_HOME/include" \\
        -L"$CUDA_HOME/lib64" -Wl,-rpath,"$CUDA_HOME/lib64" -lcudart
"""


@pytest.fixture(scope="module")
def cuda_mpi(stack):
    """The nodes of the CUDA-aware Open MPI, by name."""
    return install_cuda_openmpi(stack)


@pytest.fixture
def folder(tmp_path):
    for name in ("check.c", "check_gpu.c"):
        shutil.copy(CHECKOUT / "repo/packages/openmpi" / name, tmp_path)
    return tmp_path


def shell(stack, nodes, script, folder):
    setting = f"CUDA_HOME='{nodes['cuda']['prefix']}'\n"
    return stack.shell(f"/{nodes['openmpi']['hash']}", setting + script, folder)


def found_in(site, prefix, name):
    """The node that another site solves ``name`` to, once it has found it in ``prefix``."""
    site.run("external", "find", "--path", prefix, name)
    site.run("config", "add", f"packages:{name}:buildable:false")
    nodes = json.loads(site.run("spec", "--json", name).stdout)["nodes"]
    return next(node for node in nodes if node["name"] == name)


@pytest.mark.parametrize("name", ["hwloc", "ucx", "openmpi"])
def test_the_cuda_stack_passes_its_smoke_tests(stack, cuda_mpi, name):
    stack.run("test", f"/{cuda_mpi[name]['hash']}")


@pytest.mark.parametrize(
    ("name", "plugin", "library"),
    [
        ("ucx", "lib/ucx/libuct_cuda.so", "libcuda.so.1"),
        ("ucx", "lib/ucx/libuct_ib.so", "libibverbs.so.1"),
        ("openmpi", "lib/openmpi/mca_accelerator_cuda.so", "libcuda.so.1"),
    ],
)
def test_the_cuda_stack_has_plugins_for_the_drivers(cuda_mpi, name, plugin, library):
    assert library in read_dynamic(Path(cuda_mpi[name]["prefix"], plugin)).needed


def test_the_cuda_stack_reduces_through_ucx_and_is_quiet(stack, cuda_mpi, folder):
    # Without InfiniBand, Open MPI uses UCX only if told that any transport will do.
    script = """
        mpicc check.c -o check
        OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any \\
            mpirun -n 2 ./check 2>&1
    """
    assert sorted(shell(stack, cuda_mpi, script, folder).splitlines()) == EXPECTED_OUTPUT


@pytest.mark.parametrize("name", ["ucx", "openmpi"])
def test_the_cuda_stack_is_found_as_what_it_is(site, cuda_mpi, name):
    found, built = found_in(site, cuda_mpi[name]["prefix"], name), cuda_mpi[name]
    assert (found["version"], found["variants"]) == (built["version"], built["variants"])


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param("OMPI_MCA_btl=self,smcuda", id="shared memory"),
        pytest.param(
            "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any "
            "UCX_TLS=self,sm,cuda_copy,cuda_ipc",
            id="ucx",
        ),
    ],
)
def test_two_ranks_exchange_a_gpu_buffer(stack, cuda_mpi, folder, settings):
    shell(stack, cuda_mpi, COMPILE_FOR_GPU, folder)
    if not shutil.which("nvidia-smi") or subprocess.run(["nvidia-smi", "-L"]).returncode:
        pytest.skip("the program compiles, and there is no GPU to run it on")
    printed = shell(stack, cuda_mpi, f"{settings} mpirun -n 2 ./check_gpu", folder)
    assert "every GPU buffer is right" in printed


@pytest.mark.parametrize("name", ["pmix", "libfabric", "mpich"])
def test_a_library_builds_works_and_is_found(stack, site, name):
    spec = stack.install(name)
    stack.run("test", spec)
    (built,) = json.loads(stack.run("find", "--json", spec).stdout)
    found = found_in(site, built["prefix"], name)
    assert (found["version"], found["variants"]) == (built["version"], built["variants"])


def test_loading_pmix_does_not_redirect_another(stack, tmp_path):
    printed = stack.shell(stack.install("pmix"), "env", tmp_path)
    assert "PMIX_PREFIX=" not in printed
    assert "/pmix/" in printed


def test_mpi4py_runs_on_the_mpi_of_its_graph(stack, openmpi, tmp_path):
    mpi4py = stack.install(f"py-mpi4py ^openmpi{openmpi}")
    stack.run("test", mpi4py)
    script = "python -c 'from mpi4py import MPI; print(MPI.Get_library_version())'"
    (built,) = json.loads(stack.run("find", "--json", openmpi).stdout)
    assert f"Open MPI v{built['version']}" in stack.shell(mpi4py, script, tmp_path)
