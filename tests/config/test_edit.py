import errno
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.config.changes import add_setting, remove_setting

pytestmark = pytest.mark.first_run

COMMENTED = """\
# Site rules
packages:
    python:
        version: [3.10, 010]  # keep
        buildable: no
    # About zlib
    zlib:
        require:: '+pic'
"""


def add(site, *settings):
    for setting in settings:
        add_setting(site.workspace().config, setting)


def test_an_edit_keeps_comments_scalars_and_layout(site):
    path = site.configure("packages", COMMENTED)
    add(site, "packages:hwloc:require:@2.4:2.9")
    assert path.read_text() == COMMENTED + "    hwloc:\n        require: '@2.4:2.9'\n"
    remove_setting(site.workspace().config, "packages:hwloc:require")
    assert path.read_text() == COMMENTED


def test_a_removal_keeps_the_comment_that_follows(site):
    path = site.configure("packages", COMMENTED)
    remove_setting(site.workspace().config, "packages:python:buildable")
    assert path.read_text() == COMMENTED.replace("        buildable: no\n", "")


def test_a_file_of_comments_only(site):
    path = site.configure("config", "# config:\n#   build_jobs: 1\n")
    add(site, "config:build_jobs:4")
    assert path.read_text() == "# config:\n#   build_jobs: 1\nconfig:\n  build_jobs: 4\n"


def test_encoding_mode_and_link_survive(site, tmp_path):
    real = tmp_path / "dotfiles.yaml"
    real.write_bytes(b"\xef\xbb\xbfconfig:\r\n  ccache: true\r\n")
    real.chmod(0o600)
    (site.root / "config/config.yaml").symlink_to(real)
    add(site, "config:build_jobs:4")
    assert real.read_bytes() == b"\xef\xbb\xbfconfig:\r\n  ccache: true\r\n  build_jobs: 4\r\n"
    assert real.stat().st_mode & 0o777 == 0o600


def test_lists(site):
    add(site, *(f"packages:all:providers:mpi:{name}" for name in ("a", "b", "[c, a]")))
    assert site.workspace().config.packages.of("all").providers["mpi"] == ("c", "a", "b")
    remove_setting(site.workspace().config, "packages:all:providers:mpi:a")
    assert site.workspace().config.packages.of("all").providers["mpi"] == ("c", "b")
    add(site, "config:sources:[cache, mirror]", "config:sources:[index]", "config:build_stage::/x")
    assert (site.root / "config/config.yaml").read_text() == textwrap.dedent(
        """\
        config:
          sources:
          - index
          build_stage::
          - /x
        """
    )


@pytest.mark.parametrize("second", ["*same", "{<<: *same}"])
def test_an_edit_does_not_reach_through_an_alias(site, second):
    site.configure("packages", f"packages:\n  a: &same {{version: [1]}}\n  b: {second}\n")
    add(site, "packages:b:version:2")
    policy = site.workspace().config.packages
    assert [list(map(str, policy.of(name).versions)) for name in "ab"] == [["1"], ["2", "1"]]


@pytest.mark.parametrize(
    "setting",
    ["config:build_jobs:many", "config:bild_jobs:1", "config:sources:web", "config:ccache:[a"],
)
def test_a_bad_value_changes_nothing(site, setting):
    path = site.configure("config", "config: {build_jobs: 2}\n")
    with pytest.raises(HpcpkgError):
        add(site, setting)
    assert path.read_text() == "config: {build_jobs: 2}\n"


def test_a_file_with_two_faults_can_be_mended(site):
    site.configure("config", "config:\n  first: 1\n  second: 2\n")
    for key in ("first", "second"):
        remove_setting(site.workspace().config, f"config:{key}")
    assert site.workspace().config.settings.build_jobs == 0


def test_a_fault_in_the_file_does_not_let_another_in(site):
    path = site.configure("config", "config:\n  first: 1\n")
    with pytest.raises(HpcpkgError, match="first"):
        add(site, "config:build_jobs:many")
    assert path.read_text() == "config:\n  first: 1\n"


@pytest.mark.parametrize("has_flock", [True, False])
def test_concurrent_edits_all_land(site, monkeypatch, has_flock):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "no flock")

    if not has_flock:
        monkeypatch.setattr("fcntl.flock", refuse)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: add(site, f"mirrors:m{n}:/srv/{n}"), range(16)))
    assert len(site.workspace().config.mirrors) == 16


@pytest.mark.slow
def test_the_config_command(site):
    site.run("config", "add", "config:build_jobs:4")
    assert site.run("config", "get", "config:build_jobs").stdout == "4\n"
    blamed = site.run("-c", "config:ccache:true", "config", "blame", "config").stdout
    lines = [" ".join(line.split()) for line in blamed.splitlines()]
    assert f"{site.root}/config/config.yaml:2 build_jobs: 4" in lines
    assert "command line ccache: true" in lines
    site.run("config", "remove", "config:build_jobs")
    assert "is not set" in site.run("config", "remove", "config:build_jobs", status=1).stderr
    assert "  build_jobs: 0\n" in site.run("config", "get").stdout
    assert "did you mean packages" in site.run("config", "get", "pakages", status=2).stderr


def test_a_typed_path_starts_from_the_current_folder(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add(site, "config:install_tree:./store")
    assert site.workspace().config.settings.install_tree == tmp_path / "store"
