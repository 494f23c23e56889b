"""`run` with no spec, and the expansion of `env_vars`."""

import json
import subprocess
import sys

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.environments.activation import activate, deactivate, refresh
from hpcpkg.environments.locking import lock
from hpcpkg.environments.running import run_environ
from hpcpkg.shell.env_vars import env_vars_code
from support.environments import Folder
from support.recipes import toy
from support.shells import AWKWARD, SNAPSHOT, snapshots

PRINT_ENVIRON = (sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))")


@pytest.mark.slow
def test_run_needs_no_spec(site):
    toy(site, "app")
    folder = Folder(site, "specs: [app]\nenv_vars: {set: {MODE: fast}}")
    assert "a spec or an environment" in site.run("run", "--", "app", status=2).stderr
    refusal = folder.run("run", "--", "app", status=1).stderr
    assert "is not installed" in refusal and f"-e {folder.path} install" in refusal
    lock(folder.workspace())
    with pytest.raises(HpcpkgError, match="is locked, but not installed") as caught:
        run_environ(folder.workspace(), {})
    assert caught.value.details[0].startswith("missing: app@1.0")

    folder.run("install")
    assert folder.run("run", "--", "sh", "-c", "app; exit 7", status=7).stdout == "app@1.0\n"
    active = activate(folder.workspace(), site.environ)
    seen = json.loads(folder.run("run", "--", *PRINT_ENVIRON).stdout)
    assert (seen["PATH"], seen["MODE"]) == (active["PATH"], "fast")
    edited = {**active, "MODE": "mine"}
    assert site.run("run", "--", "printenv", "MODE", env=edited).stdout == "mine\n"

    folder.write("specs: [app]\nview: {other: elsewhere}")
    with pytest.raises(HpcpkgError, match="has not been made"):
        run_environ(folder.workspace(), {}, "other")
    assert folder.run("run", "--", "app").stdout == "app@1.0\n"  # from the store


@pytest.mark.slow
def test_jobs_and_shells_use_the_last_install_while_the_next_is_pending(site):
    body = 'def run_environment(self, ctx, env):\n    env.set("APP", str(ctx.spec.version))'
    toy(site, "app", body, versions=("2.0", "1.0"))
    toy(site, "other")
    folder = Folder(site, "specs: [app@1.0]")
    folder.run("install")
    active = activate(folder.workspace(), site.environ)
    folder.write("specs: [app@2.0, other]")
    lock(folder.workspace())

    job = folder.run("run", "--", "sh", "-c", 'app; echo "$APP"')
    assert job.stdout == "app@1.0\n1.0\n" and job.stderr.count("not installed yet") == 1
    assert refresh(folder.workspace(), active) == active
    folder.write("specs: [app@2.0, other]\nview: false")
    assert run_environ(folder.workspace(), {})["APP"] == "1.0"

    # After an install of a part, the view no longer shows the earlier state.
    folder.write("specs: [app@2.0, other]")
    folder.run("install", "other")
    with pytest.raises(HpcpkgError, match="is locked, but not installed"):
        run_environ(folder.workspace(), {})


ENV_VARS = """
view: false
env_vars:
  unset: [OLD]
  set:
    MINE: $env/raf
    DATA: ${SCRATCH}/data:$MINE
    CACHE: ~/cache
    PRICE: $$5 $$HOME $1 $(id) a~b
    JOB: ${SLURM_JOB_ID:-none}-${OLD:-$HOME}
    FLAGS: -g $FLAGS
    NEW_FLAGS: -g $NEW_FLAGS
    PATH: ~/bin:$PATH:$env/bin
    LIBS: $env/lib:$LIBS
    SAME: $SAME
  prepend_path:
    FOLDERS: [$TWO, "${NONE:-}", ~/last]
"""


def test_env_vars_are_expanded(site):
    folder, home = Folder(site, ENV_VARS, name="it's $mine"), "/home/a b"
    before = {"HOME": home, "PATH": "/bin", "SCRATCH": AWKWARD, "FLAGS": "-O2", "TWO": "a:b"}
    before["OLD"] = "old"
    expected = {
        "MINE": f"{folder.path}/raf",
        "DATA": f"{AWKWARD}/data:{folder.path}/raf",
        "CACHE": f"{home}/cache",
        "PRICE": "$5 $HOME $1 $(id) a~b",
        "JOB": f"none-{home}",
        "FLAGS": "-g -O2",
        "NEW_FLAGS": "-g ",
        "PATH": f"{home}/bin:/bin:{folder.path}/bin",
        "LIBS": f"{folder.path}/lib",
        "FOLDERS": f"a:b:{home}/last",
        "SAME": None,
        "OLD": None,
    }
    workspace = folder.workspace()
    active = activate(workspace, before)
    assert {name: active.get(name) for name in expected} == expected
    assert activate(workspace, active) == active
    assert deactivate(active) == before

    # An image's script gives the same, when it runs.
    code = env_vars_code(workspace.environment.manifest.env_vars)
    command = ["/bin/sh", "-euc", f"{code}{SNAPSHOT}"]
    (in_image,) = snapshots(subprocess.run(command, env=before, capture_output=True, text=True))
    assert {name: in_image.get(name) for name in expected} == expected
    del before["SCRATCH"]
    lacking = subprocess.run(command, env=before, capture_output=True, text=True)
    assert "DATA needs $SCRATCH" in lacking.stderr and "DATA=" not in lacking.stdout


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("$SCRATCH/data", r"hpcpkg.yaml:2, env_vars:set:X: the variable \$SCRATCH is not set"),
        ("${HOME%/*}", r"cannot read '\${HOME%/\*}' as a variable"),
        ("$LONG$LONG", "longer than 100,000 characters"),
    ],
)
def test_faulty_env_vars(site, value, message):
    folder = Folder(site, f"env_vars: {{set: {{X: '{value}'}}}}")
    with pytest.raises(HpcpkgError, match=message):
        activate(folder.workspace(), {"LONG": "x" * 60_000})
