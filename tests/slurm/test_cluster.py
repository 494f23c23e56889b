"""`install --executor slurm`, on a real Slurm with two nodes."""

import json
import os
import re
import shlex
import shutil
import signal

import pytest

from hpcpkg.slurm.runs import read_runs
from hpcpkg.slurm.termination import final_state
from support import Site
from support.git import commit
from support.recipes import library, program, script
from support.slurm import CPUS, running_cluster, use_cluster

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

INSTALL = ("install", "--executor", "slurm")


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as running:
        yield running


@pytest.fixture(scope="module", autouse=True)
def overrunning(cluster, tmp_path_factory, used_root):
    """An install that runs into Slurm's shortest time limit, a minute, beside the other tests."""
    site = Site(tmp_path_factory.mktemp("overrunning")).copy_caches(used_root)
    profile(use_cluster(site, cluster), time="1")
    package(site, "endless", gated=True)
    package(site, "behind", "endless")
    with site.start(*INSTALL, "behind") as client:
        yield site, client
        client.kill()


@pytest.fixture(autouse=True)
def on_the_cluster(site, cluster):
    profile(use_cluster(site, cluster))
    yield
    if live := [job["id"] for job in cluster.jobs(site)]:
        cluster.call("scancel", "--quiet", *live)


def profile(site, **slurm):
    """Unless a test says otherwise, each package has a job of its own, on one CPU."""
    slurm = {"cpus": 1, "batch": 1, **slurm}
    site.configure("machines", json.dumps({"machines": {"compute": {"slurm": slurm}}}))
    site.configure("config", "config: {machine: compute}")


def package(site, name, *needs, gated=False, code="true", **options):
    """A package that notes each attempt and, if ``gated``, waits for ``release``."""
    mark = shlex.quote(str(site.folder / name))
    wait = f"until [ -e {mark}.go ]; do sleep 0.2; done" if gated else "true"
    body = "".join(f"depends_on({each!r})\n" for each in needs)
    lines = f'echo attempt >> {mark}.began; {wait}; {code}; touch "$PREFIX/{name}"'
    return script(site, name, lines, body, **options)


def attempts(site, name):
    path = site.folder / f"{name}.began"
    return path.read_text().count("attempt") if path.exists() else 0


def release(site, *names):
    for name in names:
        (site.folder / f"{name}.go").touch()


def before_submitting_top(site, code):
    return wrapped(site, "sbatch", f'case "$*" in *job-name=top*) {code};; esac')


def wrapped(site, command, code):
    """Variables under which one of Slurm's commands runs the shell code ``code`` first."""
    wrapper = site.folder / "bin" / command
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\n{code}\nexec {shutil.which(command)} "$@"\n')
    wrapper.chmod(0o755)
    return {"PATH": f"{wrapper.parent}:{site.environ['PATH']}"}


def default_interrupt():
    """Tests that were started in the background pass on an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def read_until(client, text):
    """What a client prints, up to a line with ``text``."""
    printed = ""
    for line in client.stdout:
        printed += line
        if text in line:
            return printed
    raise AssertionError(f"{text!r} never came:\n{printed}")


def finish(client, status=0):
    printed = client.stdout.read()
    assert client.wait() == status, printed
    return printed


def states(cluster, site):
    """The last state of each job, by package, once none is in the queue."""
    live = ("PENDING", "RUNNING", "COMPLETING")
    cluster.wait_until(lambda: not any(job["state"] in live for job in cluster.jobs(site)))
    return {job["name"].partition(".")[0]: job["state"] for job in cluster.jobs(site)}


def test_a_graph_builds_on_both_nodes_in_dependency_order(site, cluster):
    profile(site, cpus=CPUS - 1, time="30:00", partition="main")  # two do not fit on one node
    library(site, "base", value=7)
    for side in ("left", "right"):
        package(site, side, "base", gated=True)
    program(site, "top", "base", "\n".join(f"depends_on({n!r})" for n in ("base", "left", "right")))

    client = site.start(*INSTALL, "top")
    cluster.wait_until(lambda: attempts(site, "left") and attempts(site, "right"))
    left, right, top = (cluster.job(site, name) for name in ("left", "right", "top"))
    assert {left["node"], right["node"]} == {"n1", "n2"}
    assert (top["state"], top["cpus"], top["time"]) == ("PENDING", str(CPUS - 1), "30:00")
    assert {left["id"], right["id"]} <= set(re.findall(r"afterok:(\d+)", top["dependency"]))
    release(site, "left", "right")
    printed = finish(client)

    order = re.findall(r"\[\d/4\] installed (\w+)@", printed)
    assert (order[0], sorted(order[1:3]), order[3]) == ("base", ["left", "right"], "top")
    assert re.search(r"top@1.0/\w+: install\n", printed)
    assert site.run("run", "top", "--", "top").stdout == "7"
    assert "main.c" in site.run("log", "top").stdout
    site.run("verify")
    # The compiler is an external, and has no job.
    assert states(cluster, site) == dict.fromkeys(order, "COMPLETED")
    assert "already installed" in site.run(*INSTALL, "top").stderr
    assert len(cluster.jobs(site)) == 4


def test_tiny_packages_share_a_job_and_a_failure_there_stops_only_its_dependents(site, cluster):
    profile(site, batch=16)
    noise = {"noise": os.urandom(2**20 + 2**17).hex()}
    package(site, "good")
    package(site, "bad", code="echo 'x.c:1: error: no good'; false")
    package(site, "large", "good", files=noise)
    package(site, "doomed", "bad", files=noise)
    printed = site.run(*INSTALL, "large", "doomed", status=1).stderr

    assert "submitted 3 jobs" in printed
    assert "> x.c:1: error: no good" in printed
    assert "not built, since they need it: doomed" in printed
    assert site.installed() == ["good", "large"]
    assert attempts(site, "doomed") == 0


@pytest.mark.parametrize("when", ["running", "pending"])
def test_a_cancelled_job_stops_only_what_depends_on_it(site, cluster, when):
    package(site, "first", gated=when == "pending")
    package(site, "victim", "first", gated=True)
    package(site, "behind", "victim")
    package(site, "beside", gated=True)
    client = site.start(*INSTALL, "behind", "beside")
    read_until(client, "submitted")
    cluster.wait_until(lambda: attempts(site, "victim" if when == "running" else "first"))
    victim = cluster.job(site, "victim")["id"]
    cluster.call("scancel", victim)
    release(site, "first", "beside")
    printed = finish(client, 1)

    assert re.search(rf"error: victim@1.0/\w+: Slurm job {victim} was cancelled", printed)
    assert re.search(r"skipped behind@1.0/\w+: victim failed", printed)
    assert site.installed() == ["beside", "first"]
    assert states(cluster, site)["behind"] == "CANCELLED"

    release(site, "victim")
    assert "submitted 2 jobs" in site.run(*INSTALL, "behind", "beside").stderr


def test_ctrl_c_cancels(site, cluster):
    package(site, "slow", gated=True)
    package(site, "top", "slow")
    client = site.start(*INSTALL, "top", preexec_fn=default_interrupt)
    read_until(client, ": install")
    client.send_signal(signal.SIGINT)
    assert "cancelled 2 Slurm jobs" in finish(client, 130)
    assert states(cluster, site) == {"slow": "CANCELLED", "top": "CANCELLED"}
    assert " cancelled " in site.run("slurm", "list").stdout


def test_after_a_log_out_the_jobs_finish_alone_and_attach_tells_of_it(site, cluster):
    package(site, "slow", gated=True)
    package(site, "top", "slow")
    client = site.start(*INSTALL, "top")
    read_until(client, "submitted")
    client.send_signal(signal.SIGHUP)
    client.wait()
    release(site, "slow")
    assert states(cluster, site) == {"slow": "COMPLETED", "top": "COMPLETED"}

    assert len(list(site.root.glob("modules/*/top/*"))) == 2
    assert "nothing to remove" in site.run("gc", "-n").stderr
    assert re.search(r"done +2/2 +top@1.0", site.run("slurm", "list").stdout)
    assert "[2/2] installed top@" in site.run("slurm", "attach").stderr


def test_the_same_install_attaches_and_a_larger_one_waits_for_its_jobs(site, cluster):
    package(site, "slow", gated=True)
    package(site, "top", "slow")
    package(site, "more", "top")
    first = site.start(*INSTALL, "top")
    run = re.search(r"Slurm run (\w+)", read_until(first, "submitted"))[1]
    first.kill()

    again, larger = site.start(*INSTALL, "top"), site.start(*INSTALL, "more")
    assert "submitted" not in read_until(again, f"attach {run}")
    read_until(larger, "submitted 1 job ")
    assert f":{cluster.job(site, 'top')['id']}(" in cluster.job(site, "more")["dependency"]
    assert "several Slurm runs" in site.run("slurm", "attach", status=1).stderr
    attached = site.start("slurm", "attach", run[:5])
    read_until(attached, "attaching")
    release(site, "slow")

    for client, last in ((again, "top"), (attached, "top"), (larger, "more")):
        assert f"installed {last}@" in finish(client)
    assert len(cluster.jobs(site)) == 3
    assert [attempts(site, name) for name in ("slow", "top", "more")] == [1, 1, 1]


def test_gc_keeps_what_queued_jobs_need_until_they_are_cancelled(site, cluster):
    profile(site, partition="closed")
    package(site, "base")
    package(site, "top", "base")
    site.run("install", "--only", "dependencies", "top")
    client = site.start(*INSTALL, "top")
    read_until(client, "queued as job")
    client.kill()
    client.wait()

    assert site.run("gc", "-n").stdout == ""
    assert "needed by the Slurm run" in site.run("uninstall", "-y", "base", status=1).stderr
    assert site.run("gc", "-n", env={"PATH": "/nowhere"}).stdout == ""  # no Slurm to ask
    assert "cancelled 1 job " in site.run("slurm", "cancel").stderr
    assert "base@" in site.run("gc", "-n").stdout


def test_a_requeued_job_is_reported_and_goes_on(site, cluster):
    package(site, "slow", gated=True)
    package(site, "top", "slow")
    client = site.start(*INSTALL, "top")
    cluster.wait_until(lambda: attempts(site, "slow"))
    job = cluster.job(site, "slow")["id"]
    cluster.call("scontrol", "requeue", job)
    read_until(client, f"Slurm job {job} was requeued")
    release(site, "slow")
    assert "failed" not in finish(client)
    assert (attempts(site, "slow"), site.installed()) == (2, ["slow", "top"])


def test_a_job_checks_its_dependencies_itself(site, cluster):
    package(site, "slow", gated=True)
    package(site, "top", "slow")
    client = site.start(*INSTALL, "top")
    read_until(client, "submitted")
    cluster.call("scontrol", "update", f"job={cluster.job(site, 'top')['id']}", "dependency=")
    cluster.wait_until(lambda: cluster.job(site, "top")["state"] == "FAILED")
    release(site, "slow")
    assert re.search(r"its job started, but slow@\S+ is not installed", finish(client, 1))
    assert attempts(site, "top") == 0


@pytest.mark.parametrize("folder", ["a %j 'b' $(touch x)", "back\\slash %j"])
def test_a_job_keeps_the_settings_of_its_install_and_fetches_nothing(site, cluster, folder):
    profile(site, partition="closed")
    report = """
        def install(self, ctx):
            assert not {"clingo", "requests"} & __import__("sys").modules.keys()
            (ctx.prefix / "seen").write_text(f"{ctx.jobs} {ctx.env['WORD']} {ctx.source}")
        """
    site.recipe("probe", report, files={"file": "text"})
    place = site.folder / folder
    place.mkdir()
    (place / "hpcpkg.yaml").write_text(
        "hpcpkg: {specs: [probe], config: {build_environment: {set: {WORD: hello}}}}"
    )
    settings = ["-e", place, "-c", "config:install_tree:store", "-c", "config:build_stage::stage"]
    client = site.start(*settings, *INSTALL, cwd=place)
    read_until(client, "submitted")
    shutil.rmtree(site.folder / "sources")
    (place / "hpcpkg.yaml").write_text("hpcpkg: {specs: [probe]}")
    cluster.call("scontrol", "update", f"job={cluster.job(site, 'probe')['id']}", "partition=main")
    finish(client)

    (seen,) = place.glob("store/probe/*/seen")
    assert seen.read_text().startswith(f"1 hello {place}/stage/")
    assert len(list(place.glob("store/.hpcpkg/slurm/*/1.out"))) == 1


def test_pulls_run_here_and_take_turns_with_jobs(site, cluster):
    package(site, "pulled")
    site.recipe("licensed", 'redistribute(binary=False)\ndepends_on("pulled")')
    package(site, "above", "licensed")
    package(site, "top", "above")
    site.run("install", "above")
    site.run("key", "create")
    site.run("buildcache", "push", site.folder / "cache", "above", "pulled")
    site.configure("mirrors", f"mirrors: {{team: {site.folder / 'cache'}}}")
    shutil.rmtree(site.root / "store")

    printed = site.run(*INSTALL, "top").stderr
    assert re.findall(r"installed (\w+)@\S+ from the cache", printed) == ["pulled", "above"]
    assert states(cluster, site) == {"licensed": "COMPLETED", "top": "COMPLETED"}


def test_a_root_that_another_installs_job_builds_is_explicit(site, cluster):
    package(site, "slow", gated=True)
    package(site, "top", "slow", code="false")
    first = site.start(*INSTALL, "top")
    read_until(first, "submitted")
    second = site.start(*INSTALL, "slow", preexec_fn=default_interrupt)
    read_until(second, "Ctrl-C")
    second.send_signal(signal.SIGINT)
    assert "cancelled" not in finish(second, 130)
    release(site, "slow")
    finish(first, 1)
    site.run("gc", "-y")
    assert site.installed() == ["slow"]


def test_a_job_that_fails_while_others_are_being_submitted(site, cluster):
    failed = "until squeue -h -t F -o %j | grep -q ^early; do sleep 0.3; done"
    package(site, "early", code="false")
    package(site, "top", "early")
    package(site, "beside", gated=True)
    client = site.start(*INSTALL, "top", "beside", env=before_submitting_top(site, failed))
    read_until(client, "skipped top")
    release(site, "beside")
    assert "installed beside" in finish(client, 1)


def test_a_refusal_half_way_leaves_nothing_in_the_queue(site, cluster):
    """A limit on submitted jobs needs an accounting database, so a wrapper spoils the third."""
    package(site, "slow", gated=True)
    package(site, "middle", "slow")
    package(site, "top", "middle")
    path = before_submitting_top(site, 'set -- "$@" --partition=absent')
    printed = site.run(*INSTALL, "top", env=path, status=1).stderr
    assert "cannot submit job 3 of 3" in printed
    assert "invalid partition" in printed
    assert states(cluster, site) == {"slow": "CANCELLED", "middle": "CANCELLED"}


def test_a_hang_up_half_way_does_not_cut_the_submission_short(site, cluster):
    package(site, "base")
    package(site, "top", "base")
    package(site, "last", "top")
    site.run(*INSTALL, "last", env=before_submitting_top(site, "kill -HUP $PPID"), status=-1)
    assert states(cluster, site) == dict.fromkeys(["base", "top", "last"], "COMPLETED")


def test_jobs_are_followed_while_the_controller_gives_no_answer(site):
    """The cluster is shared with other tests, so a wrapper of squeue stands in for the outage."""
    package(site, "slow", gated=True)
    outage = f"test -e {site.folder}/slow.began && echo 'no controller' >&2 && exit 1"
    client = site.start(*INSTALL, "slow", env=wrapped(site, "squeue", outage))
    read_until(client, "warning: squeue failed; no controller")
    release(site, "slow")
    assert "installed slow@" in finish(client)


def test_a_recipe_that_changes_while_its_job_waits_is_not_built(site, cluster):
    profile(site, partition="closed", batch=2)
    package(site, "edited")
    package(site, "same")
    client = site.start(*INSTALL, "edited", "same")
    read_until(client, "submitted 1 job")
    package(site, "edited", code="echo other")
    cluster.call("scontrol", "update", f"job={cluster.jobs(site)[0]['id']}", "partition=main")
    assert "the recipe of edited has changed" in finish(client, 1)
    assert site.installed() == ["same"]


def test_fail_fast_cancels_the_rest(site, cluster):
    package(site, "bad", code="false")
    package(site, "slow", gated=True)
    printed = site.run(*INSTALL, "--fail-fast", "bad", "slow", status=1).stderr
    assert re.search(r"skipped slow@1.0/\w+: bad failed", printed)
    assert states(cluster, site) == {"bad": "FAILED", "slow": "CANCELLED"}


def test_with_no_profile_a_job_asks_for_no_more_than_a_node_has(site, cluster):
    site.configure("config", "config: {}")
    package(site, "plain")
    site.run(*INSTALL, "plain", env={"SQUEUE_PARTITION": "closed", "SBATCH_EXPORT": "NONE"})
    assert cluster.job(site, "plain")["cpus"] == str(CPUS)


def test_a_job_that_reaches_its_time_limit(overrunning, cluster):
    site, client = overrunning
    printed = finish(client, 1)
    assert re.search(r"error: endless@1.0/\w+: Slurm job \d+ reached its time limit", printed)
    assert "machines:NAME:slurm:time" in printed
    assert states(cluster, site) == {"endless": "TIMEOUT", "behind": "CANCELLED"}

    # The same is known if nobody looked before Slurm forgot the job.
    store = site.workspace().store
    job = read_runs(store)[0].jobs[0]
    job.file("end").unlink()
    assert final_state(job, None, store) == "TIMEOUT"


def test_a_job_runs_the_tests_after_what_they_need(site):
    package(site, "checker")
    check = """
depends_on("checker", type="test")
def check(self, ctx):
    print("checked with", ctx.dependency("checker").prefix.exists())
"""
    script(site, "good", "true", check)
    report = site.folder / "report.xml"
    result = site.run(*INSTALL, "--test", "root", "--log-file", report, "good")
    assert ": test\n" in result.stderr and "were not run" not in result.stderr
    assert "checked with True" in site.run("log", "good").stdout
    assert 'tests="2" failures="0" errors="0" skipped="0"' in report.read_text()


def test_a_job_reads_the_recipes_of_the_commit_that_was_solved(site):
    package(site, "app")
    commit(site.repo, {})
    site.configure("repos", f"repos: {{test: '{site.repo.as_uri()}'}}")
    site.run("repo", "list")
    shutil.rmtree(site.repo)
    site.run(*INSTALL, "app")
    assert site.installed() == ["app"]
