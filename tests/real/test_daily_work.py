"""Environments with both lists: installed, run on two ranks, and rebuilt with no network."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from hpcpkg.package import ON_THIS_HOST
from support import CHECKOUT
from support.environments import Folder
from support.offline import install_offline
from support.slurm import running_cluster

TUTORIAL = (CHECKOUT / "docs/tutorial/batch-job.md").read_text("utf-8")
# The pip of a view is the installer's, and is not locked.
VERSIONS = """
from importlib.metadata import distributions
found = sorted(f"{each.metadata['Name'].lower()}=={each.version}" for each in distributions())
print(*(each for each in found if not each.startswith("pip==")))
"""
# The gradients of the two ranks differ, so the weights stay equal only if they are averaged.
TRAINING = """
import json, os, horovod.torch as hvd, jupyterlab, lightning, torch
from mpi4py import MPI

class Line(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, batch):
        return torch.nn.functional.mse_loss(self.layer(batch[0]), batch[1])

hvd.init()
model, x = Line(), torch.linspace(-1, 1, 100)[:, None].chunk(hvd.size())[hvd.rank()]
hvd.broadcast_parameters(model.state_dict(), root_rank=0)
plain = torch.optim.SGD(model.parameters(), lr=0.5)
optimizer = hvd.DistributedOptimizer(plain, named_parameters=model.named_parameters())
for _ in range(100):
    optimizer.zero_grad()
    model.training_step((x, 3 * x + 1)).backward()
    optimizer.step()
hvd.shutdown()

files = {os.path.realpath(line.split()[-1]) for line in open("/proc/self/maps")}
loaded = sorted(f for f in files if os.path.basename(f).startswith(("libmpi.", "libtorch_cpu.")))
weights = MPI.COMM_WORLD.gather([each.item() for each in model.parameters()])
if weights:
    print(json.dumps({"weights": weights, "loaded": loaded}))
"""


def blocks(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", TUTORIAL)


def settings_for(stack):
    """Commands that have a root use the builds of ``stack``, and compile quickly."""
    return f"""
        hpcpkg config add 'upstreams:stack:install_tree:{stack.root}/store'
        hpcpkg config add 'config:unhashed_variables:[CFLAGS]'
        hpcpkg config add 'config:build_environment:set:CFLAGS:-O0 -g0'
    """


@pytest.mark.real
@pytest.mark.timeout(3600)
def test_the_tutorial_ends_in_a_batch_job_and_is_rebuilt_with_no_network(tmp_path, stack, openmpi):
    near, far = tmp_path / "near", tmp_path / "far"
    near.mkdir(), far.mkdir()
    set_up, *steps = blocks("sh")
    mirror = f"hpcpkg -e ~/study mirror create --with-hpcpkg -d '{far}/carried'"
    listing = 'hpcpkg -e ~/study run -- python -c "$VERSIONS"'
    environ = {key: value for key, value in stack.environ.items() if key != "HPCPKG_ROOT"}
    environ |= {"HOME": str(near), "HPCPKG_PYTHON": sys.executable, "VERSIONS": VERSIONS}
    # Slurm's two nodes share a host but no memory, so the ranks talk over loopback.
    environ |= {**ON_THIS_HOST, "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    with running_cluster() as cluster:
        *printed, versions = subprocess.check_output(
            ["bash", "-ec", "\n".join([set_up, settings_for(stack), *steps, mirror, listing])],
            env={**environ, "SLURM_CONF": cluster.environ["SLURM_CONF"]},
            cwd=CHECKOUT,
            stdin=subprocess.DEVNULL,
            text=True,
        ).splitlines()
    alone, in_job = (block.strip() for block in blocks("text"))
    assert [line for line in printed if " ranks: " in line] == [alone, in_job]
    names = [each.partition("==")[0] for each in versions.split()]
    assert names == ["autograd", "fit", "mpi4py", "numpy"]

    (near / "study/fit").rename(far / "carried/environment/fit")
    shutil.rmtree(near)
    prepare = settings_for(stack)
    check = f'cat > versions.py <<"EOF"{VERSIONS}EOF\npython versions.py; mpirun -n 2 python -m fit'
    assert install_offline(far, far / "carried", check, prepare).splitlines() == [versions, in_job]


@pytest.mark.long
@pytest.mark.timeout(4 * 3600)
def test_lightning_trains_on_the_pytorch_and_mpi_of_horovod(site, stack, tmp_path):
    horovod = stack.install("horovod~cuda frameworks=pytorch")
    site.configure("upstreams", f"upstreams: {{stack: {{install_tree: '{stack.root}/store'}}}}")
    site.run("mirror", "add", "downloaded", stack.root / "cache/downloads")
    site.environ |= ON_THIS_HOST
    env = Folder(site, "specs: [horovod~cuda]\npip: [lightning, mpi4py, jupyterlab]")
    env.run("install")
    names = [key.partition("@")[0] for key in env.locked()]
    assert [name for name in names if re.search("^(py|pip)-torch$|mpi|nccl|nvidia", name)] == [
        *("openmpi", "pip-mpi4py", "py-torch")
    ]
    assert horovod[1:] in env.locked().values()

    far = tmp_path / "far"
    far.mkdir()
    (far / "versions.py").write_text(VERSIONS)
    (far / "train.py").write_text(TRAINING)
    check = "python versions.py; jupyter lab --version; mpirun -n 2 python train.py"
    here = env.run("run", "--", "sh", "-ec", check, cwd=far).stdout.splitlines()
    env.run("mirror", "create", "--with-hpcpkg", "--private", "-d", far / "carried")
    there = install_offline(far, far / "carried", check).splitlines()

    assert there[:2] == here[:2]
    assert (far / ".hpcpkg/environments/stack/hpcpkg.lock").read_text() == env.lockfile.read_text()
    for home, printed in ((stack.root, here), (far, there)):
        result = json.loads(printed[-1])
        first, second = result["weights"]
        assert first == second == pytest.approx([3, 1], abs=1e-3)
        assert len(result["loaded"]) == 2
        assert all(file.startswith(str(home)) for file in result["loaded"])
