"""The solver's side: the shipped recipes and mixins, with compilers that exist only on paper."""

import json

import pytest

from support.cuda import solve, solve_error
from support.site import nodes_of

pytestmark = pytest.mark.slow


def have_compilers(site, *specs):
    names = ("gcc", "llvm", "nvhpc", "intel-oneapi-compilers", "cce")
    packages = {name: {"buildable": False, "externals": []} for name in names}
    for spec in specs:
        commands = {"compilers": {"c": "/made-up/cc", "cxx": "/made-up/c++", "fortran": "/fc"}}
        external = {"spec": spec, "prefix": f"/made-up/{spec}", "extra_attributes": commands}
        packages[spec.partition("@")[0]]["externals"].append(external)
    site.configure("packages", json.dumps({"packages": packages}))


@pytest.fixture(autouse=True)
def recipes(site):
    site.recipe("kernels", base="CudaPackage")
    site.recipe("linker", 'depends_on("cxx", type="build")', base="CudaLinkPackage")
    body = 'depends_on("kernels+cuda", when="+cuda")\ndepends_on("linker+cuda", when="+cuda")'
    site.recipe("app", body, base="CudaPackage")
    have_compilers(site, "gcc@12.2.0")


def test_the_machine_gives_cuda_arch(site):
    assert solve(site, "kernels+cuda", cuda_arch=[80])["kernels"]["variants"]["cuda_arch"] == ["80"]


def test_the_local_gpu_gives_cuda_arch(site):
    smi = site.folder / "bin/nvidia-smi"
    smi.parent.mkdir()
    smi.write_text("#!/bin/sh\necho 8.6, 550.54.15\n")
    smi.chmod(0o755)
    path = {"PATH": f"{smi.parent}:{site.environ['PATH']}"}
    assert "cuda_arch=86" in site.run("spec", "kernels+cuda", env=path).stdout


def test_without_a_gpu_the_error_lists_common_ones(site):
    message = solve_error(site, "kernels+cuda")
    assert all(words in message for words in ("70 (V100)", "80 (A100)", "machine profile"))


def test_a_link_needs_no_cuda_arch_and_takes_any_compiler(site):
    have_compilers(site, "gcc@16.1.0")
    nodes = solve(site, "linker+cuda")
    assert "cuda" in nodes
    assert "cuda_arch" not in nodes["linker"]["variants"]


def test_cuda_arch_reaches_what_the_root_links(site):
    nodes = solve(site, "app+cuda cuda_arch=sm_70,8.0", cuda_arch=[90])
    assert nodes["kernels"]["variants"]["cuda_arch"] == ["70", "80"]


def test_cuda_13_has_no_volta(site):
    message = solve_error(site, "app+cuda cuda_arch=70 ^cuda@13")
    assert "CUDA 13 dropped Volta" in message
    assert "try: hpcpkg" in message


@pytest.mark.parametrize(
    ("compiler", "facts", "toolkit"),
    [
        ("gcc@12.2.0", {}, "12.9.2"),
        ("gcc@15.1.0", {}, "13."),
        ("llvm@20.1.0", {}, "13."),
        ("nvhpc@24.9", {}, "12.9.2"),
        ("gcc@12.2.0", {"glibc": "2.41"}, "13."),
        ("gcc@11.4.0", {"cuda_driver": "470.82.01"}, "11.8"),
        ("gcc@12.2.0", {"cuda_driver": "525.60.13"}, "12.9.2"),
        ("gcc@12.2.0", {"target": "power9le"}, "12.4"),
    ],
)
def test_the_toolkit_fits_the_compiler_and_the_machine(site, compiler, facts, toolkit):
    have_compilers(site, compiler)
    nodes = solve(site, f"kernels+cuda cuda_arch=80 %cxx={compiler}", **facts)
    assert nodes["cuda"]["version"].startswith(toolkit)


def test_an_older_compiler_is_picked_for_an_older_toolkit(site):
    have_compilers(site, "gcc@14.2.0", "gcc@12.2.0")
    nodes = solve(site, "kernels+cuda cuda_arch=80 %cxx=gcc ^cuda@12.2")
    assert nodes["gcc"]["version"].startswith("12.")


@pytest.mark.parametrize(
    ("compiler", "arch", "toolkit", "facts", "reason"),
    [
        ("gcc@15.1.0", "70", "cuda", {}, "does not accept gcc 15"),
        ("intel-oneapi-compilers@2025.0.0", "80", "cuda", {}, "does not accept icpx"),
        ("gcc@12.2.0", "70", "cuda", {"glibc": "2.41"}, "glibc 2.41"),
        ("gcc@12.2.0", "90", "cuda@13", {"cuda_driver": "570.124.06"}, "driver 580"),
        ("gcc@12.2.0", "100", "cuda@12.6", {}, "arrived in CUDA 12.8"),
    ],
)
def test_a_mismatch_fails_in_the_solver(site, compiler, arch, toolkit, facts, reason):
    have_compilers(site, compiler)
    request = f"kernels+cuda cuda_arch={arch} %cxx={compiler} ^{toolkit}"
    assert reason in solve_error(site, request, **facts)


def test_the_sites_own_toolkit_and_nccl_are_held_to_the_same_rules(site):
    specs = {"cuda": "cuda@13.0.88~math", "nccl": "nccl@2.28.3"}
    externals = {n: {"externals": [{"spec": s, "prefix": "/made-up"}]} for n, s in specs.items()}
    site.configure("packages", json.dumps({"packages": externals}))
    hopper, volta = (solve(site, "xgboost+cuda+nccl", cuda_arch=[arch]) for arch in (90, 70))
    assert [hopper[name]["version"] for name in specs] == ["13.0.88", "2.28.3"]
    assert volta["cuda"]["version"] == "12.9.2"


def test_the_libraries_follow_the_toolkit_and_the_gpu(site):
    needs = ("cudnn", "cutensor", "nccl", "tensorrt")
    site.recipe("trainer", "\n".join(f'depends_on("{n}")' for n in needs), base="CudaPackage")

    def versions(request):
        nodes = solve(site, f"trainer+cuda {request}")
        return [nodes[name]["version"] for name in needs]

    assert versions("cuda_arch=70") == ["9.10.2.21-12", "2.2.0.0", "2.32.7", "10.3.0.26"]
    assert versions("cuda_arch=90 ^cuda@13") == [
        "9.21.0.82-13",
        "2.3.1.0",
        "2.32.7",
        "10.14.1.48",
    ]


def test_nccl_is_compiled_where_nvidia_has_no_wheel(site):
    nccl = solve(site, "nccl cuda_arch=70", target="power9le")["nccl"]
    assert (nccl["version"], nccl["variants"]["binary"]) == ("2.22.3-1", False)


@pytest.mark.parametrize(
    ("name", "features"), [("horovod", ["cuda", "nccl"]), ("xgboost", ["cuda"])]
)
def test_a_machines_gpu_is_used_by_default(site, name, features):
    variants = nodes_of(site, name, "--machine", "example-a100")[name]["variants"]
    assert all(variants[feature] is True for feature in features)
    assert variants["cuda_arch"] == ["80"]
    assert solve(site, name)[name]["variants"]["cuda"] is False


@pytest.mark.parametrize("toolkit", ["12.8", "13"])
def test_no_nccl_that_drops_elements_of_an_average_is_chosen(site, toolkit):
    assert solve(site, f"nccl cuda_arch=80 ^cuda@{toolkit}")["nccl"]["version"] == "2.32.7"


def test_nccl_is_compiled_for_a_gpu_that_nvidias_build_leaves_out(site):
    assert solve(site, "nccl cuda_arch=52")["nccl"]["variants"]["binary"] is False
