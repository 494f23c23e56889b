"""What is locked for a pip list. Nothing is installed."""

import base64
import os
import subprocess

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.concretize.options import SolveOptions
from hpcpkg.environments.locking import is_current, lock, solve_environment
from hpcpkg.environments.pip_pins import locked_distributions
from hpcpkg.fetch.retriever import Retriever
from hpcpkg.ops.why_pip import why_in_pip_list
from hpcpkg.pip.newest import newest_releases
from hpcpkg.recipe.selection import all_artifacts
from support.environments import Folder
from support.python_index import PythonIndex, wheel_versions, write_project, write_wheel

pytestmark = pytest.mark.slow


def versions(lockfile):
    return {name: each.version for name, each in locked_distributions(lockfile).items()}


def test_pins_stay_until_they_are_dropped_or_must_move(site, index):
    index.wheel("a", "1.0", requires=["b"])
    index.wheel("b", "1.0")
    index.wheel("c", "1!1.0+local", tag=f"py3-none-manylinux2014_{os.uname().machine}")
    index.wheel("c", "1!1.0+local")
    index.wheel("c", "1!2.0", tag="py3-none-win_amd64")
    env = Folder(site, "pip: [a]")
    first = lock(env.workspace()).lockfile
    assert {pin.project: pin.via for pin in first.pip.packages} == {"a": ("",), "b": ("a",)}

    index.wheel("a", "2.0", requires=["b"])
    index.wheel("b", "2.0")
    index.server.requests.clear()
    assert lock(env.workspace()).lockfile == first
    assert not index.server.requests
    assert newest_releases(env.workspace(), first) == {"a": "2.0", "b": "2.0"}

    env.write("pip: [a, c]")
    result = lock(env.workspace())
    assert result.pip_changes == [("c", "", "1!1.0+local")]
    assert "manylinux" in locked_distributions(result.lockfile)["c"].file
    moved = solve_environment(env.workspace(), SolveOptions(), moving_pip=["B"]).lockfile
    assert versions(moved) == {"a": "1.0", "b": "2.0", "c": "1!1.0+local"}

    (env.path / "limits.txt").write_text("a>=2\n")
    env.write("pip: [a, c, -c limits.txt]")
    assert not is_current(env.workspace().environment)
    assert lock(env.workspace()).pip_changes == [("a", "1.0", "2.0")]


def test_a_clash_with_specs_is_a_chain_with_a_checked_way_out(site, index):
    wheel_versions(site, "torch", ["2.0", "1.0"])
    site.recipe("trainer", "depends_on('py-torch', type='run')")
    for number in ("1.0", "2.0", "3.0"):
        index.wheel("vision", number, requires=[f"torch=={number}"])
    env = Folder(site, "specs: [trainer]\npip:\n- vision<2")

    with pytest.raises(HpcpkgError, match="cannot be satisfied with the packages of") as caught:
        lock(env.workspace())
    assert [" ".join(line.split()) for line in caught.value.details] == [
        f"you asked for vision<2 ({env.manifest}:4)",
        "vision<=1.0 needs torch==1.0",
        "specs has py-torch@2.0, for trainer",
    ]
    assert caught.value.command.endswith(" add py-torch@1.0")

    env.write("specs: [trainer]\npip: [vision>=3]")
    with pytest.raises(HpcpkgError) as caught:
        lock(env.workspace())
    assert caught.value.command.endswith(" add --pip vision==2.0")

    env.write("specs: [trainer]\npip: [torch<1]")
    with pytest.raises(HpcpkgError) as caught:
        lock(env.workspace())
    assert not caught.value.command
    assert caught.value.hint.endswith("needs a py-torch that fits torch<1")
    assert not env.lockfile.exists()


def test_why_follows_the_list(site, index):
    wheel_versions(site, "torch", ["2.0"])
    index.wheel("generator")
    index.wheel("lightning", requires=["metrics", "torch"])
    index.sdist("metrics", requires=["torch"], tools=["generator"])
    workspace = Folder(site, "specs: [py-torch]\npip: [lightning]").workspace()
    lock(workspace)

    (answer,) = why_in_pip_list(workspace, "Metrics")
    assert answer.evidence == ["the pip list asks for lightning", "lightning==1.0 needs metrics"]
    origin, needed = why_in_pip_list(workspace, "torch")
    assert needed.evidence[1:] == ["lightning==1.0 needs torch", "it is also needed by metrics"]
    assert origin.claim.startswith("torch is the package py-torch@2.0")
    assert origin.evidence == ["`specs` brings it for py-torch"]
    assert why_in_pip_list(workspace, "generator")[0].evidence == ["metrics"]
    assert why_in_pip_list(workspace, "py-torch") == why_in_pip_list(workspace, "nosuch") == []


def test_no_second_nccl_is_locked(site, index):
    site.recipe("nccl", versions=["2.27.5-1"])
    index.wheel("nvidia-nccl-cu12", "2.30.0")
    index.wheel("boost", "2.0", requires=["nvidia-nccl-cu12>=2.30"])
    index.wheel("boost", "1.0", requires=["nvidia-nccl-cu12>=2.20"])
    lockfile = lock(Folder(site, "specs: [nccl]\npip: [boost]").workspace()).lockfile
    assert versions(lockfile) == {"boost": "1.0"}
    (node,) = (lockfile.graph.nodes[each] for each in lockfile.pip.installs)
    assert [each.name for each in lockfile.graph.children(node, ["link"])] == ["nccl"]


def test_a_sites_pytorch_provides_the_wheels_beside_it_even_among_leftovers(site, index):
    folder = site.folder / "site-packages"
    (folder / "~orch-1.0.dist-info").mkdir(parents=True)
    (folder / "triton-3.1.dist-info").mkdir()
    (folder / "triton-3.1.dist-info/METADATA").write_text("Name: triton\nVersion: 3.1\n")
    site.recipe("py-torch", versions=["2.0"])
    attributes = f"extra_attributes: {{site_packages: '{folder}'}}"
    external = f"{{spec: py-torch@2.0, prefix: '{site.folder}', {attributes}}}"
    site.configure("packages", f"packages: {{py-torch: {{externals: [{external}]}}}}")
    index.wheel("triton", "3.2")
    index.wheel("kernels", "2.0", requires=["triton>=3.2"])
    index.wheel("kernels", "1.0", requires=["triton"])
    lockfile = lock(Folder(site, "specs: [py-torch]\npip: [kernels]").workspace()).lockfile
    assert versions(lockfile) == {"kernels": "1.0"}


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("nosuch", "nosuch was not found"),
        ("future", "the environment has Python 3."),
        (f"plain --hash=sha256:{'0' * 64}", "no file of plain 1.0 has one of the hashes"),
        ("other @ https://example.invalid/other-1.0.tar.gz", "config:sources lacks upstream"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_the_lockfile(site, index, item, message):
    index.wheel("plain")
    index.wheel("future", python=">=3.99")
    env = Folder(site, "specs: []")
    lock(env.workspace())
    before = env.lockfile.read_text()
    env.write(f"pip: ['{item}']")
    with pytest.raises(HpcpkgError) as caught:
        lock(env.workspace())
    error = caught.value
    assert message in " ".join([error.cause, *error.details, error.hint])
    assert env.lockfile.read_text() == before


def test_an_index_from_pips_file_with_a_login_and_no_checksums(site, server, python_with_headers):
    index = PythonIndex(site, server, has_hashes=False)
    checksum = index.wheel("private")
    login = "Basic " + base64.b64encode(b"ann:hunter22").decode()

    def guarded(answer):
        def handle(handler):
            if handler.headers["Authorization"] != login:
                return handler.reply(401)
            return answer(handler) if callable(answer) else handler.reply(200, answer)

        return handle

    server.files = {path: guarded(answer) for path, answer in server.files.items()}
    settings = site.folder / "pip.conf"
    settings.write_text(f"[global]\nindex_url = {index.url.replace('//', '//ann:hunter22@')}\n")
    site.environ |= {"PIP_CONFIG_FILE": str(settings), "PIP_INDEX_URL": ""}
    site.environ["XDG_CONFIG_DIRS"] = str(site.folder)
    env = Folder(site, "pip: [private]")

    lockfile = lock(workspace := env.workspace()).lockfile
    assert locked_distributions(lockfile)["private"].digest == checksum
    assert "hunter22" not in env.lockfile.read_text()
    artifacts = all_artifacts(workspace.catalog, lockfile.graph)
    fetched, missing = Retriever(workspace.sources).fetch_all(artifacts)
    assert ([each.source.kind for each in fetched.values()], missing) == (["uv"], [])


def test_a_mirror_leaves_out_a_project_and_says_where_it_goes(site, index):
    site.configure("concretizer", "concretizer: {unify: false}")
    env, copy = Folder(site, "pip: [-e ./code]"), site.folder / "mirror/environment"
    project = write_project(env.path / "code", "mine")
    warning = env.run("mirror", "create", "-d", copy.parent).stderr
    assert f"your project {project}: copy it to {copy}/code" in warning
    assert not list(copy.parent.rglob("mine.py"))

    project.rename(copy / "code")
    site.run("env", "create", "there", copy)
    lockfile = lock(site.workspace().in_environment(site.root / "environments/there")).lockfile
    assert locked_distributions(lockfile)["mine"].folder == str(copy / "code")


def test_local_files_and_git_commits_are_pinned(site, index):
    env = Folder(site, name="stack")
    wheel = write_wheel(env.path / "files", "single", "1.0")
    write_wheel(env.path / "house", "linked", "1.0")
    repository = write_project(site.folder / "repository", "tracked")

    def commit():
        git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@localhost"]
        for words in (["init", "-qb", "main"], ["add", "."], ["commit", "--allow-empty", "-qm."]):
            subprocess.run([*git, *words], check=True, capture_output=True)
        return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    first = commit()
    items = f"files/{wheel.name}, -f house, tracked @ git+{repository.as_uri()}@main"
    env.write(f"pip: [{items}]")
    assert locked_distributions(lock(env.workspace()).lockfile)["tracked"].digest == first

    second = commit()
    env.write(f"pip: [{items}, linked]")
    lockfile = lock(workspace := env.workspace()).lockfile
    assert locked_distributions(lockfile)["tracked"].digest == first
    assert is_current(env.workspace().environment)
    assert not Retriever(workspace.sources).fetch_all(
        all_artifacts(workspace.catalog, lockfile.graph)
    )[1]
    moved = solve_environment(workspace, SolveOptions(), old=lockfile, moving_pip=None)
    assert moved.pip_changes == [("tracked", f"1.0@{first[:7]}", f"1.0@{second[:7]}")]

    write_wheel(env.path / "files", "single", "1.0", extras=["rebuilt"])
    assert not is_current(env.workspace().environment)
