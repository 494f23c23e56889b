"""Jobs on a site with several clusters. Slurm's commands are stand-ins."""

import pytest

from hpcpkg.slurm.client import Slurm, SlurmError


@pytest.fixture
def slurm_stand_in(tmp_path):
    scripts = {
        "sbatch": 'c=${SBATCH_CLUSTERS:-$SLURM_CLUSTERS}; echo "7${c:+;$c}$FAR"',
        "scontrol": 'echo "ClusterName = ${SLURM_CLUSTERS:-here}"',
        "scancel": f'echo "$@" > {tmp_path}/cancelled',
    }
    for name, line in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    return lambda **environ: Slurm({"PATH": str(tmp_path), **environ})


@pytest.mark.parametrize(
    ("environ", "cluster"),
    [
        ({"SBATCH_CLUSTERS": "far"}, "here"),
        ({"SLURM_CLUSTERS": "far,near"}, "here"),
        ({"SLURM_CLUSTERS": "far"}, "far"),
    ],
)
def test_jobs_go_to_the_cluster_that_is_watched(slurm_stand_in, environ, cluster):
    slurm = slurm_stand_in(**environ)
    assert (slurm.submit([], ""), slurm.cluster) == ("7", cluster)


def test_a_job_that_went_elsewhere_is_cancelled_there(slurm_stand_in, tmp_path):
    with pytest.raises(SlurmError, match="cluster far"):
        slurm_stand_in(FAR=";far").submit([], "")
    assert (tmp_path / "cancelled").read_text() == "--quiet --clusters=far 7\n"
