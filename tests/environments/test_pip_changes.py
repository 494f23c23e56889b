"""`outdated`, `upgrade`, `rollback` and copies of an environment that has a pip list."""

import json
import subprocess

import pytest

from hpcpkg.concretize.options import SolveOptions
from hpcpkg.environments import lifecycle
from hpcpkg.environments.locking import is_current, lock, solve_environment
from support.environments import Folder
from support.forked import run_forked
from support.git import commit
from support.python_index import (
    PYPROJECT,
    PythonIndex,
    project_files,
    wheel_versions,
    write_project,
    write_wheel,
)
from support.recipes import toy
from support.servers import refusing

pytestmark = pytest.mark.slow

OUTDATED = """\
Package    Version  Upgrade  Newest
lib        1.0      2.0      2.0
py-einsum  1.0      2.0      2.0
py-torch   1.0      -        2.0
    the pip list does not resolve with a newer one

Pip package  Version  Upgrade  Newest
base         1.0      2.0      2.0
capped       1.0      -        2.0     the pip list asks for capped<2
needy        1.0      -        2.0
    needy>=2.0 needs torch>=3; specs has py-torch@1.0
"""


@pytest.fixture
def index(site, server, python_with_headers):
    return PythonIndex(site, server)


def run(env, *args, **options):
    result = run_forked(env.site, "-e", env.path, *args, **options)
    # The lists of missing sources, and lines with a path, may be as long as they need.
    screen = result.stdout + result.stderr.partition("cannot be fetched")[0]
    for line in screen.splitlines():
        assert len(line) <= 80 or str(env.site.folder) in line or result.returncode, line
    return result


def imported(env, name):
    code = f"import {name}; print({name}.VERSION)"
    return subprocess.check_output([env.view / "bin/python", "-c", code], env={}, text=True).strip()


def test_the_pip_list_holds_back_only_what_it_must(site, index):
    def recipes(*versions):
        toy(site, "lib", versions=versions)
        for name in ("torch", "einsum"):
            wheel_versions(site, name, versions)

    recipes("1.0")
    index.wheel("vision", requires=["torch==1.0", "einsum", "base"])
    for name in ("base", "capped", "needy"):
        index.wheel(name)
    env = Folder(site, "specs: [lib, py-torch, py-einsum]\npip: [vision, capped<2, needy]")
    said = run(env, "concretize").stderr
    assert "locked 4 pip packages:\n  base==1.0  capped==1.0  needy==1.0  vision==1.0" in said
    before = env.lockfile.read_bytes()
    recipes("1.0", "2.0")
    index.wheel("base", "2.0")
    index.wheel("capped", "2.0")
    index.wheel("needy", "2.0", requires=["torch>=3"])

    assert run(env, "outdated").stdout == OUTDATED
    result = solve_environment(env.workspace(), SolveOptions(), moving_pip=None)
    assert result.pip_changes == [("base", "1.0", "2.0")]
    dry = run(env, "upgrade", "-n")
    moves = [line.split()[1] for line in dry.stdout.splitlines() if line[0] == "^"]
    assert moves == ["lib", "py-einsum", "base"] and "py-torch stays" in dry.stderr
    refusal = run(env, "upgrade", "torch", status=1).stderr
    assert "needs torch==1.0 specs has py-torch@2.0" in " ".join(refusal.split())
    said = run(env, "upgrade", "-n", "Needy", "vision").stderr
    assert "needy stays at 1.0, though there is 2.0" in said and "vision is up to date" in said

    with refusing() as dead:
        site.environ["PIP_INDEX_URL"] = dead
        wheel_versions(site, "torch", ["1.0"])
        wheel_versions(site, "einsum", ["1.0"])
        result = run(env, "outdated", "--json")
        assert [each["name"] for each in json.loads(result.stdout)] == ["lib"]
        assert "newer pip packages are not known" in result.stderr
        dry = run(env, "upgrade", "-n")
        assert dry.stdout == "^ lib  1.0 -> 2.0\n" and "the pip packages stay" in dry.stderr
    assert env.lockfile.read_bytes() == before


def test_one_pip_package_moves_and_comes_back(site, index):
    wheel_versions(site, "torch", ["1.0"])
    for name in ("plots", "other"):
        index.wheel(name)
    env = Folder(site, "specs: [py-torch]\npip:\n- plots  # for figures\n- other\n- -e ./mine")
    write_project(env.path / "mine", "mine", imports=["torch"])
    run(env, "install")
    first, manifest = env.lockfile.read_bytes(), env.manifest.read_text()
    index.wheel("plots", "2.0", requires=["fonts"])
    index.wheel("other", "2.0")
    index.wheel("fonts")

    moved = run(env, "upgrade", "plots").stdout
    assert moved == "+ fonts (pip)  1.0\n^ plots (pip)  1.0 -> 2.0\n"
    assert (imported(env, "plots"), imported(env, "other")) == ("2.0", "1.0")
    wheel_versions(site, "torch", ["1.0", "2.0"])
    # The project imports torch in order to tell its requirements, and uv has to ask it again.
    (env.path / "mine/pyproject.toml").write_text(PYPROJECT + "# edited\n")
    dry = run(env, "upgrade", "-n", "py-torch")
    assert dry.stdout == "^ py-torch  1.0 -> 2.0\n" and "known only once" in dry.stderr
    run(env, "upgrade", "py-torch")
    (env.path / "mine/pyproject.toml").write_text(PYPROJECT)
    assert imported(env, "torch") == "2.0"
    run(env, "add", "--pip", "other>=2")
    run(env, "remove", "--pip", "plots")
    run(env, "install")

    index.server.requests.clear()
    listed = [line[25:] for line in run(env, "rollback", "--list").stdout.splitlines()]
    assert listed[:2] == ["1 root, 3 pip packages", "plots==2.0, +fonts==1.0"]
    run(env, "rollback", "--to", 1)
    assert (env.lockfile.read_bytes(), env.manifest.read_text()) == (first, manifest)
    assert [imported(env, name) for name in ("plots", "other", "torch")] == ["1.0"] * 3
    assert not (env.view / "bin/fonts").exists() and not index.server.requests


def test_a_state_from_before_a_move_needs_its_projects_installed_again(site, index):
    index.wheel("plots")
    env = Folder(site, "pip: [-e ./mine]")
    write_project(env.path / "mine", "mine")
    run(env, "install")
    env.path.rename(site.folder / "moved")
    env = Folder(site, "pip: [-e ./mine, plots]", name="moved")
    run(env, "install")
    assert f"mine was in {site.folder}/env/mine" in run(env, "rollback", status=1).stderr
    for words in (["rollback", "--force", "--to", 1], ["install"]):
        run(env, *words)
        subprocess.run([env.view / "bin/python", "-c", "import mine"], env={}, check=True)
    assert "plots" not in env.lockfile.read_text()


def test_a_branch_in_the_pip_list_moves_only_in_an_upgrade(site, index):
    repository = site.folder / "tools.git"
    first = commit(repository, project_files("tools"))
    env = Folder(site, f"pip: ['tools @ git+{repository.as_uri()}@main']")
    lock(env.workspace())
    second = commit(repository, {"tools.py": "VERSION = 'later'"})
    assert not lock(env.workspace()).pip_changes
    listed = run(env, "outdated").stdout.splitlines()[1].split()
    assert listed[:3] == ["tools", first[:7], second[:7]]
    refusal = run(env, "upgrade", "tools==1.0", status=2).stderr
    assert "more than a name" in refusal and "add --pip tools==1.0 &&" in refusal
    moved = run(env, "upgrade", "-n", "tools").stdout
    assert moved == f"^ tools (pip)  1.0@{first[:7]} -> 1.0@{second[:7]}\n"


def test_a_pin_with_a_marker_is_named_as_what_holds_a_package_back(site, index):
    for version in ("1.0", "2.0"):
        index.wheel("plots", version)
    env = Folder(site, """pip: ['plots==1.0 ; python_version>"3"']""")
    lock(env.workspace())
    assert "the pip list asks for plots==1.0" in run(env, "outdated").stdout


def test_a_copy_keeps_the_pip_list(site, index):
    index.wheel("plots")
    env = Folder(site, "pip: [-r needs.txt, -e ./mine, -r dev.txt, ../far-1.0-py3-none-any.whl]")
    (env.path / "needs.txt").write_text("plots\n-c limits.txt\n")
    (env.path / "limits.txt").write_text("plots<2\n")
    (env.path / "dev.txt").write_text("-e ./tools\n")
    for name in ("mine", "tools"):
        write_project(env.path / name, name)
    write_wheel(site.folder, "far", "1.0")
    original = lock(env.workspace()).lockfile

    for name, origin in (("whole", env.path), ("locked", env.lockfile)):
        copy = lifecycle.create(site.workspace(), site.folder / "copies" / name, str(origin))
        assert is_current(copy) and copy.graph == original.graph
        assert not copy.manifest.develop and not (copy.folder / "mine").exists()
    assert (site.folder / "copies/whole/limits.txt").exists()

    # A clone that has the project keeps to its own.
    clone = write_project(site.folder / "clone/mine", "mine").parent
    for origin in (env.path, env.lockfile):
        copy = lifecycle.create(site.workspace(), clone, str(origin))
        assert "-e ./mine" in copy.pip_list.lines(clone)
        copy.manifest_path.unlink(), copy.lockfile_path.unlink()
