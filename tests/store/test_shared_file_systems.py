"""Shared file systems, job scripts and nodes that differ. Mount tables here are stand-ins."""

import os
import shlex
import subprocess
import sys

import pytest

from hpcpkg.base import locking, mounts
from hpcpkg.fetch.session import Session
from hpcpkg.slurm.client import Slurm, SlurmError
from hpcpkg.store import Store
from support import HPCPKG, PLATFORM, make_graph, make_node
from support.environments import toy
from support.store import put


@pytest.mark.parametrize(
    ("mount", "is_local"),
    [
        ("gpfs rw", True),
        ("beegfs rw", True),
        ("lustre rw,localflock", True),
        ("nfs rw,local_lock=all", True),
        ("lustre rw,flock", False),
        ("nfs4 rw,local_lock=none", False),
    ],
)
def test_the_kind_of_lock_follows_the_file_system(tmp_path, monkeypatch, mount, is_local):
    folder = tmp_path / "my scratch"
    table = f"/dev/a / ext4 rw 0 0\nserver {tmp_path}/my\\040scratch {mount} 0 0\n"
    monkeypatch.setattr(mounts, "read_mounts", lambda: table)
    with Store(folder).pin(make_graph(make_node("app"))), locking.exclusive(folder / "a.yaml"):
        assert (folder / ".hpcpkg/mkdir").is_dir() == is_local
        assert (folder / ".a.yaml.lock.held").is_symlink() == is_local
    assert not mounts.flock_is_local(tmp_path)


def test_a_download_on_gpfs_takes_a_lock_that_other_nodes_see(tmp_path, monkeypatch):
    monkeypatch.setattr(mounts, "read_mounts", lambda: "server / gpfs rw 0 0\n")
    with Session(tmp_path, {}, timeout=1).lock("archive"):
        assert [os.readlink(link) for link in tmp_path.rglob("*.held")] == [os.uname().nodename]


def test_another_nodes_lock_is_waited_for_and_a_dead_one_of_this_node_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(mounts, "read_mounts", lambda: "server / gpfs rw 0 0\n")
    link, waits = tmp_path / "lock.held", []

    def pause():
        waits.append(os.readlink(link))
        link.unlink()

    for node in (os.uname().nodename, "another"):
        link.symlink_to(node)
        with locking.holding(tmp_path / "lock", pause):
            assert os.readlink(link) == os.uname().nodename
    assert waits == ["another"]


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


@pytest.mark.parametrize("words", ["load --sh nosuch", "env activate --sh nosuch", "load --sh -x"])
def test_the_code_of_a_failed_command_fails(site, words):
    script = f'set -e; eval "$({shlex.join(HPCPKG)} {words})"; echo carried on'
    result = subprocess.run(["sh", "-c", script], env=site.environ, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")


def test_a_build_for_another_cpu_is_loaded_but_not_run(fresh_site):
    import archspec.cpu

    here = archspec.cpu.host()
    other = "neoverse_v2" if here.family.name == "x86_64" else "zen4"
    store = fresh_site.workspace().store
    put(store, "app", on=[put(store, "lib", platform=PLATFORM._replace(target=other))])
    put(store, "own", platform=PLATFORM._replace(target=here.name))
    named = f"built for {other}, and this node's CPU is {here.name}"
    assert named in fresh_site.run("run", "app", "--", "app", status=1).stderr
    loaded = fresh_site.run("load", "--sh", "app")
    assert named in loaded.stderr
    assert "export PATH" in loaded.stdout
    assert fresh_site.run("run", "own", "--", "own").stderr == ""


def test_a_moved_root_is_named_and_can_be_built_again(site):
    toy(site, "app")
    site.run("install", "app")
    old, site.root = site.root, site.root.rename(site.folder / "moved")
    site.environ["HPCPKG_ROOT"] = str(site.root)
    for words in ("load --sh app", "run app -- app", "install app", "doctor"):
        result = site.run(*words.split(), status=1)
        assert f"moved from {old}/store" in result.stdout + result.stderr
    site.run("verify", "--repair")
    assert site.run("run", "app", "--", "app").stdout == "app@1.0\n"
    assert str(old) not in next(site.root.glob("modules/tcl/app/*")).read_text()


def test_a_colon_in_the_store_is_refused_first(site):
    toy(site, "app")
    site.configure("config", f"config: {{install_tree: '{site.folder}/a:b'}}")
    assert "a colon splits" in site.run("install", "app", status=1).stderr
    assert not (site.folder / "a:b").exists()


@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_streams_do_no_harm(site, closing):
    toy(site, "app")
    script = f'"$@" install app {closing} && "$@" find {closing}'
    command = ["sh", "-c", script, "sh", sys.executable, "-m", "hpcpkg"]
    result = subprocess.run(command, env=site.environ, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert site.installed() == ["app"]
