"""Real builds of Python and Horovod."""

import json
import re
import shutil
import subprocess

import pytest

from support import CHECKOUT, HPCPKG

pytestmark = [pytest.mark.long, pytest.mark.timeout(4 * 3600)]

ON_THIS_HOST = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}
SUM = CHECKOUT / "repo/packages/horovod/check.py"
LOADED_LIBRARIES = """
import os, horovod.torch
files = {line.split()[-1] for line in open("/proc/self/maps")}
print(*(f for f in files if os.path.basename(f).startswith(("libnccl.", "libcudart."))))
"""
GPU_ALLREDUCE = """
import torch, horovod.torch as hvd
hvd.init()
total = hvd.allreduce(torch.arange(4.0, device="cuda"), op=hvd.Sum, prescale_factor=3.0)
print("result", total.device.type, total.tolist())
"""


def after_load(site, spec, *command, **variables):
    """What ``command`` prints in a shell that has loaded ``spec``."""
    script = 'eval "$("$1" "$2" "$3" load --sh "$4")" && shift 4 && exec "$@"'
    result = subprocess.run(
        ["sh", "-c", script, "sh", *HPCPKG, spec, *command],
        env={**site.environ, **ON_THIS_HOST, **variables},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def device_code_of(site, spec, cuobjdump):
    library = next(site.prefix(spec).glob("lib/*/site-packages/horovod/torch/mpi_lib_v2*.so"))
    listed = subprocess.check_output([cuobjdump, "--list-elf", library], text=True)
    return set(re.findall(r"sm_\w+", listed))


def test_python_builds_from_source(site):
    too_old = {"spec": "python@3.6.8", "prefix": "/usr"}
    site.configure("packages", json.dumps({"packages": {"python": {"externals": [too_old]}}}))
    site.run("install", "python@3.10:")
    assert "python" in site.installed()
    site.run("test", "python")


def test_horovod_sums_a_tensor_over_two_ranks(site):
    site.run("install", "horovod~cuda")
    printed = after_load(site, "horovod~cuda", "mpirun", "-n", "2", "python", SUM, "pytorch")
    assert "2 ranks: [3.0, 6.0]" in printed


def test_horovod_is_built_for_sm_70_with_the_cuda_and_nccl_of_pytorch(site):
    spec = "horovod+cuda+nccl cuda_arch=70"
    site.run("install", spec)
    nodes = json.loads(site.run("spec", "--json", spec).stdout)["nodes"]
    cuda, nccl = (next(n for n in nodes if n["name"] == name) for name in ("cuda", "nccl"))
    assert cuda["version"].startswith("12.")
    assert not cuda["external"]
    assert device_code_of(site, spec, f"{cuda['prefix']}/bin/cuobjdump") == {"sm_70"}

    loaded = sorted(after_load(site, spec, "python", "-c", LOADED_LIBRARIES).split())
    assert len(loaded) == 2
    assert loaded[0].startswith(cuda["prefix"])
    assert loaded[1].startswith(nccl["prefix"])
    site.run("test", spec)


def test_horovod_sums_a_tensorflow_tensor_through_gloo(site):
    spec = "horovod~cuda controllers=gloo frameworks=tensorflow"
    site.run("install", spec)
    site.run("test", spec)


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs a GPU")
def test_nccl_reduces_a_gpu_tensor_with_the_sites_software(site):
    site.run("external", "find", "cuda", "nccl", "openmpi", "py-torch")
    spec = "horovod+cuda+nccl"
    nodes = {n["name"]: n for n in json.loads(site.run("spec", "--json", spec).stdout)["nodes"]}
    assert all(nodes[name]["external"] for name in ("cuda", "nccl", "openmpi", "py-torch"))
    site.run("install", spec)
    archs = {f"sm_{arch}" for arch in nodes["horovod"]["variants"]["cuda_arch"]}
    assert device_code_of(site, spec, f"{nodes['cuda']['prefix']}/bin/cuobjdump") == archs

    command = ("mpirun", "-n", "1", "python", "-c", GPU_ALLREDUCE)
    printed = after_load(site, spec, *command, NCCL_DEBUG="INFO", NCCL_SOCKET_IFNAME="lo")
    assert "Init COMPLETE" in printed
    assert "result cuda [0.0, 3.0, 6.0, 9.0]" in printed
