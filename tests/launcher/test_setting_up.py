"""bin/hpcpkg makes and renews its environment. Each time costs seconds, for a real pip."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest

from support import require
from support.launcher import Clone, copy_python
from support.programs import write_script

pytestmark = pytest.mark.real


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path)


def start_and_wait_for_venv(clone):
    """Start the launcher, and return when its new environment is half made."""
    before = len(list(clone.launcher_dir.glob("*/*/*/pip.conf")))
    process = clone.start(start_new_session=True)
    while len(list(clone.launcher_dir.glob("*/*/*/pip.conf"))) == before:
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    return process


def test_several_start_at_once_after_one_was_killed(clone):
    killed = start_and_wait_for_venv(clone)
    os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate()
    shells = [require("dash")], [require("bash"), "--posix"], [require("busybox"), "sh"]
    processes = [clone.start(command=[*shell, clone.program]) for shell in shells * 2]
    results = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0] * 6, results
    assert sum("setting hpcpkg up" in said for _, said in results) == 1
    assert [json.loads(printed)["venv"] for printed, _ in results] == clone.venvs() * 6


def test_two_nodes_that_do_not_see_each_others_lock_both_succeed(clone):
    first = start_and_wait_for_venv(clone)
    (lock,) = clone.launcher_dir.glob("*/*/lock")
    lock.unlink()
    rename = "import os, socket, sys; socket.sethostname('n2'); os.execv(sys.argv[1], sys.argv[1:])"
    second = clone.run(command=[*namespace("--uts"), sys.executable, "-c", rename, clone.program])
    _, said = first.communicate()
    assert first.returncode == 0, said
    assert "setting hpcpkg up" in second["said"]
    assert len(clone.venvs()) == 2
    assert clone.run()["said"] == ""


def test_ctrl_c_leaves_nothing(clone):
    process = start_and_wait_for_venv(clone)
    os.killpg(process.pid, signal.SIGINT)
    _, said = process.communicate()
    assert process.returncode in (130, -signal.SIGINT)
    assert said.endswith("interrupted\n")
    assert clone.venvs() == []


def test_the_users_settings_for_other_work_do_not_interfere(clone, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "own"], check=True)
    (tmp_path / "clingo.py").write_text("raise SystemExit('imported')")
    config = clone.folder / "home/.config/pip/pip.conf"
    config.parent.mkdir(parents=True)
    config.write_text(f"[install]\nuser = true\nno-deps = true\ntarget = {tmp_path / 'target'}\n")
    env = {"PYTHONHOME": "/nowhere", "PYTHONPATH": str(tmp_path), "PIP_USER": "1"}
    env.update(PIP_PREFIX=str(tmp_path / "target"), PIP_REQUIRE_HASHES="1", CONDA_PREFIX="/conda")
    env.update(VIRTUAL_ENV=str(tmp_path / "own"), PATH=f"{tmp_path / 'own/bin'}:{clone.tools}")
    write_script(tmp_path / "own/bin/python3.99", "exit 127")
    subprocess.run(["chmod", "-R", "a-w", clone.path], check=True)
    seen = clone.run(env=env, input="typed", umask=0)
    subprocess.run(["chmod", "-R", "u+w", clone.path], check=True)
    assert (seen["input"], seen["environ"]["PYTHONHOME"]) == ("typed", "/nowhere")
    assert not (tmp_path / "target").exists()
    assert list(clone.launcher_dir.glob("*/*/bytecode/**/main.*.pyc"))
    (bytecode,) = clone.launcher_dir.glob("*/*/bytecode")
    assert bytecode.stat().st_mode & 0o007 == 0
    others = [path for path in clone.launcher_dir.rglob("*") if bytecode not in path.parents]
    assert not [path for path in others if not path.is_symlink() and path.stat().st_mode & 0o002]
    shutil.rmtree(tmp_path / "own")
    assert clone.run()["said"] == ""


def test_it_is_renewed_for_new_requirements_and_plugins(clone):
    first = clone.run()
    clone.edit_pyproject('["clingo"]', '["clingo", "absent"]')
    failed = clone.run()
    assert "No matching distribution found for absent" in failed["said"]
    assert "warning: going on with the dependencies that were installed before" in failed["said"]
    assert failed["venv"] == first["venv"]
    assert clone.venvs() == [first["venv"]]

    clone.edit_pyproject("absent", "extra")
    (clone.launcher_dir / "plugins.txt").write_text("plugin\n")
    second = clone.run("an argument")
    assert (second["extras"], second["arguments"]) == (["extra", "plugin"], ["an argument"])
    assert clone.venvs() == sorted([first["venv"], second["venv"]])  # the first may be in use

    (clone.launcher_dir / "plugins.txt").unlink()
    third = clone.run()
    assert third["extras"] == ["extra"]
    assert clone.venvs() == sorted([second["venv"], third["venv"]])


def test_it_passes_a_python_that_fails_and_outlives_one_that_goes(clone, tmp_path):
    python = copy_python(tmp_path / "module")
    write_script(
        python.with_name("python3.99"),
        """[ "$2" = -c ] && echo "[\\"$0\\", [3, 99, 0], true]" """,
    )
    seen = clone.run(env={"PATH": f"{python.parent}:{clone.tools}"})
    assert "with Python 3.99.0" in seen["said"]
    assert seen["python"] == str(python)
    shutil.rmtree(tmp_path / "module")
    assert clone.run()["python"] == os.path.realpath(sys.executable)


def test_a_copy_made_of_hard_links_runs_its_own_code(clone):
    clone.run()
    copy = clone.folder / "copy"
    shutil.copytree(clone.path, copy, copy_function=os.link, ignore=lambda *_: ["__pycache__"])
    assert clone.run(command=[copy / "bin/hpcpkg"])["code"].startswith(str(copy))
    assert clone.run()["code"].startswith(str(clone.path))


def namespace(kind):
    command = [require("unshare"), "--map-root-user", kind]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no user namespaces")
    return command


def test_another_operating_system_gets_an_environment_of_its_own(clone, tmp_path):
    here = clone.run()
    (tmp_path / "os-release").write_text('NAME="Other"\nID="other"\nID_LIKE=x\nVERSION_ID="9.4"\n')
    mount = f'{require("mount")} --bind "$0" /etc/os-release && exec "$@"'
    command = [*namespace("--mount"), "/bin/sh", "-c", mount, tmp_path / "os-release"]
    there = clone.run(command=[*command, clone.program])
    assert f"/other9.4-{os.uname().machine}/" in there["venv"]
    assert (clone.run()["venv"], clone.run()["said"]) == (here["venv"], "")


@pytest.fixture
def bare_python(clone, tmp_path):
    """A Python without ensurepip or pip, as Debian's is without python3-venv and python3-pip."""
    python = copy_python(tmp_path / "bare", without=["ensurepip"])
    clone.environ["PATH"] = f"{python.parent}:{clone.tools}"
    return python


def test_without_ensurepip_another_python_gets_pip(clone, bare_python):
    download = [sys.executable, "-m", "pip", "download", "--dest", clone.wheels, "pip"]
    subprocess.run(download, check=True, capture_output=True)
    assert clone.run()["python"] == str(bare_python)


def test_without_any_pip_apt_gets_it(clone, bare_python):
    if not os.path.exists("/usr/bin/python3"):
        pytest.skip("the system has no Python of its own")
    (clone.tools / "python3").unlink()
    said = clone.run(status=1)["said"]
    assert "it has no ensurepip, and neither another Python nor apt could download pip" in said

    python = copy_python(bare_python.parents[2] / "debian", ["ensurepip"], "/usr/bin/python3")
    for name in ("apt-get", "dpkg-deb", "dpkg", "tar"):
        (clone.tools / name).symlink_to(require(name))
    network = {k: v for k, v in os.environ.items() if k.endswith("_proxy") or k == "APT_CONFIG"}
    seen = clone.run(env={**network, "PATH": f"{python.parent}:{clone.tools}"})
    assert seen["python"] == str(python)


def test_an_index_that_cannot_be_reached_is_named_as_the_cause(clone):
    del clone.environ["PIP_NO_INDEX"], clone.environ["PIP_FIND_LINKS"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{closed.getsockname()[1]}/simple"
        said = clone.run(env={"PIP_INDEX_URL": index, "PIP_RETRIES": "1"}, status=1)["said"]
    assert "error: pip cannot reach its index" in said
    assert "compiling" not in said
