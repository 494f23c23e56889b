"""The environments in examples/, used as their headers say."""

import json
import shutil
import subprocess

import pytest

from support import CHECKOUT, require
from support.programs import compile_c
from support.shipped_recipes import declare_externals
from support.site_stack import (
    forget_site_stack,
    on_path,
    stand_in_cuda,
    stand_in_nccl,
    stand_in_openmpi,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def copy(site, tmp_path):
    def copy(name):
        folder = shutil.copytree(CHECKOUT / "examples" / name, tmp_path / name)
        return lambda *words: site.run("-e", folder, *words)

    return copy


@pytest.fixture
def login_node(site):
    """Solve for x86-64 nodes whose profile has no GPU, whatever this machine is."""
    site.configure("machines", "machines: {nodes: {target: x86_64_v4, glibc: '2.36'}}")
    site.configure("config", "config: {machine: nodes}")


def locked(hpcpkg):
    """For each root, the nodes at and below it by name. The root comes first."""
    hpcpkg("concretize")
    graph = json.loads(hpcpkg("spec", "--json").stdout)
    by_hash = {node["hash"]: node for node in graph["nodes"]}

    def below(node):
        nodes = {node["name"]: node}
        for edge in node["dependencies"]:
            nodes.update(below(by_hash[edge["hash"]]))
        return nodes

    return [below(by_hash[root]) for root in graph["roots"]]


def test_lbann_gets_an_mpi_of_its_own_and_a_definition(site, copy, login_node, tmp_path):
    require("gfortran")
    forget_site_stack(site, stand_in_openmpi(tmp_path / "site-mpi"), site.environ["PATH"])
    hpcpkg = copy("lbann-container")
    (nodes,) = (each for each in locked(hpcpkg) if "lbann" in each)
    assert nodes["lbann"]["variants"]["cuda_arch"] == ["70"]
    assert (nodes["openmpi"]["external"], nodes["openmpi"]["variants"]["cuda"]) == (False, True)
    assert int(nodes["cuda"]["version"].split(".")[0]) < 13
    assert "x86_64_v4" not in hpcpkg("spec", "--full").stdout

    docker = hpcpkg("containerize", "--dry-run").stdout
    assert "FROM ubuntu:24.04 AS build" in docker
    assert "openssh-client" in docker
    apptainer = hpcpkg("containerize", "--dry-run", "--format", "apptainer").stdout
    assert "From: ubuntu:24.04" in apptainer


def test_lbanns_image_gets_rdma_core_on_a_machine_with_infiniband(site, copy, login_node):
    require("gfortran")
    site.configure("machines", "machines: {nodes: {target: x86_64_v4, fabric: verbs}}")
    declare_externals(site, "rdma-core@44.0")
    _, build, final = copy("lbann-container")("containerize", "--dry-run").stdout.split("FROM ")
    assert "libibverbs-dev" in build
    assert "ibverbs-providers" in final


def test_horovod_has_a_cpu_and_a_cuda_flavour(copy, login_node):
    cpu, cuda = sorted(locked(copy("horovod")), key=lambda nodes: "cuda" in nodes)
    assert not cpu["horovod"]["variants"]["cuda"]
    assert not {"cuda", "nccl"} & cpu.keys()
    for name in ("horovod", "nccl", "py-torch"):
        assert cuda[name]["variants"]["cuda_arch"] == ["80", "90"]
    assert cuda["openmpi"]["variants"]["cuda"]


@pytest.fixture
def site_tools(site, tmp_path):
    """The host's Python, CMake and Clang, and a stand-in for the site's MPI."""
    require("cmake")
    require("clang")
    on_path(site, stand_in_openmpi(tmp_path / "site-mpi"), site.environ["PATH"])
    site.run("external", "find", "python", "cmake", "llvm", "mpi")


def test_the_compilers_tools_are_the_sites_and_the_libraries_ours(copy, site_tools, login_node):
    roots = [next(iter(nodes.values())) for nodes in locked(copy("dl-compiler"))]
    external = {root["name"] for root in roots if root["external"]}
    assert {"python", "cmake", "llvm", "openmpi"} <= external
    assert {"ccache", "cudnn", "nccl"} <= {root["name"] for root in roots} - external


def test_activation_points_a_build_at_the_libraries(site, copy, site_tools, tmp_path):
    """Here the site has stand-ins for NVIDIA's libraries too, so that nothing is downloaded."""
    cuda = stand_in_cuda(tmp_path / "cuda", "12.8.93")
    nccl = stand_in_nccl(tmp_path / "nccl", "2.27.5", 12, "70", "80", "90")
    cudnn = tmp_path / "cudnn"
    compile_c("int stand_in;", cudnn / "lib/libcudnn.so", "-shared")
    (cudnn / "include").mkdir()
    numbers = {"MAJOR": 9, "MINOR": 10, "PATCHLEVEL": 2}
    header = "".join(f"#define CUDNN_{name} {number}\n" for name, number in numbers.items())
    (cudnn / "include/cudnn_version.h").write_text(header)
    for name in ("cufft", "curand", "cusolver", "cusparse", "nvrtc"):
        (cuda.parent / f"lib64/lib{name}.so").symlink_to("libcublas.so")
        (cuda.parent / f"include/{name.replace('solver', 'solverDn')}.h").touch()
    forget_site_stack(site, cuda, site.environ["PATH"])
    require("ccache")
    require("ninja")
    homes = {"NCCL_HOME": str(nccl), "CUDNN_HOME": str(cudnn)}
    site.run("external", "find", "ccache", "ninja", "cuda", "cudnn", "nccl", env=homes)

    hpcpkg = copy("dl-compiler")
    nodes = [node for below in locked(hpcpkg) for node in below.values()]
    assert [node["name"] for node in nodes if not node["external"]] == []
    hpcpkg("install")

    code = site.run("env", "activate", "--sh", tmp_path / "dl-compiler").stdout
    (tmp_path / "CMakeLists.txt").write_text("project(toy C)\nadd_library(toy toy.c)\n")
    (tmp_path / "toy.c").write_text("int toy;\n")
    script = f"""{code}
        export CCACHE_DIR=$PWD/ccache
        printenv NCCL_DIR CUDNN_DIR CUDA_HOME CUDAARCHS
        command -v mpicc
        cmake -G Ninja -B build >&2
        ninja -C build -t commands
    """
    *variables, mpicc, compile_command, _ = subprocess.check_output(
        ["/bin/sh", "-ec", script], env=site.environ, cwd=tmp_path, text=True
    ).splitlines()
    assert variables == [str(nccl), str(cudnn), str(cuda.parent), "80"]
    assert mpicc == str(tmp_path / "site-mpi/bin/mpicc")
    assert compile_command.startswith("ccache ")
