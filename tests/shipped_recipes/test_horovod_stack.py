"""The shipped recipes of Horovod and its frameworks, as the solver sees them."""

import json

import pytest

from support.cuda import solve, solve_error

pytestmark = pytest.mark.slow


def versions(nodes, *names):
    return [nodes[name]["version"] for name in names]


def have_externals(site, *specs):
    packages = {
        spec.partition("@")[0]: {"externals": [{"spec": spec, "prefix": f"/made-up/{n}"}]}
        for n, spec in enumerate(specs)
    }
    site.configure("packages", json.dumps({"packages": packages}))


def test_without_cuda_the_graph_has_pytorch_and_mpi_and_no_toolkit(site):
    nodes = solve(site, "horovod~cuda")
    assert {"py-torch", "openmpi"} <= nodes.keys()
    assert not {"cuda", "nccl", "py-tensorflow"} & nodes.keys()


def test_horovod_and_pytorch_share_one_cuda_and_one_nccl(site):
    nodes = solve(site, "horovod+cuda+nccl cuda_arch=70")
    assert versions(nodes, "py-torch", "cuda") == ["2.10.0", "12.9.2"]
    for user in ("horovod", "py-torch"):
        used = {edge["name"]: edge["hash"] for edge in nodes[user]["dependencies"]}
        assert (used["cuda"], used["nccl"]) == (nodes["cuda"]["hash"], nodes["nccl"]["hash"])


def test_grace_hopper_gets_the_pytorch_that_has_cuda_there(site):
    nodes = solve(site, "horovod+cuda", target="aarch64", cuda_arch=[90])
    assert nodes["py-torch"]["version"] == "2.11.0"
    assert nodes["cuda"]["version"].startswith("13.")


def test_gloo_alone_needs_no_mpi(site):
    nodes = solve(site, "horovod controllers=gloo frameworks=tensorflow")
    assert "py-tensorflow" in nodes
    assert not {"openmpi", "py-torch"} & nodes.keys()


@pytest.mark.parametrize(
    ("spec", "facts", "reason"),
    [
        ("py-torch", {"target": "ppc64le"}, "wheels only for x86_64 and aarch64"),
        ("py-torch", {"glibc": "2.17"}, "needs glibc 2."),
        ("py-tensorflow ^python@3.14", {}, "no wheel for another Python"),
        ("py-torch@2.11+cuda cuda_arch=70", {}, "dropped Volta"),
        ("py-torch+cuda cuda_arch=60", {}, "before Volta"),
    ],
)
def test_a_wheel_that_does_not_exist_is_refused_with_the_reason(site, spec, facts, reason):
    assert reason in solve_error(site, spec, **facts)


def test_the_sites_pytorch_decides_python_and_cuda(site):
    have_externals(site, "py-torch@2.11.0+cuda for_cuda=13 for_python=3.12")
    nodes = solve(site, "horovod+cuda cuda_arch=90 ^py-torch for_cuda=13")
    assert nodes["py-torch"]["external"]
    assert nodes["python"]["version"].startswith("3.12.")
    assert nodes["cuda"]["version"].startswith("13.")


def test_the_sites_pytorch_serves_a_cpu_that_has_no_wheel(site):
    have_externals(site, "py-torch@2.10.0~cuda for_python=3.11")
    assert solve(site, "py-torch", target="ppc64le")["py-torch"]["external"]


def test_a_python_that_is_too_old_is_no_dead_end(site):
    have_externals(site, "python@3.6.8")
    assert not solve(site, "horovod~cuda")["python"]["external"]


@pytest.mark.parametrize("spec", ["horovod~cuda frameworks=pytorch,tensorflow", "py-scipy"])
def test_the_default_wheels_need_no_newer_python_than_3_11(site, spec):
    have_externals(site, "python@3.11.2+ctypes")
    assert solve(site, spec)["python"]["external"]


def test_the_sites_numpy_decides_the_python_of_xgboost(site):
    have_externals(site, "py-numpy@2.5.2 for_python=3.12")
    nodes = solve(site, "xgboost+python ^py-numpy@2.5")
    assert nodes["python"]["version"].startswith("3.12.")


def test_a_sites_preferred_setuptools_outranks_the_shipped_preference(site):
    site.configure("packages", "packages: {py-setuptools: {version: ['84']}}")
    assert versions(solve(site, "py-setuptools"), "py-setuptools") == ["84.2.1"]
