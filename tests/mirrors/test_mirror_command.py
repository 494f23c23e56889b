"""The mirror command, and sites that have nothing but a mirror."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hpcpkg.fetch.checksums import tree_digest
from support import Site, make_tarball, require
from support.archives import sha256
from support.environments import Folder
from support.files import listing, write
from support.git import commit
from support.recipes import toy
from support.site import nodes_of
from support.site_stack import forget_site_stack, stand_in_openmpi

PATCH = b"--- a/text\n+++ b/text\n@@ -1 +1 @@\n-old\n+patched\n"
COPY_ALL = """
def install(self, ctx):
    import shutil
    shutil.copytree(ctx.source, ctx.prefix / "share")
"""


@pytest.fixture
def stack(site):
    """Recipes whose sources, of every sort, are all in the folder that is returned."""
    require("git")
    sources = site.folder / "sources"
    patch, extra = write(sources / "fix.patch", PATCH), sources / "extra.tar.gz"
    tree = write(sources / "tree/leaf", b"leaf").parent
    body = f"""
patch({patch.as_uri()!r}, sha256={sha256(PATCH)!r})
resource(name="extra", url={extra.as_uri()!r}, sha256={make_tarball(extra, {"more": ""})!r})
resource(name="tree", url={tree.as_uri()!r}, tree={tree_digest(tree)!r})
depends_on("low")
"""
    site.recipe("top", body + COPY_ALL, files={"text": "old\n"})
    id = commit(sources / "low", {"text": "from git"})
    pinned = f'has_code = True\nversion("1.0", git={(sources / "low").as_uri()!r}, commit={id!r})'
    site.recipe("low", pinned + COPY_ALL, versions=())
    return sources


@pytest.mark.slow
def test_a_mirror_alone_is_enough_to_install(site, stack, tmp_path):
    mirror = tmp_path / "a $mirror"
    assert "5 added" in site.run("mirror", "create", "-d", mirror, "top").stderr
    shutil.rmtree(stack)
    shutil.rmtree(site.root / "cache")
    site.run("mirror", "add", "carried", mirror.name, cwd=tmp_path)
    site.run("install", "top", env={"HPCPKG_SOURCES": "mirror"})
    assert (site.prefix("top") / "share/text").read_text() == "patched\n"
    assert (site.prefix("low") / "share/text").read_text() == "from git"


def test_a_mirror_is_repaired_and_keeps_what_could_be_had(site, stack, tmp_path):
    mirror = tmp_path / "mirror"
    (stack / "fix.patch").unlink()
    assert sha256(PATCH) in site.run("mirror", "create", "-d", mirror, "top", status=1).stderr
    assert len(listing(mirror)) == 4
    write(stack / "fix.patch", PATCH)
    next(mirror.rglob("top-1.0.tar.gz")).write_bytes(b"rot")
    assert "2 added, 3 there" in site.run("mirror", "create", "-d", mirror, "top").stderr


def test_specs_that_cannot_be_installed_together_are_all_mirrored(site, tmp_path):
    site.recipe("demo", files={"a": ""}, versions=("1.0", "2.0"))
    site.run("mirror", "create", "-d", tmp_path / "mirror", "demo@1", "demo@2")
    names = sorted(Path(path).name for path in listing(tmp_path / "mirror"))
    assert names == ["demo-1.0.tar.gz", "demo-2.0.tar.gz"]


@pytest.mark.slow
def test_add_list_and_remove(site, tmp_path):
    file = site.configure("mirrors", "# ours\nmirrors:\n")
    site.run("mirror", "add", "web", "https://me:secret@example.org/m", "--type", "source")
    site.run("mirror", "add", "local", tmp_path)
    assert [line.split() for line in site.run("mirror", "list").stdout.splitlines()] == [
        ["local", "source,binary", tmp_path.as_uri()],
        ["web", "source", "https://example.org/m"],
    ]
    before = file.read_text()
    assert "already" in site.run("mirror", "add", "web", tmp_path, status=1).stderr
    assert "did you mean web" in site.run("mirror", "remove", "wbe", status=1).stderr
    assert "http" in site.run("mirror", "add", "s3", "s3://bucket", status=2).stderr
    inherited = site.run("-c", f"mirrors:site:{tmp_path}", "mirror", "rm", "site", status=1)
    assert "not the user's configuration" in inherited.stderr
    assert file.read_text() == before
    for name in ("web", "local"):
        site.run("mirror", "remove", name)
    assert not site.run("mirror", "list").stdout and "# ours" in file.read_text()


def set_up_from(mirror, other):
    """Run the set-up script on a machine with no index, and return the hpcpkg that it installs."""
    environ = {**other.environ, "PYTHON": sys.executable, "PIP_NO_INDEX": "1"}
    folder = subprocess.check_output(["sh", mirror / "setup.sh"], env=environ, text=True)
    return Path(folder.strip()) / "hpcpkg"


@pytest.mark.real
def test_the_folder_alone_sets_up_a_machine_which_can_do_the_same(site, tmp_path):
    site.run("mirror", "create", "-d", tmp_path / "first", "--with-hpcpkg", "zlib")
    assert any("make" in name for name in listing(tmp_path / "first/sources-v1"))
    second = Site(tmp_path / "second")
    del second.environ["HPCPKG_SOURCES"]
    hpcpkg = set_up_from(tmp_path / "first", second)
    options = {"env": second.environ, "check": True, "cwd": tmp_path}
    subprocess.run([hpcpkg, "install", "zlib"], **options)
    assert second.installed() == ["zlib"]

    subprocess.run([hpcpkg, "mirror", "create", "-d", "again", "--with-hpcpkg", "zlib"], **options)
    shutil.rmtree(tmp_path / "first")
    third = Site(tmp_path / "third")
    hpcpkg = set_up_from(tmp_path / "again", third)
    subprocess.run([hpcpkg, "info", "zlib"], **{**options, "env": third.environ})
    assert os.path.isdir(next(hpcpkg.parent.parent.glob("lib/*/site-packages/hpcpkg/_data/repo")))


@pytest.mark.slow
def test_a_mirror_serves_a_machine_that_lacks_the_mpi_found_here(site, tmp_path):
    site.recipe("app", 'depends_on("mpi")', files={"README": "app"})
    site.recipe("quickmpi", 'provides("mpi")', files={"README": "mpi"})
    site.configure("packages", "packages: {mpich: {buildable: false}, openmpi: {buildable: false}}")
    forget_site_stack(site, stand_in_openmpi(tmp_path / "mpi"))
    assert nodes_of(site, "app")["openmpi"]["external"]
    site.run("mirror", "create", "-d", tmp_path / "mirror", "app")
    names = sorted(Path(path).name for path in listing(tmp_path / "mirror"))
    assert names == ["app-1.0.tar.gz", "quickmpi-1.0.tar.gz"]


@pytest.mark.slow
def test_a_mirror_keeps_what_was_added_to_its_copy_of_the_environment(site):
    toy(site, "app")
    folder, mirror = Folder(site, "specs: [app]"), site.folder / "mirror"
    folder.run("mirror", "create", "-d", mirror)
    mine = [write(mirror / "environment/job.sh"), write(mirror / "setup.sh")]
    assert "job.sh" in folder.run("mirror", "create", "-d", mirror).stderr
    said = folder.run("mirror", "create", "-d", mirror, "--with-hpcpkg", status=1).stderr
    assert f"{mirror}/setup.sh is in the way" in said
    assert all(path.read_text() == "mine" for path in mine)


@pytest.mark.slow
def test_a_mirror_keeps_another_file_at_a_sources_path(site):
    site.recipe("app", files={"README": "text"})
    site.run("mirror", "create", "-d", site.folder / "mirror", "app")
    (file,) = site.folder.glob("mirror/sources-v1/*/*")
    write(file)
    site.run("mirror", "create", "-d", site.folder / "mirror", "app")
    assert file.with_name(f"{file.name}.kept").read_text() == "mine"
