"""NCCL for a V100, as NVIDIA built it and compiled from source. Neither needs a GPU."""

import pytest

from support.cuda import listed_by_cuobjdump
from support.site import nodes_of

pytestmark = [pytest.mark.long, pytest.mark.timeout(4 * 3600)]


def device_code_of_nccl(stack, request):
    nccl = stack.install(request)
    stack.run("test", nccl)
    stack.run("verify", nccl)
    toolkit = nodes_of(stack, nccl)["cuda"]["prefix"]
    return listed_by_cuobjdump(toolkit, stack.prefix(nccl) / "lib/libnccl.so")


def test_nccl_is_compiled_for_sm_70(stack):
    # Its kernels go through a device link, whose output has no PTX.
    assert device_code_of_nccl(stack, "nccl~binary cuda_arch=70") == {"sm_70"}


def test_nvidias_build_of_nccl_holds_sm_70(stack):
    assert "sm_70" in device_code_of_nccl(stack, "nccl+binary cuda_arch=70")
