"""Real builds of Python and Horovod."""

import json
import shlex
import shutil

import pytest

from hpcpkg.package import ON_THIS_HOST
from support import CHECKOUT
from support.cuda import listed_by_cuobjdump
from support.site import nodes_of

pytestmark = [pytest.mark.long, pytest.mark.timeout(4 * 3600)]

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
# Of this many floats, an average by NCCL before 2.29.7 misses the last.
ramp = torch.arange(131073.0, device="cuda")
print("average is right:", torch.equal(hvd.allreduce(ramp), ramp))
"""
# The gradients of the two ranks are -2 and -6, so their average moves the weight from 0 to 1.
KERAS_STEP = """
import keras, tensorflow as tf, horovod.tensorflow.keras as hvd
hvd.init()
layer = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
model = tf.keras.Sequential([layer])
model.compile(hvd.DistributedOptimizer(tf.keras.optimizers.SGD(0.25)), loss="mse")
callbacks = [hvd.callbacks.BroadcastGlobalVariablesCallback(0)]
model.fit([[1.0]], [[1.0 + 2 * hvd.rank()]], callbacks=callbacks, verbose=0)
print("weight", layer.get_weights()[0].item())
try:
    hvd.DistributedOptimizer(keras.optimizers.SGD())
except TypeError as error:
    print(error)
"""


def device_code_of(site, spec, cuda):
    library = next(site.prefix(spec).glob("lib/*/site-packages/horovod/torch/mpi_lib_v2*.so"))
    return {code for code in listed_by_cuobjdump(cuda["prefix"], library) if "sm_" in code}


def test_python_is_built_where_the_hosts_is_too_old(site):
    too_old = {"spec": "python@3.6.8", "prefix": "/usr"}
    site.configure("packages", json.dumps({"packages": {"python": {"externals": [too_old]}}}))
    site.run("install", "python@3.10:")
    assert "python" in site.installed()
    for name in site.installed():
        site.run("test", name)


@pytest.mark.parametrize("framework", ["pytorch", "tensorflow"])
def test_horovod_sums_a_tensor_over_two_ranks(stack, tmp_path, framework):
    horovod = stack.install(f"horovod~cuda frameworks={framework}")
    shutil.copy(CHECKOUT / "repo/packages/horovod/check.py", tmp_path)
    printed = stack.shell(horovod, f"mpirun -n 2 python check.py {framework}", tmp_path)
    assert "2 ranks: [3.0, 6.0]" in printed
    stack.run("test", horovod)


def test_two_ranks_average_the_gradients_of_a_tensorflow_model(stack, tmp_path):
    horovod = stack.install("horovod~cuda frameworks=tensorflow")
    (tmp_path / "step.py").write_text(KERAS_STEP)
    printed = stack.shell(horovod, "mpirun -n 2 python step.py", tmp_path)
    assert printed.count("weight 1.0") == 2
    assert "cannot average the gradients of a Keras 3 optimizer" in printed


def test_horovod_is_built_for_sm_70_with_the_cuda_and_nccl_of_pytorch(stack, tmp_path):
    horovod = stack.install("horovod+cuda+nccl cuda_arch=70")
    nodes = nodes_of(stack, horovod)
    assert nodes["cuda"]["version"].startswith("12.")
    assert not nodes["cuda"]["external"]
    assert device_code_of(stack, horovod, nodes["cuda"]) == {"sm_70"}

    script = shlex.join(["python", "-c", LOADED_LIBRARIES])
    runtime, nccl = sorted(stack.shell(horovod, script, tmp_path).split())
    assert runtime.startswith(nodes["cuda"]["prefix"])
    assert nccl.startswith(nodes["nccl"]["prefix"])
    stack.run("test", horovod)


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs a GPU")
@pytest.mark.parametrize("controller", ["mpi", "gloo"])
def test_nccl_reduces_a_gpu_tensor_with_the_sites_software(fresh_site, controller):
    site = fresh_site  # which finds the machine's MPI, CUDA and NCCL
    site.run("external", "find", "py-torch")
    spec = "horovod" if controller == "mpi" else "horovod controllers=gloo"
    nodes = nodes_of(site, spec)
    found = ["cuda", "nccl", "py-torch", *(["openmpi"] if controller == "mpi" else [])]
    assert all(nodes[name]["external"] for name in found)
    site.run("install", spec)
    archs = {f"sm_{arch}" for arch in nodes["horovod"]["variants"]["cuda_arch"]}
    assert device_code_of(site, spec, nodes["cuda"]) == archs

    launcher = ["mpirun", "-n", 1] if controller == "mpi" else []
    env = {
        **ON_THIS_HOST,
        "NCCL_DEBUG": "INFO",
        "NCCL_SOCKET_IFNAME": "lo",
        "HOROVOD_GLOO_IFACE": "lo",
    }
    printed = site.run("run", spec, "--", *launcher, "python", "-c", GPU_ALLREDUCE, env=env).stdout
    assert "Init COMPLETE" in printed
    assert "average is right: True" in printed
    assert "result cuda [0.0, 3.0, 6.0, 9.0]" in printed
    site.run("test", spec)
