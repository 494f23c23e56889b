"""What the first release has stored opens whole. That release is taken from git, and really run."""

import json
import os
import subprocess
import sys

import pytest

from support import CHECKOUT, Site, require, skip_outside_ci
from support.environments import Folder
from support.recipes import library, program, toy

pytestmark = [pytest.mark.slow, pytest.mark.first_run]

RELEASE = "bd2288f"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    git = [require("git"), "-c", "safe.directory=*", "-C", CHECKOUT, "archive", RELEASE]
    archive = subprocess.run(git, capture_output=True)
    if archive.returncode:
        skip_outside_ci(f"this is no clone with the commit {RELEASE}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


@pytest.fixture(autouse=True)
def confined(site):
    site.confine()
    # The first release does not know this setting. No source is missing in these tests.
    (site.root / "config/imported/no-debian/config.yaml").unlink(missing_ok=True)


@pytest.fixture
def old(release, site):
    """Runs the first release in the site."""

    def run(*words, status=0):
        command = [sys.executable, "-m", "hpcpkg", *map(str, words)]
        result = subprocess.run(command, env=site.environ, cwd=release, capture_output=True)
        assert result.returncode == status, result.stderr.decode()

    return run


def test_a_store_an_environment_and_a_cache_of_the_first_release_work(site, old, tmp_path):
    require("ssh-keygen")
    cache = tmp_path / "cache"
    library(site, "answer")
    program(site, "app", "answer", 'depends_on("answer")')
    body = 'depends_on("answer")\nvariant("x", default=True, description="X")'
    toy(site, "later", body, versions=("1.0", "2.0"))
    site.recipe("broken", "def install(self, ctx): ctx.run('false')", files={"README": ""})
    site.configure("config", f"config: {{build_stage: [{tmp_path}/stage]}}")
    used, locked = Folder(site, "specs: [app]"), Folder(site, "specs: [app, later]", "locked")
    old("-e", used.path, "install")
    old("install", "broken", status=1)
    site.configure("packages", "packages: {later: {version: ['1.0'], variants: ~x}}")
    old("-e", locked.path, "concretize")
    site.configure("packages", "packages: {}")
    old("key", "create")
    old("buildcache", "push", cache, "app")
    hashes, lockfile = locked.locked(), locked.lockfile.read_text()
    assert not any(node["inputs"].get("recipe", "").endswith("-2") for node in nodes(lockfile))

    site.run("verify")
    site.run("gc", "-y")
    site.run("clean", "--all")
    assert site.installed() == ["answer", "app"]
    assert os.listdir(tmp_path / "stage") == []
    assert not (site.root / "cache/downloads").exists()
    assert site.run("run", "app", "--", "app").stdout == "42"
    assert "already installed" in site.run("install", "app").stderr

    (used.view / "bin/mine").write_text("mine")
    assert "bin/mine" in used.run("install").stderr
    assert sorted(path.name for path in used.view.parent.glob("view*/bin/*")) == ["app", "mine"]

    other = Site(tmp_path / "other")
    other.configure("repos", f"repos: [{site.repo}]")
    other.run("mirror", "add", "team", cache)
    other.run("key", "trust", *site.root.glob("keys/trusted/*.pub"))
    said = other.run("-e", locked.path, "install").stderr
    assert "later will be built under new hashes" in said
    assert said.count("from the cache team") == 2
    assert {name for name, now in locked.locked().items() if now != hashes[name]} == {"later@1.0"}
    assert (
        other.run("run", "app", "later", "--", "sh", "-c", "app; later").stdout == "42later@1.0~x\n"
    )


@pytest.mark.parametrize("command", ["module lmod refresh", "uninstall -y --dependents dep"])
def test_only_its_edited_modules_are_set_aside(site, old, command):
    toy(site, "dep")
    toy(site, "app", 'depends_on("dep")')
    old("install", "app")
    (module,) = site.root.glob("modules/lmod/app/*.lua")
    edited = module.read_text() + 'setenv("MINE", "1")\n'
    module.write_text(edited)
    site.run(*command.split())
    assert [path.read_text() for path in site.root.glob("modules/*/*/.*")] == [edited]


def test_doctor_names_a_credential_that_it_recorded(site, old):
    toy(site, "dep")
    attributes = {"environment": {"set": {"API_TOKEN": "not-for-others"}}}
    external = {"spec": "dep@1.0", "prefix": str(site.folder), "extra_attributes": attributes}
    site.configure("packages", json.dumps({"packages": {"dep": {"externals": [external]}}}))
    folder = Folder(site, "specs: [dep]")
    old("-e", folder.path, "concretize")
    assert "holds a credential" in folder.run("doctor", status=1).stdout
    folder.run("concretize", "--force")
    assert "not-for-others" not in folder.lockfile.read_text()
    assert "holds a credential" not in folder.run("doctor", status=None).stdout


def nodes(lockfile):
    return json.loads(lockfile)["graph"]["nodes"]
