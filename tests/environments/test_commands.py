import shlex
import shutil

import pytest

from hpcpkg.environments.locking import lock
from support import HPCPKG, Site
from support.environments import Folder
from support.recipes import toy
from support.shells import AWKWARD, SHELLS, SNAPSHOT, evaluate, run_script, snapshots

COMMENTED = """\
# Our stack
spack:
  definitions:
    - tools: [zlib]  # for everyone
  specs:
    # first things first
    - 'hwloc@2.9: ~cuda'  # keep it light
    - libevent +openssl
    - $tools
  view: false
"""


def test_editing_keeps_comments(site):
    folder = Folder(site)
    folder.manifest.write_text(COMMENTED)
    folder.run("add", "cmake@3.20:", "hwloc~cuda@2.9:")
    folder.run("add", "-l", "tools", "m4")
    folder.run("remove", "libevent")
    assert folder.manifest.read_text() == COMMENTED.replace(
        "- libevent +openssl\n    - $tools", "- $tools\n    - 'cmake@3.20:'"
    ).replace("[zlib]  #", "[zlib, m4] #")
    before = folder.manifest.read_text()
    assert "use -l NAME" in folder.run("remove", "cmake", "zlib", status=1).stderr
    assert "zlib" in folder.run("add", "zlbi", status=1).stderr
    assert folder.manifest.read_text() == before


@pytest.mark.slow
def test_config_add_goes_to_the_manifest(site):
    folder = Folder(site, "specs: []  # none yet")
    folder.run("config", "add", "config:build_jobs:3")
    assert "# none yet" in folder.manifest.read_text()
    assert folder.workspace().config.settings.build_jobs == 3
    assert site.workspace().config.settings.build_jobs == 0
    folder.run("config", "add", "config:build_jobs:many", status=1)
    folder.run("config", "remove", "config:build_jobs")
    assert folder.workspace().config.settings.build_jobs == 0


@pytest.mark.slow
def test_named_environments(site):
    toy(site, "app")
    site.run("env", "create", "one", "--with-view", site.folder / "view")
    assert "already" in site.run("env", "create", "one", status=1).stderr
    assert "--add" in site.run("-e", "one", "install", "app", status=1).stderr
    site.run("-e", "one", "install", "--add", "app")
    assert (site.folder / "view/bin/app").exists()
    assert site.run("env", "list").stdout == "one\n"
    assert site.run("location", "-e", "one").stdout == f"{site.root}/environments/one\n"
    assert "one" in site.run("-e", "onee", "find", status=1).stderr.partition("hint")[2]
    assert "is active" in site.run("-e", "one", "env", "rm", "-y", "one", status=1).stderr
    site.run("env", "remove", "-y", "one")
    gone = {"HPCPKG_ENV": str(site.root / "environments/one")}
    assert "hpcpkg env deactivate" in site.run("find", env=gone, status=1).stderr
    assert "HPCPKG_ENV" in site.run("env", "deactivate", "--sh", env=gone).stdout
    assert site.run("-E", "find", env=gone).stdout == "app@1.0      22 B\n"


@pytest.mark.slow
def test_a_folder_of_the_users_is_never_deleted(site):
    folder = Folder(site)
    assert "a folder of yours" in site.run("env", "remove", "-y", folder.path, status=1).stderr
    assert folder.manifest.exists()


@pytest.mark.slow
def test_specs_mean_the_environments_own_builds(site):
    toy(site, "app", versions=("2.0", "1.0"))
    site.run("install", "app@2")
    folder = Folder(site, "specs: [app@1]")
    folder.run("install")
    prefix = site.prefix("app@1")
    assert folder.run("find", "-x").stdout == "app@1.0      22 B\n"
    assert folder.run("location", "app").stdout == f"{prefix}\n"
    code = folder.run("load", "--sh", "app").stdout
    assert str(prefix) in code and "HPCPKG_ENV" not in code
    folder.run("uninstall", "-y", "--all", "--force")
    assert site.run("find").stdout == "app@2.0      22 B\n"


@pytest.mark.slow
def test_gc_and_uninstall_respect_every_locked_folder(site):
    toy(site, "lib")
    toy(site, "app", 'depends_on("lib")')
    first, second = Folder(site, "specs: [app]"), Folder(site, "specs: [lib]", name="second")
    first.run("install")
    lock(second.workspace())
    second.lockfile.write_text("<<<<<<< HEAD\n")
    refusal = site.run("uninstall", "-y", "--dependents", "lib", status=1).stderr
    assert all(f"needed by the environment {each.path}" in refusal for each in (first, second))
    assert "pass --force" in refusal

    first.write("specs: []")
    lock(first.workspace())
    assert site.run("gc", "-n").stdout == ""  # its view still shows them
    first.run("concretize")
    first.run("rollback", "--forget")
    site.run("gc", "-y")
    assert site.installed() == ["lib"]
    shutil.rmtree(second.path)
    site.run("env", "forget", second.path)
    assert site.run("gc", "-n").stdout.startswith("lib@1.0")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("shells"))
    site.configure("config", "config: {find_tools: false}")
    body = """
    def run_environment(self, ctx, env):
        env.set("APP_MODE", "on")
        env.prepend_path("APP_PATH", ctx.prefix / "bin")
    """
    toy(site, "app", body)
    quoted = AWKWARD.replace("'", "''").replace("$", "$$")
    folder = Folder(site, f"specs: [app]\nenv_vars: {{set: {{TEXT: '{quoted}'}}}}", name="my env")
    lock(folder.workspace())
    folder.run("install")
    Folder(site, "view: false", name="bare")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("command", [["load", "--sh", "app"], ["env", "activate", "--sh"]])
def test_using_an_environment_imports_nothing_heavy(installed, command):
    lines = installed.run(*command, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "hpcpkg.environment_files.lockfile" in imported
    assert not imported & {"yaml", "clingo", "subprocess", "dataclasses", "hpcpkg.recipe"}


@pytest.mark.slow
@pytest.mark.parametrize("shell", SHELLS)
def test_deactivation_is_exact(installed, shell):
    setup = evaluate(shell, f"{shlex.join(HPCPKG)} shell-init {SHELLS[shell]}")
    commands = [
        'hpcpkg env activate "my env"; app > ran',
        "hpcpkg load app; hpcpkg load --list > listed",
        "hpcpkg env activate bare",
        "hpcpkg unload app; hpcpkg env deactivate",
    ]
    lines = [setup, SNAPSHOT, *(f"{command}\n{SNAPSHOT}" for command in commands)]
    site, view = installed.site, installed.view
    start, active, _, switched, end = snapshots(run_script(site, shell, lines, {"TEXT": "mine"}))
    assert (active["HPCPKG_ENV"], active["TEXT"]) == (str(installed.path), AWKWARD)
    wrappers = view.with_name("compiler-wrappers") / "default/bin"
    assert active["PATH"] == f"{wrappers}:{view}/bin:/usr/bin:/bin"
    assert active["APP_PATH"] == f"{view}/bin"
    assert (site.folder / "ran").read_text() == "app@1.0\n"
    assert len((site.folder / "listed").read_text().splitlines()) == 1
    assert (switched["TEXT"], switched["APP_MODE"]) == ("mine", "on")
    assert str(view) not in switched["PATH"] and switched["HPCPKG_ENV"].endswith("bare")
    assert end == start


@pytest.mark.slow
def test_a_root_that_cannot_be_solved_is_not_added(site, tmp_path):
    site.recipe("sound")
    site.recipe("torn", 'conflicts("@1")')
    manifest = tmp_path / "hpcpkg.yaml"
    manifest.write_text("hpcpkg:\n  specs:\n  - sound  # stays\n")
    before = manifest.read_text()
    site.run("-e", tmp_path, "install", "--add", "torn", status=1)
    assert manifest.read_text() == before
