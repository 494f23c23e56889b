"""The compilers, servers and locks are real. nvidia-smi, quota, lfs and statvfs are stand-ins."""

import errno
import fcntl
import os
import subprocess

import pytest

from hpcpkg.base.locks.inheritable import LocksUnsupported
from hpcpkg.base.mounts import Mount
from hpcpkg.doctor import compilers, externals, hardware, storage
from hpcpkg.doctor.checks import run_checks
from hpcpkg.doctor.findings import CheckContext
from hpcpkg.doctor.quota import FreeSpace, quota_of
from hpcpkg.model.host import Host
from hpcpkg.model.node import External
from hpcpkg.model.parser import parse_specs
from hpcpkg.schedule.plan import Plan, Step
from hpcpkg.store import Store
from support import PLATFORM, make_graph, make_node, require
from support.archives import sha256
from support.programs import write_script
from support.servers import reply, serving
from support.store import put, receipt_file


@pytest.fixture(autouse=True)
def two_stage_folders(site):
    site.configure("config", "config: {build_stage:: [$root/stage, $root/other]}")


def faults(findings):
    """Each finding that is not ok, as one text. All must have a fix."""
    wrong = [each for each in findings if each.level != "ok"]
    assert all(each.fix for each in wrong)
    return [" ".join([each.level, each.text, *each.details, each.fix]) for each in wrong]


@pytest.mark.slow
def test_a_sound_request_passes_and_a_vanished_upstream_does_not(site):
    site.recipe("app", "depends_on('c', type='build')", files={"a.c": ""})
    report = site.run("doctor", "app").stdout
    assert ", c) works" in report and "app@1.0 is on disk" in report and "problem" not in report
    site.configure("upstreams", "upstreams: {site: $root/absent}")
    site.recipe("data")
    report = site.run("doctor", "data", status=1).stdout
    assert "absent) is not there\n" in report and "fix: mount it" in report


def test_a_fault_in_the_configuration_is_the_only_finding(site):
    site.configure("modules", "modules: {enable: [lua]}")
    [(topic, finding)] = run_checks(site.workspace())
    assert (topic, finding.level) == ("config", "problem") and "modules.yaml:1" in finding.text


def test_a_configuration_that_cannot_be_opened_is_a_finding(site):
    [(topic, finding)] = run_checks(site.workspace(overrides=["bogus:x:1"]))
    assert (topic, finding.level) == ("config", "problem") and "bogus" in finding.text


def test_compilers_are_tried_as_builds_would_run_them(site):
    wrapper = f'[ "$LICENCE" ] || {{ echo no licence >&2; exit 1; }}; exec {require("gcc")} "$@"'
    command = write_script(site.folder / "bin/cc", wrapper)
    entry = f"spec: gcc@%s, prefix: {site.folder}, extra_attributes: {{compilers: {{c: {command}}}"
    site.configure(
        "packages",
        f"packages: {{gcc: {{externals: [{{{entry % 1}}}}},"
        f" {{{entry % 2}, environment: {{set: {{LICENCE: x}}}}}}}}]}}}}",
    )
    site.environ["LICENCE"] = "only in the user's shell"
    findings = list(
        compilers.check(CheckContext(site.workspace(overrides=["config:find_tools:false"])))
    )
    assert [each.level for each in findings] == ["problem", "ok"]
    assert "(gcc@1, c) cannot build a program no licence" in faults(findings)[0]


def test_externals_that_vanished_or_changed(site):
    write_script(site.folder / "tools/bin/cmake", "echo cmake version 3.30.1")
    site.configure(
        "packages",
        f"""
        packages:
          cmake:
            externals:
            - {{spec: cmake@3.25, prefix: {site.folder}/tools}}
            - {{spec: cmake@3.30, prefix: {site.folder}/tools}}
        """,
    )
    workspace = site.workspace()
    lost = put(workspace.store, "lost", external=External(str(site.folder / "lost")))
    app = put(workspace.store, "app", on=[lost])
    changed, vanished = faults(externals.check(CheckContext(workspace)))
    assert "cmake@3.25 has changed" in changed and "3.30.1" in changed and ".yaml:5" in changed
    assert vanished.startswith("problem lost@1.0 has vanished") and app.node.label in vanished


def test_sources_are_looked_for_and_not_downloaded(site):
    site.environ.update(HPCPKG_SOURCES="cache,upstream", no_proxy="127.0.0.1")
    with serving() as server:
        server.files["/good.tgz"] = b"code"
        server.files["/page.tgz"] = reply(200, b"<html>", {"Content-Type": "text/html"})
        for name in ("good", "page", "absent"):
            url = f"{server.url}/{name}.tgz".replace("//", "//ann:secret@")
            text = f"has_code = True\nversion('1', url={url!r}, sha256={sha256(name.encode())!r})"
            site.recipe(name, text, versions=())
        site.recipe("spoilt", files={"a": ""})
        (site.folder / "sources/spoilt-1.0.tar.gz").write_text("other")
        found = run_checks(site.workspace(), parse_specs("good page absent spoilt"))
        findings = {each.text.split("@")[0]: each for topic, each in found if topic == "sources"}
    assert findings["good"].level == "ok" and "secret" not in str(findings)
    for name, words in [("page", "web page"), ("absent", "404"), ("spoilt", "wrong checksum")]:
        assert words in faults([findings[name]])[0]
    assert {headers["Range"] for _, headers in server.requests} == {"bytes=0-1023"}
    assert not (site.root / "cache/downloads").exists()


def test_a_noexec_stage_and_a_full_disk(site, monkeypatch):
    real, case = os.statvfs, CheckContext(site.workspace())

    def statvfs(path):
        fields = list(real(path))
        fields[8] |= os.ST_NOEXEC * str(path).endswith("stage")
        fields[5], fields[7] = 10_000, 10  # files in all, and free
        return os.statvfs_result(fields)

    monkeypatch.setattr(os, "statvfs", statvfs)
    [skipped] = faults(storage.check_stage(case))
    assert skipped.startswith("warning") and "stage is mounted noexec" in skipped
    assert "problem the file system" in faults(storage.check_space(case))[0]


def test_an_exhausted_quota_is_met_by_a_write(site, monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))

    monkeypatch.setattr(os, "fsync", refuse)
    assert (
        "quota exceeded" in faults(storage.check_space(CheckContext(site.workspace())))[0].lower()
    )


@pytest.mark.parametrize(
    ("command", "kind", "output", "room"),
    [
        (
            "quota",
            "nfs",
            "Disk quotas (uid 7):\n home:/a 100 150 200 0 5 0 0 0",
            FreeSpace(51200, None),
        ),
        ("lfs", "lustre", "/long/name\n  300* 200 400 6d23h 10 0 25 -", FreeSpace(0, 15)),
        ("lfs", "lustre", " /a 300 0 0 - 10 0 0 -", None),
        ("quota", "ext4", "Disk quotas for user ann (uid 7): none", None),
    ],
)
def test_quota_commands_are_read(tmp_path, command, kind, output, room):
    write_script(tmp_path / command, f"echo '{output}'; exit 1")
    assert quota_of(Mount(tmp_path, kind), {"PATH": str(tmp_path)}) == room


def test_locks_that_exclude_no_one_are_found(site, monkeypatch):
    case = CheckContext(site.workspace())
    assert faults(storage.check_locks(case)) == []
    monkeypatch.setattr(fcntl, "flock", lambda *arguments: None)
    with pytest.raises(LocksUnsupported, match="grants one lock twice"):
        list(storage.check_locks(case))


def test_a_package_whose_upstream_dependency_was_removed(site):
    base = put(Store(site.folder / "above"), "base")
    site.configure("upstreams", f"upstreams: {{site: {site.folder}/above}}")
    app = put(site.workspace().store, "app", on=[base])
    assert faults(storage.check_upstreams(CheckContext(site.workspace()))) == []
    receipt_file(Store(site.folder / "above"), base).unlink()
    fault = faults(storage.check_upstreams(CheckContext(site.workspace())))[-1]
    assert str(base.prefix) in fault and f"verify --repair {app.node.label}" in fault


def test_a_git_source_is_asked_for_and_not_cloned(site):
    subprocess.run([require("git"), "init", "-q", site.folder / "there"], check=True)
    for name in ("there", "empty"):
        (site.folder / name).mkdir(exist_ok=True)
        url = (site.folder / name).as_uri()
        text = f"has_code = True\nversion('1', git={url!r}, commit={'a' * 40!r})"
        site.recipe(name, text, versions=())
    found = run_checks(site.workspace(), parse_specs("there empty"))
    levels = {each.text.split("@")[0]: each.level for topic, each in found if topic == "sources"}
    assert levels == {"there": "ok", "empty": "problem"}


def test_folders_from_before_a_store_was_shared(site):
    closed = put(site.workspace().store, "old").prefix.parent
    closed.chmod(0o755)
    site.configure("packages", "packages: {all: {permissions: {write: group}}}")
    [fault] = faults(storage.check_store(CheckContext(site.workspace())))
    assert str(closed) in fault and "chmod 2775" in fault


@pytest.mark.parametrize(
    ("gpu", "expected"),
    [
        ("8.0, 535.104.05", []),
        ("8.6, 550.54.15", ["warning"]),
        ("7.0, 535.104.05", ["warning"]),
        ("8.0, 470.57.02", ["problem"]),
    ],
)
def test_the_gpu_and_driver_against_the_profile(site, gpu, expected):
    site.environ["PATH"] = str(write_script(site.folder / "bin/nvidia-smi", f"echo {gpu}").parent)
    site.configure("machines", "machines: {big: {cuda_arch: [80], cuda_driver: 535}}")
    findings = hardware.check_gpu(CheckContext(site.workspace(overrides=["config:machine:big"])))
    assert [fault.split()[0] for fault in faults(findings)] == expected


def test_a_plan_that_the_gpus_could_not_run(site):
    workspace = site.workspace()
    host = Host(PLATFORM, ("86", "90"), "535.104.05")
    vars(workspace).update(host=host, local_host=host)
    cuda = make_node("cuda", "13.0")
    app = make_node("app", on=[cuda], variants={"cuda": True, "cuda_arch": ("80",)})
    plan = Plan(make_graph(app, cuda), (Step(app, frozenset()),), (cuda,))
    driver, kernels = faults(hardware.check_gpu(CheckContext(workspace, plan)))
    assert "needs driver 580" in driver and "^cuda@:12" in driver
    assert "ask for cuda_arch=90," in kernels


@pytest.mark.parametrize(
    ("built", "runs"), [("gfx90a:xnack-", True), ("auto", True), ("gfx908", False)]
)
def test_a_plan_for_amd_gpus(site, built, runs):
    workspace = site.workspace()
    host = Host(PLATFORM, amdgpu_target=("gfx90a",))
    vars(workspace).update(host=host, local_host=host)
    app = make_node("app", variants={"rocm": True, "amdgpu_target": (built,)})
    plan = Plan(make_graph(app), (Step(app, frozenset()),), ())
    found = faults(hardware.check_gpu(CheckContext(workspace, plan)))
    assert ["ask for amdgpu_target=gfx90a," in fault for fault in found] == [True] * (not runs)


def test_a_profile_that_this_node_cannot_build_for(site):
    workspace = site.workspace()
    arm = Host(PLATFORM._replace(target="neoverse_v2"), profile="arm")
    vars(workspace).update(host=arm, local_host=Host(PLATFORM))
    assert "does not cross-compile" in faults(hardware.check_machine(CheckContext(workspace)))[0]


@pytest.mark.slow
def test_a_fault_of_the_profile_is_told_once(site):
    site.recipe("app", "depends_on('c', type='build')", files={"a.c": ""})
    other = "power9le" if os.uname().machine != "ppc64le" else "zen3"
    site.configure("machines", f"machines: {{far: {{target: {other}}}}}")
    for name, cause in [("far", "does not cross-compile"), ("absent", "no machine named")]:
        workspace = site.workspace(overrides=[f"config:machine:{name}"])
        findings = [each for _, each in run_checks(workspace, parse_specs("app"))]
        [problem] = [each for each in findings if each.level == "problem"]
        assert cause in problem.text


def test_an_external_that_is_left_out_for_its_dependency(site):
    entry = f"spec: zlib@1.3, prefix: {site.folder}, dependencies: [{{id: absent}}]"
    site.configure("packages", f"packages: {{zlib: {{externals: [{{{entry}}}]}}}}")
    [fault] = faults(externals.check(CheckContext(site.workspace())))
    assert fault.startswith("problem") and "absent matches no externals" in fault
