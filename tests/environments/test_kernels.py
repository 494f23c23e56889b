"""Jupyter kernels, with a stand-in for ipykernel. tests/real runs a notebook with the real one."""

import json
import subprocess

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.environments.own_code.kernels import register_kernel, remove_kernels
from support.environments import Folder
from support.wheels import wheel_recipe

STAND_IN = {
    "ipykernel/__init__.py": "",
    "ipykernel_launcher.py": "import os, sys\n"
    "print(sys.argv[1:], *map(os.environ.get, ('MINE', 'PYTHONPATH')))",
}


def start(kernel, **environ):
    """Start a kernel as Jupyter does, from a clean shell."""
    words = json.loads((kernel / "kernel.json").read_text())["argv"]
    command = [word.replace("{connection_file}", "a b.json") for word in words]
    return subprocess.run(command, env=environ, cwd="/", capture_output=True, text=True, check=True)


@pytest.mark.slow
def test_a_kernel_is_registered_started_and_removed(site):
    wheel_recipe(site, "py-ipykernel", STAND_IN)
    site.environ.update(XDG_DATA_HOME=str(site.folder / "data"), JUPYTER_DATA_DIR="")
    kernels = site.folder / "data/jupyter/kernels"
    (site.root / "environments").mkdir()
    folder = Folder(site, name="root/environments/My.Lab")
    assert "add --pip ipykernel" in folder.run("env", "kernel", status=1).stderr
    assert not kernels.exists()

    folder.write("specs: [py-ipykernel]")
    folder.run("install")
    folder.run("env", "kernel")
    kernel = kernels / "hpcpkg-my.lab"
    assert json.loads((kernel / "kernel.json").read_text())["display_name"] == "Python (My.Lab)"
    folder.write("specs: [py-ipykernel]\nenv_vars: {set: {MINE: $env/data}}")
    expected = f"['-f', 'a b.json'] {folder.path}/data None\n"
    assert start(kernel, PYTHONPATH="/jupyters/own").stdout == expected

    workspace, prefix = folder.workspace(), site.folder / "it's $shared"
    gone = register_kernel(workspace, ["/gone/hpcpkg"], name="Lab", prefix=str(prefix))
    assert gone == prefix / "share/jupyter/kernels/lab"
    without_hpcpkg = start(gone)
    assert "None None" in without_hpcpkg.stdout and "env kernel" in without_hpcpkg.stderr

    (kernels / "Python3").mkdir()
    (kernels / "Python3/kernel.json").write_text("{}")
    other = Folder(site, name="My.Lab").workspace()
    for where, name, message in (
        (workspace, "python3", "hpcpkg did not make it"),
        (workspace, "../up", "cannot name a kernel"),
        (other, None, f"is the kernel of the environment {folder.path}"),
    ):
        with pytest.raises(HpcpkgError, match=message):
            register_kernel(where, ["hpcpkg"], name=name)
    assert remove_kernels(other.environment.folder, site.environ) == []
    assert "no kernel" in folder.run("env", "kernel", "--remove", "--name=python3", status=1).stderr

    (kernel / "logo-64x64.png").write_text("mine")
    site.run("env", "remove", "-y", "My.Lab")
    left = sorted(str(file.relative_to(kernels)) for file in kernels.glob("*/*"))
    assert left == ["Python3/kernel.json", "hpcpkg-my.lab/logo-64x64.png"]
    assert not gone.exists() and not folder.path.exists()
