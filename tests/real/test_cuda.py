"""Real builds for a V100, on a machine with no GPU, against a CUDA 12 that hpcpkg installs."""

import re
import subprocess

import pytest

from hpcpkg.build.inspection.fatbin import device_code
from support import require
from support.cuda import listed_by_cuobjdump

SAXPY = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(saxpy LANGUAGES CXX CUDA)
        find_package(CUDAToolkit REQUIRED)
        add_library(saxpy SHARED saxpy.cu)
        target_link_libraries(saxpy PRIVATE CUDA::cuda_driver CUDA::nvml)
        add_library(saxpy_static STATIC saxpy.cu)
        target_compile_options(saxpy_static PRIVATE -Xfatbin=-compress-all)
        install(TARGETS saxpy saxpy_static DESTINATION lib)
    """,
    "saxpy.cu": """
        #include <cub/version.cuh>
        #include <cuda.h>
        #include <nvml.h>
        #include <thrust/version.h>
        __global__ void axpy(float a, float *x, float *y) { y[threadIdx.x] += a * x[threadIdx.x]; }
        void saxpy(int n, float a, float *x, float *y) {
            if (!cuInit(0) && !nvmlInit()) axpy<<<1, n>>>(a, x, y);
        }
    """,
}


@pytest.mark.real
@pytest.mark.timeout(1800)
def test_a_kernel_is_built_for_sm_70(site, cuda_store):
    require("ccache")
    site.configure("upstreams", f"upstreams: {{cuda: {{install_tree: {cuda_store.root}/store}}}}")
    site.recipe("saxpy", base="CMakePackage, CudaPackage", files=SAXPY)
    site.configure("config", "config: {ccache: true}")
    site.environ["CCACHE_DIR"] = str(site.folder / "ccache")
    site.run("install", "saxpy+cuda cuda_arch=70 ^cuda@12~math")
    assert "cuda" in site.installed()

    lib = site.prefix("saxpy") / "lib"
    for file in (lib / "libsaxpy.so", lib / "libsaxpy_static.a"):
        assert listed_by_cuobjdump(site.prefix("cuda"), file) == {"sm_70", "compute_70"}
        assert set(map(str, device_code(file))) == {"sm_70", "compute_70"}
    dynamic = subprocess.check_output([require("readelf"), "-d", lib / "libsaxpy.so"], text=True)
    assert "[libcuda.so.1]" in dynamic
    assert "[libnvidia-ml.so.1]" in dynamic
    assert "stubs" not in dynamic + site.run("load", "--sh", "saxpy").stdout
    cuda_store.run("test", "cuda")
    cuda_store.run("verify")
    site.run("verify")

    site.run("uninstall", "-y", "saxpy")
    log = site.folder / "ccache.log"
    (site.folder / "ccache/ccache.conf").write_text(f"stats_log = {log}\n")
    site.run("install", "saxpy+cuda cuda_arch=70 ^cuda@12~math")
    assert len(re.findall(r"saxpy\.cu\n\w+_cache_hit", log.read_text())) == 2


@pytest.mark.long
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("name", ["cudnn@9", "cudnn@8", "cutensor@2", "cutensor@1"])
def test_nvidias_libraries_load(site, name):
    site.run("install", f"{name} cuda_arch=70")
    site.run("test", name)
    site.run("verify")
