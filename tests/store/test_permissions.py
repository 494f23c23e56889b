import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from hpcpkg.config import ConfigError
from hpcpkg.modules.refresh import write_modules
from hpcpkg.ops.verify import verify
from support import HPCPKG, Site, make_node, require, skip_outside_ci
from support.files import mode
from support.store import put

GROUP, ANN, BOB, EVE = 61000, 61001, 61002, 61003
PROGRAM = """
def install(self, ctx):
    ctx.run("install", "-D", "-m", "700", "/bin/true", ctx.prefix / "bin" / ctx.spec.name)
    ctx.run("install", "-d", "-m", "755", ctx.prefix / "share")
    (ctx.prefix / "share/notes").write_text("")
"""
# Kills the installer, as a wall-time limit would, in the builds of one user.
FATAL = f"""\
    import os, time
    if os.getuid() == {ANN}:
        os.kill(os.getppid(), 9)
        time.sleep(60)
"""


@pytest.fixture(params=[0o077, 0o000])
def any_umask(request):
    own = os.umask(request.param)
    yield request.param
    assert os.umask(own) == request.param


def test_modes_follow_the_configuration_whatever_the_umask(fresh_site, any_umask):
    fresh_site.configure(
        "packages",
        f"""
        packages:
          all:
            permissions: {{write: group, group: {os.getgid()}}}
          secret:
            permissions: {{read: user}}
        """,
    )
    workspace = fresh_site.workspace()
    store, modules = workspace.store, fresh_site.root / "modules"
    for name in ("open", "secret"):
        store.make_home(make_node(name))
    shared, secret = put(store, "open", explicit=True), put(store, "secret")
    write_modules(workspace, shared)
    write_modules(workspace, secret)
    with store.pin(shared.graph):
        everything = [store.root, *store.root.rglob("*"), modules, *modules.rglob("*")]
        modes = {path: mode(path) for path in everything}
    assert {"pins", "flock", "explicit"} <= {path.name for path in modes}
    for path, found in modes.items():
        is_private = secret.node.short_hash in str(path)
        folder, program, file = (0o2700, 0o700, 0o600) if is_private else (0o2775, 0o775, 0o664)
        assert found == (folder if path.is_dir() else program if "/bin/" in str(path) else file), (
            path
        )
    assert verify(workspace) == []


def test_without_permissions_the_umask_decides(fresh_site, any_umask):
    assert mode(put(fresh_site.workspace().store, "a").prefix) == 0o777 & ~any_umask


def test_a_link_is_not_followed_and_a_set_user_id_program_is_not_opened(fresh_site):
    fresh_site.configure("packages", "packages: {all: {permissions: {write: world}}}")
    store, outside = fresh_site.workspace().store, fresh_site.folder / "outside"
    outside.mkdir(0o700)
    receipt = put(store, "a")
    (receipt.prefix / "link").symlink_to(outside)
    (receipt.prefix / "bin/a").chmod(0o4700)
    store.commit(receipt)
    assert (mode(outside), mode(receipt.prefix / "bin/a")) == (0o700, 0o4755)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{read: group, write: world}", "wider than read"),
        ("{read: all}", "one of user, group, world"),
        ("{owner: ann}", "unknown key"),
        ("{group: no-such-group}", "no group named no-such-group"),
    ],
)
def test_wrong_permissions_are_refused_with_their_line(fresh_site, text, words):
    fresh_site.configure("packages", f"packages:\n  all:\n    permissions: {text}")
    store = fresh_site.workspace().store
    with pytest.raises(ConfigError, match=f"packages.yaml:3.*{words}"):
        store.make_home(make_node("a"))
    assert not store.root.exists()


class Project:
    """One store and one tree of modules, for users who each have a root and a umask of 077."""

    def __init__(self, folder, locks):
        self.site, self.store = Site(folder), folder / "shared/store"
        self.site.configure(
            "config",
            f"config: {{install_tree: {self.store}, locks: {locks}, find_tools: false,"
            " build_stage:: [$root/stage]}",
        )
        self.site.configure("repos", f"repos:: [{self.site.repo}]")
        self.site.configure("modules", f"modules: {{roots: {{lmod: {folder}/shared/lmod}}}}")
        self.site.configure(
            "packages",
            f"packages: {{all: {{permissions: {{write: group, group: {GROUP}}}}},"
            " mine: {permissions: {write: user}}}",
        )
        (folder / "shared").mkdir()
        (folder / "shared").chmod(0o777)
        for user in (ANN, BOB, EVE):
            shutil.copytree(self.site.root, folder / str(user))
            os.chown(folder / str(user), user, user)

    def run(self, user, *args, status=0):
        root = self.site.folder / str(user)
        result = subprocess.run(
            [*become(user), *HPCPKG, *map(str, args)],
            env={**self.site.environ, "HPCPKG_ROOT": str(root), "HOME": str(root)},
            cwd=root,
            umask=0o077,
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result


def become(user):
    groups = ["--clear-groups"] if user == EVE else [f"--groups={GROUP}"]
    return [require("setpriv"), f"--reuid={user}", f"--regid={user}", *groups]


@pytest.fixture(params=["flock", "mkdir"])
def project(request):
    if subprocess.run([*become(ANN), sys.executable, "-c", "import hpcpkg"]).returncode:
        skip_outside_ci("only root can run this Python")
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="hpcpkg-users-") as folder:
        os.chmod(folder, 0o755)
        yield Project(Path(folder), request.param)


@pytest.mark.as_root
def test_two_users_install_into_and_collect_one_store(project):
    site = project.site
    site.recipe("mine", PROGRAM)
    site.recipe("base", PROGRAM)
    site.recipe("app", "depends_on('base')\ndepends_on('mine')\n" + PROGRAM + FATAL)

    project.run(ANN, "install", "app", status=-9)
    project.run(BOB, "install", "app")
    owners = {home.parent.name: home.stat().st_uid for home in project.store.glob("[!.]*/*")}
    assert owners == {"mine": ANN, "base": ANN, "app": BOB}
    shared = [p for p in project.store.parent.rglob("*") if "trash" not in p.parts]
    assert {path.stat().st_gid for path in shared} == {GROUP}

    project.run(EVE, "run", "app", "--", "base")
    project.run(ANN, "uninstall", "-y", "app")
    assert "only the owner" in project.run(BOB, "uninstall", "-y", "mine", status=1).stderr
    project.run(BOB, "gc", "-y")
    assert [home.parent.name for home in project.store.glob("[!.]*/*")] == ["mine"]
    assert [path.name for path in project.store.with_name("lmod").iterdir()] == ["mine"]
    assert list(project.store.glob(".hpcpkg/trash/*")) == []
    assert f"not in the group {GROUP}" in project.run(EVE, "install", "base", status=1).stderr
