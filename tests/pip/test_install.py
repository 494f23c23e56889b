"""Environments with a pip list, installed from a stand-in index."""

import json
import shutil
import subprocess

import pytest

from support.environments import Folder
from support.python_index import wheel_versions, write_project
from support.servers import refusing

pytestmark = pytest.mark.slow

# A stand-in for an MPI: a library, a header and a compiler command.
MPI = """
provides("mpi")
depends_on("c", type="build")

def install(self, ctx):
    for folder in ("bin", "lib", "include"):
        (ctx.prefix / folder).mkdir()
    ctx.run(ctx.env["CC"], "-shared", "-fPIC", "mpi.c", "-o", ctx.prefix / "lib/libtoympi.so")
    (ctx.prefix / "include/toympi.h").write_text("int ranks(void);")
    (ctx.prefix / "bin/mpicc").write_text('#!/bin/sh\\nexec "$MPICH_CC" "$@" -ltoympi\\n')
    (ctx.prefix / "bin/mpicc").chmod(0o755)

def commands(self, ctx):
    return {"mpicc": ctx.prefix / "bin/mpicc"}
"""
BINDING = {
    "binding.c": "#include <toympi.h>\nint size(void) { return ranks(); }\n",
    "mpi4py.py": "import ctypes\nSIZE = ctypes.CDLL(__file__[:-9] + 'binding.so').size()\n",
}
VERSIONS = """
import importlib.metadata as m, mpi4py, lightning, torch
print(mpi4py.SIZE, *sorted(f"{d.metadata['Name']}={d.version}" for d in m.distributions()))
"""


def in_view(env, *command):
    """What a command of the view prints when it starts with no variables."""
    words = [env.view / "bin" / command[0], *command[1:]]
    return subprocess.run(words, env={}, capture_output=True, text=True, check=True).stdout.split()


def test_the_list_uses_the_graph_and_is_rebuilt_from_its_mirror_with_no_network(site, index):
    site.recipe("toympi", MPI, files={"mpi.c": "int ranks(void) { return 7; }"})
    wheel_versions(site, "torch", ["2.0"], requires=['plots; extra == "viz"'], extras=["viz"])
    wheel_versions(site, "generator", ["0.5"])  # which mpi4py, built on MPI alone, cannot use
    needs = "".join(f"depends_on('py-{name}', type='run')\n" for name in ("torch", "generator"))
    site.recipe("trainer", needs + "depends_on('toympi')")
    index.wheel("torch", "3.0")
    index.wheel("openmpi", "5.0")
    index.wheel("plots")
    index.wheel("generator")
    index.wheel("lightning", "3.0", requires=["torch>=3"])
    checksum = index.wheel("lightning", "2.0", requires=["torch[viz]>=2", "openmpi"])
    index.wheel("mpi4py", "4.0")
    command = "generator && $MPICC -shared -fPIC binding.c -o binding.so"
    index.sdist("mpi4py", "4.0", files=BINDING, tools=["generator"], command=command)
    env = Folder(site, "specs: [trainer]\npip: [lightning, mpi4py]")

    env.run("install")
    size, *found = in_view(env, "python", "-c", VERSIONS)
    assert size == "7"
    assert [each for each in found if not each.startswith("pip=")] == [
        *("generator=0.5", "lightning=2.0", "mpi4py=4.0", "plots=1.0", "torch=2.0")
    ]
    assert in_view(env, "lightning")[0] == "2.0"
    assert not [name for name in index.downloads() if name.startswith(("torch", "openmpi"))]
    assert checksum in env.lockfile.read_text()
    assert index.server.url not in env.lockfile.read_text()

    document = json.loads(env.run("sbom", "--format", "cyclonedx").stdout)
    parts = {part["name"]: part for part in document["components"]}
    assert parts["lightning"]["purl"] == "pkg:pypi/lightning@2.0"
    assert parts["lightning"]["hashes"][0]["content"] == checksum
    assert parts["lightning"]["licenses"][0]["expression"] == "MIT"
    assert (parts["mpi4py"]["scope"], parts["generator"]["scope"]) == ("required", "excluded")
    needs = {each["ref"]: each["dependsOn"] for each in document["dependencies"]}
    assert parts["py-torch"]["bom-ref"] in needs[parts["lightning"]["bom-ref"]]

    mirror, lockfile = site.folder / "mirror", env.lockfile.read_text()
    env.run("mirror", "create", "-d", mirror)
    for folder in ("root/store", "root/cache/downloads", "sources"):
        shutil.rmtree(site.folder / folder)
    site.run("mirror", "add", "carried", mirror)
    copy = Folder(site, name="copy")
    copy.manifest.unlink()
    with refusing() as dead:
        site.environ["PIP_INDEX_URL"] = dead
        site.run("env", "create", "-d", copy.path, env.lockfile)
        copy.run("install")
        assert copy.lockfile.read_text() == lockfile
        assert in_view(copy, "python", "-c", VERSIONS) == [size, *found]
        # The list can even be resolved again there.
        assert "out of reach" in copy.run("concretize", "--force").stderr
        assert copy.lockfile.read_text() == lockfile


def test_an_editable_project_may_need_the_graph_to_tell_its_requirements(site, index):
    wheel_versions(site, "torch", ["2.0"])
    index.wheel("plots")
    env = Folder(site, "specs: [py-torch]\npip: [-e ./my code]")
    project = write_project(env.path / "my code", "mine", imports=["torch"], requires=["plots"])

    refusal = env.run("concretize", status=1).stderr
    assert "before `specs` is installed" in refusal
    assert not env.lockfile.exists()
    env.run("install")
    (project / "mine.py").write_text("import plots; VERSION = 'edited'")
    assert in_view(env, "python", "-c", "import mine; print(mine.VERSION)") == ["edited"]

    env.run("remove", "--editable", project)
    env.run("install")
    assert json.loads(env.lockfile.read_text())["format"] == 1
    assert not (env.view / "bin/plots").exists()
    assert (project / "mine.py").exists()
