"""Stores on shared file systems and at awkward paths. The mount tables are stand-ins."""

import os

import pytest

from hpcpkg.base import mounts
from hpcpkg.base.locks import exclusive as locking
from hpcpkg.fetch.download_session import Session
from hpcpkg.store import Store
from support import make_graph, make_node
from support.recipes import toy


@pytest.mark.parametrize(
    ("mount", "is_local"),
    [
        ("gpfs rw", True),
        ("beegfs rw", True),
        ("lustre rw,localflock", True),
        ("nfs rw,local_lock=all", True),
        ("lustre rw,flock", False),
        ("nfs4 rw,local_lock=none", False),
    ],
)
def test_the_kind_of_lock_follows_the_file_system(tmp_path, monkeypatch, mount, is_local):
    folder = tmp_path / "my scratch"
    table = f"/dev/a / ext4 rw 0 0\nserver {tmp_path}/my\\040scratch {mount} 0 0\n"
    monkeypatch.setattr(mounts, "read_mounts", lambda: table)
    with Store(folder).pin(make_graph(make_node("app"))), locking.exclusive(folder / "a.yaml"):
        assert (folder / ".hpcpkg/mkdir").is_dir() == is_local
        assert (folder / ".a.yaml.lock.held").is_symlink() == is_local
    assert not mounts.flock_is_local(tmp_path)


def test_a_download_on_gpfs_takes_a_lock_that_other_nodes_see(tmp_path, monkeypatch):
    monkeypatch.setattr(mounts, "read_mounts", lambda: "server / gpfs rw 0 0\n")
    with Session(tmp_path, {}, timeout=1).lock("archive"):
        assert [os.readlink(link) for link in tmp_path.rglob("*.held")] == [os.uname().nodename]


def test_another_nodes_lock_is_waited_for_and_a_dead_one_of_this_node_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(mounts, "read_mounts", lambda: "server / gpfs rw 0 0\n")
    link, waits = tmp_path / "lock.held", []

    def pause():
        waits.append(os.readlink(link))
        link.unlink()

    for node in (os.uname().nodename, "another"):
        link.symlink_to(node)
        with locking.holding_lock_file(tmp_path / "lock", pause):
            assert os.readlink(link) == os.uname().nodename
    assert waits == ["another"]


@pytest.mark.slow
def test_a_moved_root_is_named_and_can_be_built_again(site):
    toy(site, "app")
    site.run("install", "app")
    old, site.root = site.root, site.root.rename(site.folder / "moved")
    site.environ["HPCPKG_ROOT"] = str(site.root)
    for words in ("load --sh app", "run app -- app", "install app", "doctor"):
        result = site.run(*words.split(), status=1)
        assert f"moved from {old}/store" in result.stdout + result.stderr
    site.run("verify", "--repair")
    assert site.run("run", "app", "--", "app").stdout == "app@1.0\n"
    assert str(old) not in next(site.root.glob("modules/tcl/app/*")).read_text()


@pytest.mark.slow
def test_a_colon_in_the_store_is_refused_first(site):
    toy(site, "app")
    site.configure("config", f"config: {{install_tree: '{site.folder}/a:b'}}")
    assert "a colon splits" in site.run("install", "app", status=1).stderr
    assert not (site.folder / "a:b").exists()
