"""The expected output of the MPI check program, and one CUDA-aware build of Open MPI."""

import json

import pytest

from hpcpkg.externals.finder import Finder

# What repo/packages/openmpi/check.c prints on two ranks, sorted.
EXPECTED_OUTPUT = [
    "every reduction is right",
    "rank 0: sum 3 on 2 ranks",
    "rank 1: sum 3 on 2 ranks",
]

# hwloc and CUDA are as LBANN needs them, so that one build serves its tests too.
CUDA_OPENMPI = "openmpi+cuda fabrics=ucx ^ucx+cuda+verbs ^hwloc+cuda+nvml ^cuda@12.8.1+math"


def rdma_core_options(stack):
    """The options that declare the host's rdma-core for one command."""
    found = Finder(stack.workspace()).on_host("rdma-core")
    if not found:
        pytest.skip("the host has no rdma-core with headers")
    externals = [{"spec": str(found[0].spec), "prefix": found[0].external.prefix}]
    return ("-c", f"packages:rdma-core:externals:{json.dumps(externals)}")


def install_cuda_openmpi(stack):
    """Install ``CUDA_OPENMPI`` over the host's rdma-core, and return its nodes by name."""
    options = rdma_core_options(stack)
    stack.run(*options, "install", CUDA_OPENMPI)
    nodes = json.loads(stack.run(*options, "spec", "--json", CUDA_OPENMPI).stdout)["nodes"]
    return {node["name"]: node for node in nodes}
