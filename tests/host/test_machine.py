import os

import archspec.cpu
import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.host.jobs import default_jobs
from hpcpkg.host.machine import detect_host, node_amd_gpus, os_name
from support.programs import stand_in, write_script

pytestmark = pytest.mark.first_run

GIB = 1 << 30


def test_this_node(tmp_path):
    host = detect_host(tmp_path, {"PATH": ""})
    assert host.platform.target == archspec.cpu.host().name
    assert f"glibc {host.platform.libc}" == os.confstr("CS_GNU_LIBC_VERSION")
    assert (host.cuda_arch, host.cuda_driver) == ((), "")


def test_amd_gpus_in_a_stand_in_for_sysfs(tmp_path):
    for agent, number in enumerate(["0", "90010", "90010", "90402", "110000"]):
        folder = tmp_path / f"class/kfd/kfd/topology/nodes/{agent}"
        folder.mkdir(parents=True)
        (folder / "properties").write_text(f"simd_count 0\ngfx_target_version {number}\ndomain 0\n")
    assert node_amd_gpus(tmp_path) == ("gfx1100", "gfx90a", "gfx942")


def test_each_kind_of_node_has_its_own_cached_answer(tmp_path, monkeypatch):
    def target_on(cpu, detected):
        monkeypatch.setattr("hpcpkg.host.machine.cpu_identity", lambda: [cpu])
        monkeypatch.setattr("archspec.cpu.host", lambda: archspec.cpu.TARGETS[detected])
        return detect_host(tmp_path, {"PATH": ""}).platform.target

    assert [target_on("login", "haswell"), target_on("compute", "zen3")] == ["haswell", "zen3"]
    assert target_on("login", "x86_64") == "haswell"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("echo '9.0, 550.54.15'; echo '8.0, 550.54.15'", (("80", "90"), "550.54.15")),
        (
            "case $1 in *compute_cap*) exit 2;; esac; echo 'Tesla V100-SXM2-16GB, 450.80.02'",
            (("70",), "450.80.02"),
        ),
        ("echo 'NVIDIA-SMI has failed'; exit 9", ((), "")),
    ],
)
def test_gpus_from_a_stand_in_nvidia_smi(tmp_path, body, expected):
    write_script(tmp_path / "bin/nvidia-smi", body)
    host = detect_host(tmp_path, {"PATH": str(tmp_path / "bin")})
    assert (host.cuda_arch, host.cuda_driver) == expected


@pytest.mark.parametrize(
    ("release", "name"),
    [
        ('ID="rhel"\nVERSION_ID="8.10"', "rhel8"),
        ('ID=ubuntu\nVERSION_ID="22.04"', "ubuntu22.04"),
        ('ID="opensuse-leap"\nVERSION_ID="15.5"', "opensuse_leap15"),
        ("ID=arch", "arch"),
    ],
)
def test_os_names(release, name):
    assert os_name(release) == name


@pytest.mark.parametrize(
    ("cgroup", "files", "jobs"),
    [
        ("0::/job/task", {"job/task/cpu.max": "max 100000", "job/memory.max": "max"}, 64),
        ("0::/job/task", {"job/cpu.max": "250000 100000"}, 3),
        ("0::/job/task", {"job/memory.max": 6 * GIB}, 6),
        ("0::/outside", {"memory.max": 1000}, 1),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": 5 * GIB}, 5),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": 9223372036854771712}, 64),
        (
            "2:cpu,cpuacct:/",
            {"cpu,cpuacct/cpu.cfs_quota_us": 400000, "cpu,cpuacct/cpu.cfs_period_us": 100000},
            4,
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
    ],
)
def test_jobs_respect_affinity_and_cgroups(tmp_path, monkeypatch, cgroup, files, jobs):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(64)))
    files = {"proc/self/cgroup": cgroup, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert default_jobs(tmp_path) == jobs


def test_a_profile_stands_for_the_compute_nodes(site):
    site.configure("machines", "machines:\n  gpu: {target: zen3, glibc: 2.30, cuda_arch: sm_80}")
    site.configure("config", "config: {machine: gpu}")
    workspace = site.workspace()
    assert workspace.host.platform[1:] == (workspace.local_host.platform.os, "2.30", "zen3")
    assert (workspace.host.cuda_arch, workspace.host.profile) == (("80",), "gpu")
    assert site.workspace(overrides=["config:machine:local"]).host == workspace.local_host


@pytest.mark.parametrize(("name", "hint"), [("gpuu", "gpu"), ("gpu", "zen3")])
def test_a_wrong_name_or_target(site, name, hint):
    site.configure("machines", "machines:\n  gpu: {target: zenn3}")
    with pytest.raises(HpcpkgError) as caught:
        _ = site.workspace(overrides=[f"config:machine:{name}"]).host
    assert hint in caught.value.hint


@pytest.mark.slow
def test_a_detected_profile_is_read_back(site, tmp_path):
    smi = stand_in(tmp_path / "bin/nvidia-smi", "7.0, 535.104.05")
    on_gpu_node = {"PATH": str(smi.parent)}
    site.configure("machines", site.run("machine", "detect", "a", env=on_gpu_node).stdout)
    site.run("machine", "detect", "b", "--save", env=on_gpu_node)
    for name in "ab":
        host = site.workspace(overrides=[f"config:machine:{name}"]).host
        assert (host.cuda_arch, host.cuda_driver) == (("70",), "535.104.05")
    rows = [row.split() for row in site.run("--machine", "b", "machine", "list").stdout.split("\n")]
    assert ["*", "b"] in [row[:2] for row in rows]
    assert ["example-gh200", "neoverse_v2"] in [row[:2] for row in rows]
