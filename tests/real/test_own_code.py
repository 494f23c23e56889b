"""Users' own CUDA, MPI and PyTorch code, and a notebook, in real environments."""

import json
import os
import subprocess
import textwrap

import pytest

from hpcpkg.package import ON_THIS_HOST
from support import require
from support.cuda import listed_by_cuobjdump
from support.environments import Folder

PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(solver LANGUAGES CXX CUDA)
        find_package(MPI REQUIRED)
        find_package(CUDAToolkit REQUIRED)
        find_package(ZLIB REQUIRED)
        add_executable(solver main.cpp kernel.cu)
        target_link_libraries(solver MPI::MPI_CXX CUDA::cudart ZLIB::ZLIB)
        add_library(driver SHARED driver.cpp)
        target_link_libraries(driver CUDA::cuda_driver)
        install(TARGETS solver driver)
    """,
    "main.cpp": """
        #include <cstdio>
        #include <cuda_runtime.h>
        #include <mpi.h>
        #include <zlib.h>
        int main() {
            int ranks, cuda;
            MPI_Init(nullptr, nullptr);
            MPI_Comm_size(MPI_COMM_WORLD, &ranks);
            cudaRuntimeGetVersion(&cuda);
            std::printf("%d ranks, zlib %s and %s\\n", ranks, ZLIB_VERSION, zlibVersion());
            return MPI_Finalize();
        }
    """,
    "kernel.cu": "__global__ void twice(float *x) { x[threadIdx.x] *= 2; }\n",
    "driver.cpp": "#include <cuda.h>\nint start() { return cuInit(0); }\n",
}
EXTENSION = {
    "build.py": """
        import torch
        from torch.utils.cpp_extension import load

        own = load("own", ["own.cpp", "kernel.cu"], extra_ldflags=["-lz"], build_directory=".")
        print(own.zlib_version(), own.twice(torch.ones(1)).item())
    """,
    "own.cpp": """
        #include <torch/extension.h>
        #include <zlib.h>
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
            module.def("zlib_version", [] { return zlibVersion() ? ZLIB_VERSION : ""; });
            module.def("twice", [](torch::Tensor x) { return x + x; });
        }
    """,
    "kernel.cu": PROJECT["kernel.cu"],
}
SETUPTOOLS_PROJECT = {
    "setup.py": """
        from setuptools import Extension, setup

        setup(name="own", version="1", ext_modules=[Extension("own", ["own.c"], libraries=["z"])])
    """,
    "own.c": """
        #include <Python.h>
        #include <zlib.h>
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "own"};
        PyMODINIT_FUNC PyInit_own(void) {
            PyObject *module = PyModule_Create(&definition);
            PyModule_AddStringConstant(module, "zlib", zlibVersion() ? ZLIB_VERSION : "");
            return module;
        }
    """,
}
CELL = """
import os, setuptools, tomli_w, own
print(setuptools.__version__, tomli_w.dumps({"a": 1}).strip(), own.zlib, os.environ["DATA"])
"""


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).write_text(textwrap.dedent(text))


def use_stores(site, *others):
    stores = {f"store{n}": {"install_tree": str(o.root / "store")} for n, o in enumerate(others)}
    site.configure("upstreams", json.dumps({"upstreams": stores}))


def version_of(folder, name):
    return next(key.partition("@")[2] for key in folder.locked() if key.startswith(f"{name}@"))


def in_clean_shell(script, cwd):
    environ = {"PATH": os.defpath, "HOME": str(cwd), **ON_THIS_HOST}
    return subprocess.check_output(["sh", "-ec", script], env=environ, cwd=cwd, text=True)


@pytest.mark.real
@pytest.mark.timeout(3600)
def test_a_cmake_project_with_cuda_and_mpi_needs_no_flags(site, stack, openmpi, cuda_store):
    require("cmake")
    use_stores(site, stack, cuda_store)
    folder = Folder(
        site,
        f"""
        specs: [openmpi{openmpi}, cuda@12~math]
        packages: {{all: {{variants: cuda_arch=70}}}}
        """,
    )
    folder.run("install")
    work = site.folder
    write_files(work, PROJECT)
    script = """
        cmake -S . -B build; cmake --build build; cmake --install build --prefix installed
        mpicxx -c main.cpp; mpicxx main.o -lz -lcudart -o by-mpicxx
        nvcc main.o build/CMakeFiles/solver.dir/kernel.cu.o -lmpi -lz -o by-nvcc
        nvcc -fatbin kernel.cu -o default.fatbin; nvcc -arch=sm_80 -fatbin kernel.cu -o own.fatbin
    """
    folder.run("run", "--", "sh", "-ec", script, cwd=work)

    toolkit, zlib = site.prefix("cuda@12"), version_of(folder, "zlib")
    for file, arch in (("installed/bin/solver", 70), ("default.fatbin", 70), ("own.fatbin", 80)):
        assert listed_by_cuobjdump(toolkit, work / file) == {f"sm_{arch}", f"compute_{arch}"}
    mpirun = f"{folder.view}/bin/mpirun -n 2 installed/bin/solver"
    assert in_clean_shell(mpirun, work) == f"2 ranks, zlib {zlib} and {zlib}\n" * 2
    for program in ("build/solver", "installed/bin/solver", "./by-mpicxx", "./by-nvcc"):
        libraries = in_clean_shell(f"ldd {program}", work).splitlines()
        wanted = [line for line in libraries if line.split(".")[0].strip() in ("libmpi", "libz")]
        assert len(wanted) == 2 and not any("=> /usr" in w or "=> /lib" in w for w in wanted)
        assert not any("not found" in line for line in libraries)
    dynamic = in_clean_shell("readelf -d build/libdriver.so installed/lib/libdriver.so", work)
    assert "[libcuda.so.1]" in dynamic and "stubs" not in dynamic


@pytest.mark.real
@pytest.mark.timeout(1800)
def test_a_notebook_imports_from_both_lists(site, stack):
    use_stores(site, stack)
    folder = Folder(
        site,
        """
        specs: [py-setuptools, zlib]
        pip: [ipykernel, nbclient, tomli-w]
        env_vars: {set: {DATA: $env/data}}
        """,
    )
    work = site.folder
    site.environ.update(JUPYTER_DATA_DIR=str(work / ".local/share/jupyter"))
    folder.run("install")
    folder.run("env", "kernel")
    (work / "project").mkdir()
    write_files(work / "project", SETUPTOOLS_PROJECT)
    folder.run("run", "--", "pip", "install", "--no-build-isolation", work / "project")
    assert f"{folder.view}/lib" in in_clean_shell(f"readelf -d {folder.view}/lib/*/*/own.*so", work)

    cell = {"cell_type": "code", "source": CELL, "metadata": {}, "outputs": []}
    notebook = {"cells": [{**cell, "execution_count": None}], "metadata": {}}
    (work / "in.ipynb").write_text(json.dumps({**notebook, "nbformat": 4, "nbformat_minor": 4}))
    jupyter = f"{folder.view}/bin/jupyter-execute --kernel_name=hpcpkg-env --inplace in.ipynb"
    in_clean_shell(jupyter, work)
    (output,) = json.loads((work / "in.ipynb").read_text())["cells"][0]["outputs"]
    setuptools, zlib = (version_of(folder, name) for name in ("py-setuptools", "zlib"))
    assert "".join(output["text"]) == f"{setuptools} a = 1 {zlib} {folder.path}/data\n"


@pytest.mark.long
@pytest.mark.timeout(3600)
def test_a_pytorch_extension_needs_no_flags(site, stack):
    use_stores(site, stack)
    torch = stack.install("py-torch~cuda")
    folder = Folder(
        site,
        f"""
        specs: [py-torch{torch}, cuda@12+math, ninja]
        packages: {{all: {{variants: cuda_arch=80}}}}
        """,
    )
    folder.run("install")
    work = site.folder
    write_files(work, EXTENSION)
    zlib = version_of(folder, "zlib")
    assert folder.run("run", "--", "python", "build.py", cwd=work).stdout == f"{zlib} 2.0\n"
    toolkit = folder.run("location", "-i", "cuda").stdout.strip()
    assert listed_by_cuobjdump(toolkit, work / "own.so") == {"sm_80", "compute_80"}
    # Asked of ldd, since the site's Python may have loaded the system's zlib before any extension.
    assert f"libz.so.1 => {folder.view}/lib/" in in_clean_shell("ldd own.so", work)
    use = f"{folder.view}/bin/python -c 'import torch, own; print(own.zlib_version())'"
    assert in_clean_shell(use, work) == f"{zlib}\n"
