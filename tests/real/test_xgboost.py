"""Real builds of XGBoost."""

import shutil

import pytest

from support import CHECKOUT
from support.cuda import listed_by_cuobjdump
from support.site import nodes_of

pytestmark = [pytest.mark.long, pytest.mark.timeout(6 * 3600)]

TRAIN = CHECKOUT / "repo/packages/xgboost/train.py"


def test_xgboost_trains_through_python(stack, tmp_path):
    xgboost = stack.install("xgboost~cuda+python")
    shutil.copy(TRAIN, tmp_path)
    assert "predicted 30 on cpu" in stack.shell(xgboost, "python train.py", tmp_path)
    stack.run("test", xgboost)


def test_xgboost_is_built_for_sm_70(stack):
    xgboost = stack.install("xgboost+cuda+nccl cuda_arch=70")
    toolkit = nodes_of(stack, xgboost)["cuda"]["prefix"]
    assert "sm_70" in listed_by_cuobjdump(toolkit, stack.prefix(xgboost) / "lib/libxgboost.so")
    stack.run("test", xgboost)
    stack.run("verify", xgboost)


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs a GPU")
def test_xgboost_trains_on_the_gpu_and_opens_the_graphs_nccl(fresh_site):
    site = fresh_site  # which finds the machine's CUDA and NCCL
    site.run("external", "find", "py-numpy", "py-scipy")
    spec = "xgboost+nccl+dlopen_nccl+python"
    site.run("install", spec)
    site.run("test", spec)  # NCCL is not linked, and is on the run path

    printed = site.run("run", spec, "--", "python", TRAIN).stdout
    assert "predicted 30 on cuda:0" in printed
    assert f"NCCL: {nodes_of(site, spec)['nccl']['prefix']}/" in printed
