"""A real Slurm with two nodes on loopback, which runs as whoever runs the tests."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.requirements import require

CONFIGURATION = """
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MessageTimeout=60
MailProg=/bin/true
MinJobAge=3600
ReturnToService=2
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdSpoolDir={folder}/spool-%n
SlurmdPidFile={folder}/%n.pid
SlurmdLogFile={folder}/%n.log
TmpFS={folder}/tmp-%n
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs={cpus} RealMemory=4000
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs={cpus} RealMemory=4000
PartitionName=main Nodes=n1,n2 Default=YES State=UP
PartitionName=closed Nodes=n1,n2 State=DOWN
"""
CPUS = 4  # of each node, whatever the machine has


class Cluster:
    """The running daemons. Slurm's commands reach them with ``environ``."""

    def __init__(self, folder):
        self.folder = folder
        self.environ = {"SLURM_CONF": str(folder / "slurm.conf")}

    def call(self, *command, check=True):
        """What one of Slurm's commands prints."""
        result = subprocess.run(
            command, env={**environ_without_slurm(), **self.environ}, capture_output=True, text=True
        )
        assert not (check and result.returncode), result.stderr
        return result.stdout

    def jobs(self, site):
        """Every job of ``site``, each as the fields that squeue shows."""
        names = ("id", "state", "node", "cpus", "time", "dependency", "name", "folder")
        rows = self.call("squeue", "-h", "--states=all", "-S", "i", "-o", "%i|%T|%N|%C|%l|%E|%j|%Z")
        jobs = [dict(zip(names, row.split("|", 7))) for row in rows.splitlines()]
        return [job for job in jobs if job["folder"].startswith(f"{site.folder}/")]

    def job(self, site, package):
        """The latest job that is named after ``package``."""
        return [job for job in self.jobs(site) if job["name"].startswith(f"{package}.")][-1]

    def wait_until(self, condition, seconds=240):
        """Poll until ``condition()`` holds, or fail with the daemons' logs."""
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                logs = (path.read_text()[-1500:] for path in sorted(self.folder.glob("*.log")))
                raise AssertionError("\n".join(["gave up waiting", *logs]))
            time.sleep(0.3)


def environ_without_slurm():
    """This process's variables, without those of a Slurm that runs the tests themselves."""
    foreign = ("SLURM", "SBATCH_", "SRUN_", "SQUEUE_", "SCANCEL_", "SINFO_")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)}


def use_cluster(site, cluster):
    """Make ``site`` use ``cluster``, and no other Slurm."""
    for name in os.environ.keys() - environ_without_slurm().keys():
        site.environ.pop(name, None)
    site.environ.update(cluster.environ)
    return site


@contextmanager
def running_cluster():
    """Start munged, slurmctld and two slurmd, and end them and their jobs afterwards."""
    require("sbatch")
    with ExitStack() as stack:
        # pytest's folders are too deep for the name of a socket.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        cluster = Cluster(folder)
        settings = {"folder": folder, "user": getpass.getuser(), "cpus": CPUS}
        (folder / "slurm.conf").write_text(CONFIGURATION.format(ports=_free_ports(3), **settings))
        for name in ("state", "spool-n1", "spool-n2", "tmp-n1", "tmp-n2"):
            (folder / name).mkdir()
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))

        names = ("socket", "key-file", "pid-file", "seed-file")
        files = [f"--{name}={folder}/munge.{name.partition('-')[0]}" for name in names]
        # munged wants everyone to be able to reach its socket, and this one is private.
        stack.enter_context(_daemon(cluster, "munged", "--foreground", "--force", *files))
        cluster.wait_until((folder / "munge.socket").exists)
        stack.enter_context(_daemon(cluster, "slurmctld", "-D"))
        for node in ("n1", "n2"):
            stack.enter_context(_daemon(cluster, "slurmd", "-D", "-N", node))
        states = ("sinfo", "-h", "-N", "-p", "main", "-o", "%t")
        cluster.wait_until(lambda: cluster.call(*states, check=False).split() == ["idle"] * 2, 120)
        try:
            yield cluster
        finally:
            cluster.call("scancel", f"--user={os.getuid()}")
            cluster.wait_until(lambda: not cluster.call("squeue", "-h"), 120)


@contextmanager
def _daemon(cluster, name, *arguments):
    program = shutil.which(name, path="/usr/sbin:/usr/local/sbin") or require(name)
    with open(cluster.folder / f"{name}-output.log", "ab") as log:
        process = subprocess.Popen(
            [program, *arguments],
            env={**environ_without_slurm(), **cluster.environ},
            cwd=cluster.folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        yield
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]
