"""Installs of small made-up packages against a stand-in toolkit, found as the site's own."""

import json
import os
import subprocess

import pytest

from support import require
from support.cuda import describe_machine, kernel_source, stand_in_toolkit
from support.programs import compile_c

pytestmark = pytest.mark.slow

BUILD = """
depends_on("c", type="build")

def install(self, ctx):
    (ctx.prefix / "lib").mkdir()
    flags = {flags}
    ctx.run("cc", "-shared", "-fPIC", "app.c", "-o", ctx.prefix / "lib/libapp.so", *flags)
    names = ("CXX", "CUDAARCHS", "CUDACXX", "CUDAHOSTCXX", "CUDA_HOME")
    ctx.write(ctx.prefix / "variables", repr({{name: ctx.env.get(name) for name in names}}))
"""
CALLS_THE_DRIVER = "int cuInit(int); int start(void) { return cuInit(0); }"


@pytest.fixture
def toolkit(site):
    prefix = stand_in_toolkit(site.folder / "cuda")
    cuda = {"buildable": False, "externals": [{"spec": "cuda@12.4.131", "prefix": str(prefix)}]}
    site.configure("packages", json.dumps({"packages": {"cuda": cuda}}))
    return prefix


def app(site, code, base="CudaPackage", flags="[]"):
    site.recipe("app", BUILD.format(flags=flags), base=base, files={"app.c": code})


@pytest.mark.parametrize("through", ["CUDA_HOME", "PATH"])
def test_the_sites_toolkit_is_found(site, through):
    prefix = stand_in_toolkit(site.folder / "cuda")
    script = site.folder / "scripts/bin/nvcc"
    script.parent.mkdir(parents=True)
    script.write_text(f'#!/bin/sh\nexec {prefix}/bin/nvcc "$@"\n')
    script.chmod(0o755)
    ways = {"CUDA_HOME": str(prefix), "PATH": f"{script.parent}:/usr/bin:/bin"}
    found = site.run("external", "find", "cuda", env={through: ways[through]}).stdout
    assert ["cuda@12.4.131~math", str(prefix)] in map(str.split, found.splitlines())


def found_in(site, name, folder):
    """The specs that ``external find`` records for ``folder``."""
    printed = site.run("external", "find", "--path", folder, name, status=None).stdout
    return [word for word in printed.split() if word.startswith(f"{name}@")]


@pytest.mark.parametrize(
    ("missing", "found"),
    [
        ("", ["cuda@12.4.131+math"]),
        ("lib64/libcublas.so", ["cuda@12.4.131~math"]),
        ("include/cufft.h", ["cuda@12.4.131~math"]),
        ("include/cuda_runtime.h", []),
        ("lib64/libcudart.so.12", []),
    ],
)
def test_a_found_toolkit_is_what_its_files_make_it(site, missing, found):
    prefix = stand_in_toolkit(site.folder / "cuda")
    for header in ("cublas_v2", "cufft", "curand", "cusolverDn", "cusparse", "nvrtc"):
        (prefix / f"include/{header}.h").touch()
    for name in ("cublas", "cufft", "curand", "cusolver", "cusparse", "nvrtc"):
        (prefix / f"lib64/lib{name}.so").touch()
    if missing:
        (prefix / missing).unlink()
    assert found_in(site, "cuda", prefix) == found


@pytest.mark.parametrize(
    ("folder", "has_link"),
    [("lib", False), (f"lib/{os.uname().machine}-linux-gnu", True), ("lib", True), ("lib64", True)],
    ids=["wheel", "Debian", "conda", "RHEL"],
)
def test_the_sites_nccl_is_found_and_linked_in_each_layout(site, toolkit, folder, has_link):
    prefix = site.folder / "nccl"
    code = "int ncclGetVersion(int *version) { return 0; }"
    compile_c(code, prefix / folder / "libnccl.so.2", "-shared", "-Wl,-h,libnccl.so.2")
    if has_link:
        (prefix / folder / "libnccl.so").symlink_to("libnccl.so.2")
    (prefix / "include").mkdir()
    numbers = "#define NCCL_MAJOR 2\n#define NCCL_MINOR 28\n#define NCCL_PATCH 9\n"
    (prefix / "include/nccl.h").write_text(numbers)
    assert found_in(site, "nccl", prefix) == ["nccl@2.28.9"]

    flags = '["-Wl,--no-undefined", *ctx.dependency("nccl").link_flags]'
    calls = "int ncclGetVersion(int *); int start(void) { return ncclGetVersion(0); }"
    site.recipe("app", f'depends_on("nccl")\n{BUILD.format(flags=flags)}', files={"app.c": calls})
    site.run("install", "app")
    linked = subprocess.check_output(["ldd", site.prefix("app") / "lib/libapp.so"], text=True)
    assert f"{prefix}/{folder}/libnccl.so.2" in linked


def test_a_build_is_told_the_toolkit_the_host_compiler_and_the_gpus(site, toolkit):
    app(site, kernel_source("sm_70", "sm_90a"))
    site.run("install", "app+cuda cuda_arch=90a,70")
    variables = json.loads((site.prefix("app") / "variables").read_text().replace("'", '"'))
    assert variables == {
        "CXX": variables["CXX"],
        "CUDAHOSTCXX": variables["CXX"],
        "CUDAARCHS": "70;90a",
        "CUDACXX": str(toolkit / "bin/nvcc"),
        "CUDA_HOME": str(toolkit),
    }


@pytest.mark.parametrize(
    ("base", "spec", "code", "finding"),
    [
        ("CudaPackage", "cuda_arch=70", "int cpu;", "has no device code"),
        ("CudaPackage", "cuda_arch=70,80", kernel_source("sm_70"), "cuda_arch=80, only sm_70"),
        ("CudaPrebuiltPackage", "cuda_arch=70", kernel_source("sm_75"), "cuda_arch=70, only sm_75"),
        ("CudaLinkPackage", "", "int cpu;", "has no CUDA link"),
    ],
    ids=["no kernels", "one GPU of two", "prebuilt for a newer GPU", "no link"],
)
def test_cuda_that_was_quietly_left_out_fails_the_install(site, toolkit, base, spec, code, finding):
    app(site, code, base)
    assert finding in site.run("install", f"app+cuda {spec}", status=1).stderr
    assert site.installed() == []


def test_verify_repeats_the_proof(site, toolkit):
    app(site, kernel_source("sm_70"))
    site.run("install", "app+cuda cuda_arch=70")
    site.run("verify")
    compile_c("int cpu;", site.prefix("app") / "lib/libapp.so", "-shared")
    result = site.run("verify", status=1)
    assert "has no device code" in result.stdout + result.stderr


def test_the_stub_serves_the_link_and_reaches_no_run_path(site, toolkit):
    app(site, CALLS_THE_DRIVER, "CudaLinkPackage", '["-Wl,--no-undefined", "-lcuda"]')
    site.run("install", "app+cuda")
    library = site.prefix("app") / "lib/libapp.so"
    dynamic = subprocess.check_output([require("readelf"), "-d", library], text=True)
    assert "[libcuda.so.1]" in dynamic
    assert f"{toolkit}/lib64" in dynamic

    for kind in ("tcl", "lmod"):
        site.run("module", kind, "refresh", "-y")
    modules = [file.read_text() for file in (site.root / "modules").rglob("*") if file.is_file()]
    loaded = site.run("load", "--sh", "app").stdout
    assert all("CUDA_HOME" in text for text in (loaded, "".join(modules)))
    assert not any("/stubs" in text for text in (dynamic, loaded, *modules))


def test_a_build_that_puts_the_stubs_on_its_run_path_fails(site, toolkit):
    app(
        site, CALLS_THE_DRIVER, "CudaLinkPackage", f'["-lcuda", "-Wl,-rpath,{toolkit}/lib64/stubs"]'
    )
    assert "stub folder" in site.run("install", "app+cuda", status=1).stderr


@pytest.mark.parametrize(
    ("name", "library", "header", "macros", "spec"),
    [
        ("nccl", "nccl", "nccl.h", "NCCL_MAJOR 2,NCCL_MINOR 28,NCCL_PATCH 3", "nccl@2.28.3"),
        (
            "cudnn",
            "cudnn",
            "x86_64-linux-gnu/cudnn_version_v9.h",
            "CUDNN_MAJOR 9,CUDNN_MINOR 1,CUDNN_PATCHLEVEL 0",
            "cudnn@9.1.0",
        ),
        (
            "cutensor",
            "cutensor",
            "cutensor.h",
            "CUTENSOR_MAJOR 2,CUTENSOR_MINOR 0,CUTENSOR_PATCH 1",
            "cutensor@2.0.1",
        ),
        (
            "tensorrt",
            "nvinfer",
            "NvInferVersion.h",
            "TRT_MAJOR_ENTERPRISE 10,NV_TENSORRT_MAJOR TRT_MAJOR_ENTERPRISE,"
            "NV_TENSORRT_MINOR 13,NV_TENSORRT_PATCH 0,NV_TENSORRT_BUILD 35",
            "tensorrt@10.13.0.35",
        ),
    ],
    ids=lambda value: value[:8],
)
def test_the_sites_libraries_are_found(site, name, library, header, macros, spec):
    prefix = site.folder / "vendor"
    compile_c("int code;", prefix / f"lib/lib{library}.so", "-shared")
    file = prefix / "include" / header
    file.parent.mkdir(parents=True)
    file.write_text("".join(f"#define {macro} // note\n" for macro in macros.split(",")))
    site.run("external", "find", name, env={f"{name.upper()}_ROOT": str(prefix)})
    assert spec in site.run("config", "get", "packages").stdout


def test_a_makers_download_is_installed_to_link_and_run(site, toolkit):
    """The download is a stand-in, laid out as NVIDIA's wheels are: nested, with no libx.so."""
    top = site.folder / "download"
    code = kernel_source("sm_80") + "int cudaFree(void *); int fast(void) { return cudaFree(0); }"
    compile_c(code, top / "x/lib/libfast.so.2", "-shared", f"-L{toolkit}/lib64", "-lcudart")
    (top / "x/include").mkdir()
    (top / "x/include/fast.h").touch()
    subprocess.run(["tar", "czf", "fast.tar.gz", top.name], cwd=site.folder, check=True)
    file = site.folder / "fast.tar.gz"
    sha256 = subprocess.check_output(["sha256sum", file], text=True).split()[0]
    body = f"""
    binaries("@1.0", {os.uname().machine}=archive({file.as_uri()!r}, sha256={sha256!r}))

    def install(self, ctx):
        install_library(ctx, "fast.h")
        add_run_paths(ctx)
    """
    site.recipe("fast", body, base="CudaPrebuiltPackage")
    site.run("install", "fast+cuda cuda_arch=86")
    linked = subprocess.check_output(["ldd", site.prefix("fast") / "lib/libfast.so"], text=True)
    assert f"{toolkit}/lib64/libcudart.so.12" in linked


def test_tensorrt_says_where_to_get_its_file(site, toolkit):
    message = site.run(*describe_machine(site), "install", "tensorrt@10.9", status=1).stderr
    assert "https://developer.nvidia.com/tensorrt/download" in message
    assert "TensorRT-10.9.0.34.Linux.x86_64-gnu.cuda-12.8.tar.gz" in message
