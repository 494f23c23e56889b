"""The recipes of LBANN's stack. Here they are mostly solved; tests/real builds them."""

import json
import platform
import subprocess

import pytest

from hpcpkg.base.elf import read_dynamic
from hpcpkg.recipe.context import Context, RecipeError
from support import Site, make_tarball, require
from support.cuda import solve_error, stand_in_toolkit
from support.shipped_recipes import Solved, declare_externals

STACK = ("aluminum", "hydrogen", "dihydrogen", "lbann")
V100 = "lbann+cuda cuda_arch=70"

# A stand-in that links as the stack does: the driver's stub by its path, every folder on the RPATH.
LINKS_A_STUB = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.15)
        project(standin CXX)
        set(CMAKE_INSTALL_RPATH_USE_LINK_PATH TRUE)
        find_library(DRIVER cuda HINTS $ENV{CUDA_HOME}/lib64/stubs NO_DEFAULT_PATH)
        add_library(standin SHARED standin.cpp)
        target_link_libraries(standin PUBLIC ${DRIVER})
        install(TARGETS standin DESTINATION lib)
    """,
    "standin.cpp": 'extern "C" int cuInit(int); int start() { return cuInit(0); }',
}


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("lbann"))
    declare_externals(site, "gcc@12.2.0 languages:=c,c++,fortran", "cmake@3.13.4")
    return Solved(site, V100)


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec",
    [
        "lbann@0.104+nccl",
        "dihydrogen+cuda+nccl cuda_arch:=70",
        "hydrogen@1.5.3+cuda+nccl+int64+openmp+shared cuda_arch:=70",
        "aluminum@1.4.1+cuda+nccl+ht cuda_arch:=70",
        "nccl@2.14: cuda_arch:=70",
        "cuda@12:12.8+math",
        "cudnn@8",
        "cutensor@1",
        "hwloc+cuda+nvml",
        "protobuf@:21.12",
        "spdlog@1.11:1.12",
        "conduit+hdf5+mpi",
        "openmpi+cuda",
        "py-protobuf@:6",
    ],
)
def test_the_stack_fits_together(graph, spec):
    assert graph.holds(spec)


@pytest.mark.slow
def test_each_library_is_in_the_graph_once(graph):
    names = [node.name for node in graph.graph.nodes.values()]
    assert all(names.count(name) == 1 for name in (*STACK, "cuda", "nccl", "hwloc", "openmpi"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "on", "off"),
    [
        (
            "aluminum",
            "ALUMINUM_ENABLE_CUDA ALUMINUM_ENABLE_NCCL ALUMINUM_ENABLE_HOST_TRANSFER",
            "ALUMINUM_ENABLE_MPI_CUDA ALUMINUM_ENABLE_NVPROF",
        ),
        (
            "hydrogen",
            "Hydrogen_ENABLE_ALUMINUM Hydrogen_ENABLE_CUDA Hydrogen_ENABLE_CUB "
            "Hydrogen_USE_64BIT_INTS",
            "Hydrogen_ENABLE_GPU_FP16 Hydrogen_ENABLE_TESTING Hydrogen_USE_64BIT_BLAS_INTS",
        ),
        ("dihydrogen", "H2_ENABLE_CUDA", "H2_ENABLE_DISTCONV_LEGACY H2_ENABLE_TESTS"),
        (
            "lbann",
            "LBANN_WITH_HWLOC LBANN_WITH_CONDUIT LBANN_WITH_PYTHON_FRONTEND",
            "LBANN_WITH_CNPY LBANN_WITH_VISION LBANN_WITH_TBINF LBANN_WITH_CALIPER LBANN_WITH_ONNX",
        ),
    ],
)
def test_cmake_arguments(graph, name, on, off):
    wanted = {
        **dict.fromkeys(on.split(), "ON"),
        **dict.fromkeys(off.split(), "OFF"),
        "CMAKE_CXX_STANDARD": "17",
        "CMAKE_CUDA_STANDARD": "17",
        "NCCL_LIBRARY": "/store/nccl/lib/libnccl.so",
        "HWLOC_DIR": "/store/hwloc",
        "MPI_CXX_COMPILER": "/store/openmpi/bin/mpicxx",
    }
    defines = graph.defines(name)
    assert {key: defines.get(key) for key in wanted} == wanted


@pytest.mark.slow
def test_hydrogen_links_the_graphs_lapack(graph):
    assert graph.defines("hydrogen")["LAPACK_LIBRARIES"] == "/store/openblas/lib/libopenblas.so"


@pytest.mark.slow
def test_a_cmake_that_hands_pthread_to_nvcc_is_passed_over(graph):
    assert all(graph.specs[name].satisfies("%cmake@3.21:") for name in STACK)


@pytest.mark.slow
def test_aluminum_is_compiled_with_cudas_headers(graph):
    edge = next(e for e in graph.specs["aluminum"].node.dependencies if e.name == "cuda")
    assert "link" in edge.types  # which puts the toolkit's headers on every compiler's path


@pytest.mark.slow
def test_the_front_end_runs_with_numpy(graph, site):
    require("gfortran")
    edge = next(e for e in graph.specs["lbann"].node.dependencies if e.name == "py-numpy")
    assert "run" in edge.types
    assert "py-numpy" not in Solved(site, "lbann~pfe")


@pytest.mark.slow
def test_the_front_end_passes_over_a_protoc_whose_code_python_refuses(site):
    require("gfortran")
    declare_externals(site, "protobuf@3.12.4")
    assert Solved(site, "lbann").holds("protobuf@21.12")


@pytest.mark.slow
def test_a_front_end_that_was_not_installed_fails_the_build(graph, monkeypatch):
    monkeypatch.setattr(Context, "run", lambda *args, **options: None)  # `make install` passes
    with pytest.raises(RecipeError, match="did not install the Python front end"):
        graph.call("lbann", "install")


def test_half_is_a_release_that_compiles_with_f16c(site):
    require("gfortran")
    assert Solved(site, "lbann+half").holds("half@2.2")


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="F16C is x86's")
def test_half_2_1_gets_the_header_that_it_forgot(site):
    archive = site.folder / "half-stand-in.tar.gz"
    stand_in = {"include/half.hpp": "inline float widen(short h) { return _cvtsh_ss(h); }"}
    source = {"url": archive.as_uri(), "sha256": make_tarball(archive, stand_in)}
    site.configure(
        "config", json.dumps({"config": {"equivalent_sources": {"half@2.1.0": [source]}}})
    )
    site.run("install", "half@2.1.0")
    header = site.prefix("half") / "include/half.hpp"
    subprocess.run([require("g++"), "-mf16c", "-fsyntax-only", header], check=True)


@pytest.mark.slow
def test_hwloc_loads_where_there_is_no_libnvidia_ml(graph):
    assert "--enable-plugins=cuda,nvml" in graph.call("hwloc", "configure_args")


@pytest.mark.slow
def test_a_stub_that_cmake_links_stays_off_the_run_path(site):
    require("cmake")
    toolkit = {"spec": "cuda@12.4.131", "prefix": str(stand_in_toolkit(site.folder / "cuda"))}
    cuda = {"buildable": False, "externals": [toolkit]}
    site.configure("packages", json.dumps({"packages": {"cuda": cuda}}))
    language = 'depends_on("cxx", type="build")'
    site.recipe("standin", language, base="CMakePackage, CudaLinkPackage", files=LINKS_A_STUB)
    site.run("install", "standin+cuda")
    dynamic = read_dynamic(site.prefix("standin") / "lib/libstandin.so")
    assert "libcuda.so.1" in dynamic.needed
    assert not any(folder.endswith("stubs") for folder in dynamic.run_path)


def test_without_cuda_there_is_nothing_of_nvidias(site):
    require("gfortran")
    graph = Solved(site, "lbann")
    assert not any(name in graph for name in ("cuda", "cudnn", "cutensor", "nccl"))
    assert "CMAKE_CUDA_STANDARD" not in graph.defines("lbann")


def test_hydrogen_can_do_without_aluminum(site):
    require("gfortran")
    graph = Solved(site, "hydrogen~al")
    assert "aluminum" not in graph
    assert graph.defines("hydrogen")["Hydrogen_ENABLE_ALUMINUM"] == "OFF"


@pytest.mark.slow
def test_each_feature_brings_its_library(site):
    require("gfortran")
    graph = Solved(site, f"{V100} +distconv+fft+half+numpy+vision")
    for spec in ("dihydrogen+distconv", "fftw+openmp", "hydrogen+half", "cnpy", "opencv+tiff"):
        assert graph.holds(spec)
    assert graph.defines("hydrogen")["Hydrogen_ENABLE_GPU_FP16"] == "ON"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("aluminum+nccl~cuda", "the NCCL backend needs +cuda"),
        ("aluminum+cuda~nccl~ht~cuda_rma cuda_arch=70", "needs a GPU backend"),
        ("hydrogen+cuda+nccl~al cuda_arch=70", "through Aluminum"),
        ("lbann+cuda cuda_arch=80 ^cuda@12.9", "libnvToolsExt"),
        ("lbann+distconv~cuda", "only on GPUs"),
        (f"{V100} ^cutensor@2", "gone in cuTENSOR 2"),
        ("spdlog@1.12 ^fmt@11", "does not compile with fmt 11.1"),
    ],
)
def test_what_cannot_be_built_is_refused_with_the_reason(site, spec, reason):
    assert reason in solve_error(site, spec)


@pytest.mark.slow
def test_every_missing_archive_is_listed_before_anything_is_compiled(site):
    require("gfortran")
    printed = site.run("install", "lbann", status=1, env={"HPCPKG_SOURCES": "cache"}).stderr
    nodes = json.loads(site.run("spec", "--json", "lbann").stdout)["nodes"]
    assert all(name in printed for name in (*STACK, "clara", "zstr", "conduit"))
    assert {node["name"] for node in nodes}.isdisjoint(site.installed())
