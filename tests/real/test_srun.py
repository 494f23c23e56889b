"""An Open MPI that hpcpkg built, started by Slurm's own launcher."""

import shutil

import pytest

from support import CHECKOUT
from support.real_mpi import EXPECTED_OUTPUT
from support.slurm import running_cluster

pytestmark = [pytest.mark.real, pytest.mark.timeout(3600)]


def test_srun_starts_a_rank_on_each_node(stack, openmpi, tmp_path):
    shutil.copy(CHECKOUT / "repo/packages/openmpi/check.c", tmp_path / "sum.c")
    # Slurm's two nodes share a host but no memory, so the ranks talk over loopback.
    script = """
        mpicc sum.c -o sum
        export OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
        srun --mpi=pmix --nodes=2 --ntasks=2 sh -c 'echo "$SLURMD_NODENAME"; exec ./sum'
    """
    with running_cluster() as cluster:
        setting = f"export SLURM_CONF='{cluster.environ['SLURM_CONF']}'"
        printed = stack.shell(openmpi, setting + script, tmp_path)
    assert sorted(printed.splitlines()) == sorted(["n1", "n2", *EXPECTED_OUTPUT])
