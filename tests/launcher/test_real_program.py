"""The real hpcpkg behind bin/hpcpkg, with its dependencies from the site's index."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from support import CHECKOUT, require
from support.shells import SHELLS, evaluate, run_script
from support.slurm import running_cluster, use_cluster
from support.spack_recipes import SpackRepo

pytestmark = [pytest.mark.real, pytest.mark.timeout(1800)]

LAUNCHER = CHECKOUT / "bin/hpcpkg"
HOSTILE = {"PYTHONHOME": "/nowhere", "PYTHONPATH": "/elsewhere"}


@pytest.fixture(scope="session")
def launcher_dir(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    return (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "launcher"


@pytest.fixture
def hpcpkg(site, launcher_dir):
    """Runs ``bin/hpcpkg``, typed so, in the clone. No other hpcpkg is on PATH."""
    site.environ.update(HPCPKG_LAUNCHER_DIR=str(launcher_dir), HPCPKG_PYTHON=sys.executable)
    folders = (each for each in os.get_exec_path() if not os.path.exists(f"{each}/hpcpkg"))
    site.environ["PATH"] = os.pathsep.join(folders)

    def run(*words, status=0, env=None, before=()):
        result = subprocess.run(
            [*before, "bin/hpcpkg", *words],
            cwd=CHECKOUT,
            env={**site.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    run("--version")
    return run


@pytest.fixture
def greeter(site):
    site.recipe("greeter", "def run_environment(self, ctx, env): env.set('GREETING', 'hello')")


def test_with_upstream_unreachable_an_install_finishes_from_the_indexes(hpcpkg, site):
    require("apt-get")
    hpcpkg("install", "zlib", before=[sys.executable, ".ci/without-upstream"])
    assert hpcpkg("test", "zlib").stdout.endswith(" passed\n")
    assert '"debian"' in (site.prefix("zlib") / ".hpcpkg/receipt.json").read_text()


def test_messages_give_commands_that_can_be_typed(hpcpkg, site, greeter, tmp_path):
    assert "try: bin/hpcpkg install greeter" in hpcpkg("load", "greeter", status=1).stderr
    hpcpkg("install", "greeter")
    said = hpcpkg("load", "greeter", status=1, env={"SHELL": "/bin/bash"}).stderr
    assert 'try: eval "$(bin/hpcpkg shell-init bash)"' in said

    (tmp_path / "hpcpkg").symlink_to(LAUNCHER)
    linked = {"PATH": f"{tmp_path}:{site.environ['PATH']}"}
    assert "try: hpcpkg --help" in hpcpkg("nosuch", status=2, env=linked).stderr


@pytest.mark.parametrize("shell", SHELLS)
def test_the_shell_function_works(hpcpkg, site, greeter, launcher_dir, shell):
    hpcpkg("install", "greeter")
    setup = evaluate(shell, f"{shlex.quote(str(LAUNCHER))} shell-init {SHELLS[shell]}")
    again = evaluate("sh", f"hpcpkg shell-init {SHELLS[shell]}") if shell == "bash" else ""
    lines = [setup, again, "cd /", "hpcpkg load greeter", "printenv GREETING", "hpcpkg nosuch"]
    result = run_script(site, shell, lines, {**HOSTILE, "HPCPKG_LAUNCHER_DIR": str(launcher_dir)})
    assert result.stdout == "hello\n"
    assert result.stderr.endswith("try: hpcpkg --help\n")


def test_spacks_format_is_read(hpcpkg, tmp_path):
    repo = SpackRepo(tmp_path)
    repo.recipe("toy", files={"README": ""})
    hpcpkg("repo", "add", repo.top)
    assert json.loads(hpcpkg("spec", "--json", "toy").stdout)["nodes"][0]["name"] == "toy"
    assert "usage: hpcpkg export" in hpcpkg("export", "--help").stdout


def test_a_slurm_job_builds(hpcpkg, site):
    site.recipe("toy", "def install(self, ctx): (ctx.prefix / 'made').touch()", files={"a": ""})
    with running_cluster() as cluster:
        use_cluster(site, cluster)
        hpcpkg("install", "--executor", "slurm", "toy", env=HOSTILE)
        assert len(cluster.jobs(site)) == 1
    assert (site.prefix("toy") / "made").exists()


def test_it_puts_itself_in_a_mirror_and_in_a_containers_context(hpcpkg, greeter, tmp_path):
    hpcpkg("mirror", "create", "-d", tmp_path / "mirror", "--with-hpcpkg", "greeter", env=HOSTILE)
    assert list(tmp_path.glob("mirror/hpcpkg-wheels/*/hpcpkg-*.whl"))
    (tmp_path / "hpcpkg.yaml").write_text("hpcpkg: {specs: [greeter]}")
    hpcpkg("-e", tmp_path, "containerize", "-d", tmp_path / "image")
    assert list(tmp_path.glob("image/hpcpkg-context/mirror/hpcpkg-wheels/*/hpcpkg-*.whl"))
